// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// One op, and none for a type that does not change.
// CHECK-LABEL: @plain
// CHECK: torch.aten.to.dtype %x{{.*}} -> !torch.vtensor<[4],f16>
// CHECK-NEXT: return
func.func @plain(%x: tensor<4xf32>) -> tensor<*xf16> {
  %a = "onnx.Cast"(%x) {to = f32} : (tensor<4xf32>) -> tensor<*xf32>
  %y = "onnx.Cast"(%a) {to = f16} : (tensor<*xf32>) -> tensor<*xf16>
  return %y : tensor<*xf16>
}

// -----

// 8-bit floats saturate.
// CHECK-LABEL: @saturating
// CHECK: torch.aten.where.self
// CHECK: torch.aten.to.dtype{{.*}} -> !torch.vtensor<[4],f8E5M2>
func.func @saturating(%x: tensor<4xf32>) -> tensor<*xf8E5M2> {
  %y = "onnx.Cast"(%x) {to = f8E5M2} : (tensor<4xf32>) -> tensor<*xf8E5M2>
  return %y : tensor<*xf8E5M2>
}
