// RUN: xdsl-onnx-opt %s --onnx-to-linalg | FileCheck %s

// CHECK-LABEL: @pools
// CHECK: %[[PADDED:.+]] = tensor.pad %x low[0, 0, 0, 0] high[0, 0, 1, 2]
// CHECK: linalg.pooling_nchw_max {{.*}} ins(%[[PADDED]], %{{.+}} : tensor<1x1x5x6xf32>, tensor<3x3xf32>)
// CHECK: linalg.pooling_nchw_sum
func.func @pools(%x: tensor<1x1x4x4xf32>) -> tensor<*xf32> {
  %y = "onnx.MaxPool"(%x) {kernel_shape = [3, 3], pads = [0, 0, 1, 2]} : (tensor<1x1x4x4xf32>) -> tensor<*xf32>
  %z = "onnx.AveragePool"(%y) {kernel_shape = [2, 2]} : (tensor<*xf32>) -> tensor<*xf32>
  return %z : tensor<*xf32>
}

// CHECK-LABEL: @convolutions
// CHECK: linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<[2, 1]> : vector<2xi64>}
// CHECK: linalg.depthwise_conv_2d_nchw_chw
// CHECK: linalg.conv_2d_ngchw_gfchw
func.func @convolutions(%x: tensor<1x2x7x6xf32>, %u: tensor<4x2x2x2xf32>, %v: tensor<4x1x2x2xf32>, %w: tensor<2x2x1x2xf32>) -> tensor<*xf32> {
  %a = "onnx.Conv"(%x, %u) {strides = [2, 1]} : (tensor<1x2x7x6xf32>, tensor<4x2x2x2xf32>) -> tensor<*xf32>
  %b = "onnx.Conv"(%a, %v) {group = 4 : si64} : (tensor<*xf32>, tensor<4x1x2x2xf32>) -> tensor<*xf32>
  %c = "onnx.Conv"(%b, %w) {group = 2 : si64} : (tensor<*xf32>, tensor<2x2x1x2xf32>) -> tensor<*xf32>
  return %c : tensor<*xf32>
}

// CHECK-LABEL: @pads
// CHECK-NOT: tensor.pad
// CHECK: tensor.extract %x
func.func @pads(%x: tensor<1x2x4xf32>) -> tensor<*xf32> {
  %pads = onnx.Constant dense<[0, 0, 2, 0, 0, 1]> : tensor<6xi64>
  %y = "onnx.Pad"(%x, %pads) {mode = "reflect"} : (tensor<1x2x4xf32>, tensor<6xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @resize
// CHECK-SAME: -> tensor<1x1x4x6xf32>
// CHECK: tensor.extract %x
func.func @resize(%x: tensor<1x1x2x3xf32>) -> tensor<*xf32> {
  %none = "onnx.NoValue"() {value} : () -> none
  %scales = onnx.Constant dense<[1.0, 1.0, 2.0, 2.0]> : tensor<4xf32>
  %y = "onnx.Resize"(%x, %none, %scales) {mode = "linear"} : (tensor<1x1x2x3xf32>, none, tensor<4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @sampling
// CHECK-COUNT-4: tensor.extract %x
func.func @sampling(%x: tensor<1x1x3x3xf32>, %grid: tensor<1x2x2x2xf32>) -> tensor<*xf32> {
  %y = "onnx.GridSample"(%x, %grid) : (tensor<1x1x3x3xf32>, tensor<1x2x2x2xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
