// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// CHECK-LABEL: func.func @trilu
// CHECK: torch.aten.tril
// CHECK-NEXT: return
func.func @trilu(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %y = "onnx.Trilu"(%x) {upper = 0 : si64}
    : (tensor<3x3xf32>) -> tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// CHECK-LABEL: func.func @depth_to_space
// CHECK: torch.aten.reshape {{.*}} -> !torch.vtensor<[1,2,2,3,4,5],f32>
// CHECK: torch.aten.permute {{.*}} -> !torch.vtensor<[1,3,4,2,5,2],f32>
// CHECK: torch.aten.reshape
func.func @depth_to_space(%x: tensor<1x12x4x5xf32>) -> tensor<1x3x8x10xf32> {
  %y = "onnx.DepthToSpace"(%x) {blocksize = 2 : si64}
    : (tensor<1x12x4x5xf32>) -> tensor<1x3x8x10xf32>
  return %y : tensor<1x3x8x10xf32>
}

// CHECK-LABEL: func.func @one_hot
// CHECK: torch.aten.eq.Tensor {{.*}} -> !torch.vtensor<[2,3],i1>
// CHECK: torch.aten.where.self
func.func @one_hot(%x: tensor<2xi64>) -> tensor<2x3xf32> {
  %depth = onnx.Constant dense<3> : tensor<i64>
  %values = onnx.Constant dense<[0.0, 1.0]> : tensor<2xf32>
  %y = "onnx.OneHot"(%x, %depth, %values)
    : (tensor<2xi64>, tensor<i64>, tensor<2xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
