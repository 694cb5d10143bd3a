// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// Every query sees a key, so the softmax needs no guard.
// CHECK-LABEL: @causal
// CHECK: torch.aten.matmul{{.*}} -> !torch.vtensor<[1,2,?,?],f32>
// CHECK: torch.aten.where.self
// CHECK: torch.aten.softmax.int
// CHECK-NEXT: torch.aten.matmul{{.*}} -> !torch.vtensor<[1,2,?,4],f32>
func.func @causal(%x: tensor<1x2x?x4xf32>) -> tensor<*xf32> {
  %y = "onnx.Attention"(%x, %x, %x) {is_causal = 1 : si64} : (tensor<1x2x?x4xf32>, tensor<1x2x?x4xf32>, tensor<1x2x?x4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
