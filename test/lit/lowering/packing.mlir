// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// Nibbles never cross a byte, so no single bits are made.
// CHECK-LABEL: func.func @unpack
// CHECK: dense<[1, 16]>
// CHECK: torch.aten.div.Tensor_mode {{.*}} -> !torch.vtensor<[3,2],si64>
// CHECK: torch.aten.slice.Tensor {{.*}} -> !torch.vtensor<[5],si64>
func.func @unpack(%x: tensor<3xui8>) -> tensor<5xui8> {
  %count = onnx.Constant dense<5> : tensor<i64>
  %y = "onnx.Unpack"(%x, %count) {bits = 4 : si64}
    : (tensor<3xui8>, tensor<i64>) -> tensor<5xui8>
  return %y : tensor<5xui8>
}
