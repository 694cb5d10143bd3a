// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// One op.
// CHECK-LABEL: @constant_axes
// CHECK: torch.prim.ListConstruct %int1, %int2
// CHECK: torch.aten.amax %x{{.*}} -> !torch.vtensor<[?],f32>
// CHECK-NEXT: return
func.func @constant_axes(%x: tensor<?x3x4xf32>) -> tensor<*xf32> {
  %axes = onnx.Constant dense<[-1, 1]> : tensor<2xi64>
  %y = "onnx.ReduceMax"(%x, %axes) {keepdims = 0 : si64} : (tensor<?x3x4xf32>, tensor<2xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// PyTorch has no maximum of nothing, so an axis that may be empty gets a -inf.
// CHECK-LABEL: @maybe_empty
// CHECK: torch.aten.pad %x
// CHECK: torch.aten.amax{{.*}} -> !torch.vtensor<[1],f32>
func.func @maybe_empty(%x: tensor<?xf32>) -> tensor<*xf32> {
  %y = "onnx.ReduceMax"(%x) : (tensor<?xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// Each axis is split in two, so that the op still has constant axes.
// CHECK-LABEL: @run_time_axes
// CHECK: torch.aten.reshape {{.*}} -> !torch.vtensor<[?,?,?,?],f32>
// CHECK: torch.prim.ListConstruct %int1, %int3
// CHECK: torch.aten.sum.dim_IntList{{.*}} -> !torch.vtensor<[?,?],f32>
func.func @run_time_axes(%x: tensor<2x3xf32>, %axes: tensor<1xi64>) -> tensor<*xf32> {
  %y = "onnx.ReduceSum"(%x, %axes) : (tensor<2x3xf32>, tensor<1xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
