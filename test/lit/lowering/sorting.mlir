// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// The second sort puts ties in the order of their indices.
// CHECK-LABEL: func.func @top_two
// CHECK: torch.aten.sort
// CHECK: torch.aten.sort
// CHECK: torch.aten.gather {{.*}} -> !torch.vtensor<[2],f32>
func.func @top_two(%x: tensor<5xf32>) -> (tensor<2xf32>, tensor<2xi64>) {
  %k = onnx.Constant dense<2> : tensor<1xi64>
  %y, %z = "onnx.TopK"(%x, %k)
    : (tensor<5xf32>, tensor<1xi64>) -> (tensor<2xf32>, tensor<2xi64>)
  return %y, %z : tensor<2xf32>, tensor<2xi64>
}

// CHECK-LABEL: func.func @top_one
// CHECK: torch.aten.max.dim
// CHECK-NEXT: return
func.func @top_one(%x: tensor<5xf32>) -> (tensor<1xf32>, tensor<1xi64>) {
  %k = onnx.Constant dense<1> : tensor<1xi64>
  %y, %z = "onnx.TopK"(%x, %k)
    : (tensor<5xf32>, tensor<1xi64>) -> (tensor<1xf32>, tensor<1xi64>)
  return %y, %z : tensor<1xf32>, tensor<1xi64>
}

// CHECK-LABEL: func.func @unique
// CHECK: torch.aten.sort
// CHECK: torch.aten.cumsum
// CHECK: torch.aten.index_select {{.*}} -> !torch.vtensor<[?],f32>
func.func @unique(%x: tensor<5xf32>) -> tensor<?xf32> {
  %y = "onnx.Unique"(%x)
    : (tensor<5xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
