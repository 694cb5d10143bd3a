// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// A sequence is a loop.
// CHECK-LABEL: @prefill
// CHECK: torch.prim.Loop %int5
// CHECK: torch.aten.matmul
func.func @prefill(%x: tensor<1x5x4xf32>) -> tensor<*xf32> {
  %y, %state = "onnx.LinearAttention"(%x, %x, %x) {q_num_heads = 2 : si64, kv_num_heads = 2 : si64, update_rule = "linear"} : (tensor<1x5x4xf32>, tensor<1x5x4xf32>, tensor<1x5x4xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  return %y : tensor<*xf32>
}

// -----

// One token needs none.
// CHECK-LABEL: @decode
// CHECK-NOT: torch.prim.Loop
// CHECK: torch.aten.matmul
func.func @decode(%x: tensor<1x1x4xf32>) -> tensor<*xf32> {
  %y, %state = "onnx.LinearAttention"(%x, %x, %x) {q_num_heads = 2 : si64, kv_num_heads = 2 : si64, update_rule = "linear"} : (tensor<1x1x4xf32>, tensor<1x1x4xf32>, tensor<1x1x4xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  return %y : tensor<*xf32>
}
