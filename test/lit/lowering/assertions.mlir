// RUN: xdsl-onnx-opt %s --onnx-to-torch | filecheck %s
// RUN: xdsl-onnx-opt %s --onnx-to-torch --torch-drop-assertions | filecheck %s --check-prefix DROPPED

// CHECK: torch.runtime.assert {{.*}} "an index is outside its axis"
// CHECK: torch.aten.clamp
// CHECK: torch.aten.index_select
// DROPPED-NOT: {{assert|Bool.Tensor|aten.sum}}
// DROPPED: torch.aten.clamp
// DROPPED: torch.aten.index_select
func.func @rows(%x: tensor<8x4xf32>, %i: tensor<2xi64>) -> tensor<2x4xf32> {
  %y = "onnx.Gather"(%x, %i) : (tensor<8x4xf32>, tensor<2xi64>) -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
