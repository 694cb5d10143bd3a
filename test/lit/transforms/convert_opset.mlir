// RUN: xdsl-onnx-opt %s --onnx-convert-opset=version=18 | FileCheck %s

// CHECK-LABEL: @old
// CHECK-SAME: onnx.opset = 18
// CHECK: %[[AXES:.*]] = onnx.Constant dense<{{\[?}}1{{\]?}}> : tensor<1xi64>
// CHECK: "onnx.ReduceMean"(%x, %[[AXES]]) :
// CHECK: "onnx.Flatten"
// CHECK: "onnx.Softmax"({{.*}}) {axis = -1 : si64} :
// CHECK: "onnx.Reshape"
// CHECK: "onnx.Split"({{.*}}) {num_outputs = 2 : si64} :
func.func @old(%x: tensor<2x3x4xf32>) -> tensor<1x1x4xf32> attributes {onnx.opset = 11} {
  %0 = "onnx.ReduceMean"(%x) {axes = [1]} : (tensor<2x3x4xf32>) -> tensor<2x1x4xf32>
  %1 = "onnx.Softmax"(%0) : (tensor<2x1x4xf32>) -> tensor<2x1x4xf32>
  %2:2 = "onnx.Split"(%1) : (tensor<2x1x4xf32>) -> (tensor<1x1x4xf32>, tensor<1x1x4xf32>)
  return %2#1 : tensor<1x1x4xf32>
}

// CHECK-LABEL: @versioned_name
// CHECK: "onnx.Softmax"(%x) {axis = 1 : si64} :
func.func @versioned_name(%x: tensor<2x3xf32>) -> tensor<2x3xf32> attributes {onnx.opset = 13} {
  %0 = "onnx.SoftmaxV11"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
