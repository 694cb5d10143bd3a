// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// A matrix product needs nothing else, once sizes of one name are seen to be equal.
// CHECK-LABEL: @batched
// CHECK-COUNT-2: torch.runtime.assert
// CHECK-NEXT: torch.aten.matmul %a, %b{{.*}} -> !torch.vtensor<[?,2,4],f32>
// CHECK-NEXT: return
func.func @batched(%a: tensor<?x2x3xf32> {onnx.dim_params = "0:n"}, %b: tensor<?x3x4xf32> {onnx.dim_params = "0:n"}) -> tensor<*xf32> {
  %y = "onnx.Einsum"(%a, %b) {equation = "bij,bjk->bik"} : (tensor<?x2x3xf32>, tensor<?x3x4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// A repeated label takes the diagonal.
// CHECK-LABEL: @trace
// CHECK: torch.aten.index_select{{.*}} -> !torch.vtensor<[3],f32>
// CHECK: torch.aten.sum.dim_IntList{{.*}} -> !torch.vtensor<[],f32>
func.func @trace(%x: tensor<3x3xf32>) -> tensor<*xf32> {
  %y = "onnx.Einsum"(%x) {equation = "ii"} : (tensor<3x3xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
