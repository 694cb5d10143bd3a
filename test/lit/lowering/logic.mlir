// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// A constant on the left turns the comparison round.
// CHECK-LABEL: @mirrored
// CHECK: torch.aten.gt.Scalar %x
// CHECK: torch.aten.where.self
func.func @mirrored(%x: tensor<4xf32>) -> tensor<*xf32> {
  %c = onnx.Constant dense<0.5> : tensor<f32>
  %m = "onnx.Less"(%c, %x) : (tensor<f32>, tensor<4xf32>) -> tensor<*xi1>
  %y = "onnx.Where"(%m, %x, %c) : (tensor<*xi1>, tensor<4xf32>, tensor<f32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// PyTorch cannot shift uint16.
// CHECK-LABEL: @widened
// CHECK: torch.aten.bitwise_right_shift.Tensor{{.*}} -> !torch.vtensor<[4],si32>
// CHECK: torch.aten.view.dtype{{.*}} -> !torch.vtensor<[4],ui16>
func.func @widened(%x: tensor<4xui16>) -> tensor<*xui16> {
  %y = "onnx.BitShift"(%x, %x) {direction = "RIGHT"} : (tensor<4xui16>, tensor<4xui16>) -> tensor<*xui16>
  return %y : tensor<*xui16>
}
