// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// Before opset 13, Softmax spans all axes from `axis` on.
// CHECK-LABEL: @softmax_11
// CHECK: torch.aten.softmax.int {{.*}} -> !torch.vtensor<[2,12],f32>
func.func @softmax_11(%x: tensor<2x3x4xf32>) -> tensor<*xf32> attributes {onnx.opset = 11} {
  %y = "onnx.Softmax"(%x) : (tensor<2x3x4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @softmax_newest
// CHECK: torch.aten.softmax.int %x
func.func @softmax_newest(%x: tensor<2x3x4xf32>) -> tensor<*xf32> {
  %y = "onnx.Softmax"(%x) : (tensor<2x3x4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
