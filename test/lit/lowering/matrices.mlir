// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// A fully connected layer.
// CHECK-LABEL: @linear
// CHECK-NEXT: torch.aten.linear %x, %w, %b{{.*}} -> !torch.vtensor<[?,4],f32>
// CHECK-NEXT: return
func.func @linear(%x: tensor<?x3xf32>, %w: tensor<4x3xf32>, %b: tensor<4xf32>) -> tensor<*xf32> {
  %y = "onnx.Gemm"(%x, %w, %b) {transB = 1 : si64} : (tensor<?x3xf32>, tensor<4x3xf32>, tensor<4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// A beta of 0 leaves the bias out.
// CHECK-LABEL: @scaled
// CHECK: torch.aten.matmul %x, %x
// CHECK: torch.aten.mul.Scalar
// CHECK-NEXT: return
func.func @scaled(%x: tensor<2x2xf32>) -> tensor<*xf32> {
  %y = "onnx.Gemm"(%x, %x, %x) {alpha = 2.0 : f32, beta = 0.0 : f32} : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
