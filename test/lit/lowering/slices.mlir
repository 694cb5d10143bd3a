// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// CHECK-LABEL: @reversed
// CHECK-NOT: torch.aten.slice
// CHECK: torch.aten.flip
func.func @reversed(%x: tensor<?xf32>) -> tensor<*xf32> {
  %back = onnx.Constant dense<-1> : tensor<1xi64>
  %end = onnx.Constant dense<-9223372036854775807> : tensor<1xi64>
  %y = "onnx.Slice"(%x, %back, %end, %back, %back) : (tensor<?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// Torch takes no negative indices here.
// CHECK-LABEL: @lookup
// CHECK: torch.aten.where.self
// CHECK: torch.aten.embedding
func.func @lookup(%table: tensor<5x2xf32>, %ids: tensor<?x3xi64>) -> tensor<*xf32> {
  %y = "onnx.Gather"(%table, %ids) : (tensor<5x2xf32>, tensor<?x3xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @uneven
// CHECK: torch.aten.slice.Tensor {{.*}} -> !torch.vtensor<[3],f32>
// CHECK: torch.aten.slice.Tensor {{.*}} -> !torch.vtensor<[2],f32>
// CHECK: torch.aten.cat
func.func @uneven(%x: tensor<5xf32>) -> tensor<*xf32> {
  %0:2 = "onnx.Split"(%x) {num_outputs = 2 : si64} : (tensor<5xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  %y = "onnx.Concat"(%0#1, %0#0) {axis = 0 : si64} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
