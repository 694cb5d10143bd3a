// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// Indices that are known not to be negative go in as they are.
// CHECK-LABEL: func.func @gather_elements
// CHECK-NOT: where
// CHECK: torch.aten.gather
func.func @gather_elements(%x: tensor<3xf32>) -> tensor<2xf32> {
  %at = onnx.Constant dense<[2, 0]> : tensor<2xi64>
  %y = "onnx.GatherElements"(%x, %at)
    : (tensor<3xf32>, tensor<2xi64>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// Torch does not count from the end here.
// CHECK-LABEL: func.func @scatter_max
// CHECK: torch.aten.lt.Scalar
// CHECK: torch.aten.where.self
// CHECK: torch.aten.scatter_reduce.two
func.func @scatter_max(%x: tensor<3xf32>, %at: tensor<1xi64>, %new: tensor<1xf32>) -> tensor<3xf32> {
  %y = "onnx.ScatterElements"(%x, %at, %new) {reduction = "max"}
    : (tensor<3xf32>, tensor<1xi64>, tensor<1xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @scatter_nd
// CHECK: torch.aten.index_put
// CHECK-NEXT: return
func.func @scatter_nd(%x: tensor<3x2xf32>, %new: tensor<1x2xf32>) -> tensor<3x2xf32> {
  %at = onnx.Constant dense<[[-1]]> : tensor<1x1xi64>
  %y = "onnx.ScatterND"(%x, %at, %new)
    : (tensor<3x2xf32>, tensor<1x1xi64>, tensor<1x2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// A constant condition gives a known size.
// CHECK-LABEL: func.func @compress
// CHECK-NOT: nonzero
// CHECK: torch.aten.index_select {{.*}} -> !torch.vtensor<[2],f32>
func.func @compress(%x: tensor<3xf32>) -> tensor<?xf32> {
  %keep = onnx.Constant dense<[true, false, true]> : tensor<3xi1>
  %y = "onnx.Compress"(%x, %keep)
    : (tensor<3xf32>, tensor<3xi1>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
