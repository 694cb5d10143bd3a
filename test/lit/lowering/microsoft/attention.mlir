// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// CHECK-LABEL: @attention
// CHECK: torch.aten.scaled_dot_product_attention {{.*}} -> !torch.vtensor<[?,2,?,2],f32>
// A bias may hide every key from a query, so that one is written out.
// CHECK: torch.aten.softmax.int {{.*}} -> !torch.vtensor<[?,2,?,?],f32>
func.func @attention(%x: tensor<?x?x4xf32> {onnx.dim_params = "0:B,1:S"}, %w: tensor<4x12xf32>, %b: tensor<12xf32>, %mask: tensor<?x?xi32> {onnx.dim_params = "0:B,1:S"}, %bias: tensor<1x2x?x?xf32> {onnx.dim_params = "2:S,3:S"}) -> (tensor<*xf32>, tensor<*xf32>) {
  %0 = "onnx.Custom"(%x, %w, %b, %mask) {domain_name = "com.microsoft", function_name = "Attention", num_heads = 2 : si64} : (tensor<?x?x4xf32>, tensor<4x12xf32>, tensor<12xf32>, tensor<?x?xi32>) -> tensor<*xf32>
  %1 = "onnx.NoValue"() : () -> none
  %2 = "onnx.Custom"(%x, %x, %x, %b, %1, %bias) {domain_name = "com.microsoft", function_name = "MultiHeadAttention", num_heads = 2 : si64, unidirectional = 1 : si64} : (tensor<?x?x4xf32>, tensor<?x?x4xf32>, tensor<?x?x4xf32>, tensor<12xf32>, none, tensor<1x2x?x?xf32>) -> tensor<*xf32>
  return %0, %2 : tensor<*xf32>, tensor<*xf32>
}

// -----

// CHECK-LABEL: @grouped_attention
// The two heads share one key and value, which are not copied.
// CHECK: torch.aten.gather {{.*}} -> !torch.vtensor<[2,1,5,4],f32>
// CHECK: torch.aten.scaled_dot_product_attention {{.*}}, %true : {{.*}} -> !torch.vtensor<[2,2,1,4],f32>
func.func @grouped_attention(%qkv: tensor<2x1x16xf32>, %past_k: tensor<2x1x4x4xf32>, %past_v: tensor<2x1x4x4xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
  %0 = onnx.Constant dense<[4, 2]> : tensor<2xi32>
  %1 = onnx.Constant dense<5> : tensor<i32>
  %2 = "onnx.NoValue"() : () -> none
  %3:3 = "onnx.Custom"(%qkv, %2, %2, %past_k, %past_v, %0, %1) {domain_name = "com.microsoft", function_name = "GroupQueryAttention", kv_num_heads = 1 : si64, num_heads = 2 : si64} : (tensor<2x1x16xf32>, none, none, tensor<2x1x4x4xf32>, tensor<2x1x4x4xf32>, tensor<2xi32>, tensor<i32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>)
  return %3#0, %3#1, %3#2 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}

// -----

// CHECK-LABEL: @rotary
// CHECK-COUNT-2: torch.aten.embedding {{.*}} -> !torch.vtensor<[1,3,2],f32>
// CHECK: return {{.*}} : !torch.vtensor<[?,3,8],f32>
func.func @rotary(%x: tensor<?x3x8xf32> {onnx.dim_params = "0:B"}, %cos: tensor<5x2xf32>, %sin: tensor<5x2xf32>) -> (tensor<*xf32>) {
  %0 = onnx.Constant dense<2> : tensor<1xi64>
  %1 = "onnx.Custom"(%x, %0, %cos, %sin) {domain_name = "com.microsoft", function_name = "RotaryEmbedding"} : (tensor<?x3x8xf32>, tensor<1xi64>, tensor<5x2xf32>, tensor<5x2xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}
