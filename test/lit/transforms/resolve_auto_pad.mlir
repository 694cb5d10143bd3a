// RUN: xdsl-onnx-opt %s --onnx-resolve-auto-pad | FileCheck %s

// CHECK-LABEL: @static
// CHECK: "onnx.Conv"(%x, %w) {pads = [0, 1, 1, 1], strides = [2, 2]}
// CHECK: "onnx.MaxPool"(%0) {kernel_shape = [2, 2], pads = [1, 1, 0, 0]}
// CHECK: "onnx.AveragePool"(%1) {kernel_shape = [2, 2], pads = [0, 0, 0, 0], strides = [2, 2]}
func.func @static(%x: tensor<1x1x4x5xf32>, %w: tensor<1x1x3x3xf32>) -> tensor<*xf32> {
  %0 = "onnx.Conv"(%x, %w) {auto_pad = "SAME_UPPER", strides = [2, 2]} : (tensor<1x1x4x5xf32>, tensor<1x1x3x3xf32>) -> tensor<*xf32>
  %1 = "onnx.MaxPool"(%0) {auto_pad = "SAME_LOWER", kernel_shape = [2, 2]} : (tensor<*xf32>) -> tensor<*xf32>
  %2 = "onnx.AveragePool"(%1) {auto_pad = "VALID", ceil_mode = 1 : si64, kernel_shape = [2, 2], strides = [2, 2]} : (tensor<*xf32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}

// Only a forward window with a stride needs its input's size.
// CHECK-LABEL: @dynamic
// CHECK: "onnx.Conv"(%x, %w) {pads = [1, 1]}
// CHECK: "onnx.Conv"(%0, %w) {auto_pad = "SAME_UPPER", strides = [2]}
// CHECK: "onnx.ConvTranspose"(%1, %w) {pads = [0, 1], strides = [2]}
func.func @dynamic(%x: tensor<1x1x?xf32>, %w: tensor<1x1x3xf32>) -> tensor<*xf32> {
  %0 = "onnx.Conv"(%x, %w) {auto_pad = "SAME_UPPER"} : (tensor<1x1x?xf32>, tensor<1x1x3xf32>) -> tensor<*xf32>
  %1 = "onnx.Conv"(%0, %w) {auto_pad = "SAME_UPPER", strides = [2]} : (tensor<*xf32>, tensor<1x1x3xf32>) -> tensor<*xf32>
  %2 = "onnx.ConvTranspose"(%1, %w) {auto_pad = "SAME_UPPER", strides = [2]} : (tensor<*xf32>, tensor<1x1x3xf32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}
