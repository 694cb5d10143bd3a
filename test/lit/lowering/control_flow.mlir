// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// The result's type holds for both branches.
// CHECK-LABEL: @branches
// CHECK: torch.prim.If %{{.+}} -> (!torch.vtensor<[?],f32>)
func.func @branches(%c: tensor<i1>, %x: tensor<3xf32>) -> tensor<*xf32> {
  %y = "onnx.If"(%c) ({
    %0 = "onnx.Concat"(%x, %x) {axis = 0 : si64} : (tensor<3xf32>, tensor<3xf32>) -> tensor<6xf32>
    onnx.Yield %0 : tensor<6xf32>
  }, {
    onnx.Yield %x : tensor<3xf32>
  }) : (tensor<i1>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// A scan output is written into a tensor that is made before the loop.
// CHECK-LABEL: @history
// CHECK: torch.aten.full {{.*}} -> !torch.vtensor<[?,2],f32>
// CHECK: torch.prim.Loop
// CHECK: torch.aten.select_scatter
// CHECK: torch.prim.Loop.condition
func.func @history(%n: tensor<i64>, %x: tensor<2xf32>) -> tensor<*xf32> {
  %none = "onnx.NoValue"() : () -> none
  %y:2 = "onnx.Loop"(%n, %none, %x) ({
  ^bb0(%i: tensor<i64>, %going: tensor<i1>, %now: tensor<2xf32>):
    %next = "onnx.Add"(%now, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    onnx.Yield %going, %next, %now : tensor<i1>, tensor<2xf32>, tensor<2xf32>
  }) : (tensor<i64>, none, tensor<2xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  return %y#1 : tensor<*xf32>
}
