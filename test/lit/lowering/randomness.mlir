// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// A standard draw, scaled and moved.
// CHECK-LABEL: @normal
// CHECK: torch.aten.randn{{.*}} -> !torch.vtensor<[2,3],f32>
// CHECK: torch.aten.mul.Scalar
// CHECK: torch.aten.add.Scalar
func.func @normal() -> tensor<*xf32> {
  %y = "onnx.RandomNormal"() {shape = [2, 3], mean = 1.0 : f32, scale = 2.0 : f32} : () -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// Dropout outside training leaves nothing.
// CHECK-LABEL: @inference
// CHECK-NEXT: return %x
func.func @inference(%x: tensor<4xf32>) -> tensor<*xf32> {
  %y = "onnx.Dropout"(%x) : (tensor<4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
