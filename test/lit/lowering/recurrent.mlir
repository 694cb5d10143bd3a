// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// The inputs of all steps are multiplied before the loop.
// CHECK-LABEL: func.func @lstm
// CHECK: torch.aten.linear {{.*}} -> !torch.vtensor<[?,1,8],f32>
// CHECK: torch.prim.Loop
// CHECK: torch.aten.linear {{.*}} -> !torch.vtensor<[1,8],f32>
// CHECK: torch.aten.select_scatter
// CHECK: torch.prim.Loop.condition
func.func @lstm(%x: tensor<?x1x3xf32>, %w: tensor<1x8x3xf32>, %r: tensor<1x8x2xf32>) -> tensor<?x1x1x2xf32> {
  %y = "onnx.LSTM"(%x, %w, %r) {hidden_size = 2 : si64}
    : (tensor<?x1x3xf32>, tensor<1x8x3xf32>, tensor<1x8x2xf32>) -> tensor<?x1x1x2xf32>
  return %y : tensor<?x1x1x2xf32>
}

// CHECK-LABEL: func.func @one_step
// CHECK-NOT: torch.prim.Loop
// CHECK: torch.aten.tanh
// CHECK-NOT: torch.prim.Loop
func.func @one_step(%x: tensor<1x1x3xf32>, %w: tensor<1x2x3xf32>, %r: tensor<1x2x2xf32>) -> tensor<1x1x1x2xf32> {
  %y = "onnx.RNN"(%x, %w, %r) {hidden_size = 2 : si64}
    : (tensor<1x1x3xf32>, tensor<1x2x3xf32>, tensor<1x2x2xf32>) -> tensor<1x1x1x2xf32>
  return %y : tensor<1x1x1x2xf32>
}
