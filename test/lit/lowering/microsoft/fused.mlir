// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// CHECK-LABEL: @activations
// CHECK-COUNT-3: torch.aten.gelu {{.*}} -> !torch.vtensor<[?,3,4],f32>
// CHECK: torch.aten.silu
// CHECK: torch.aten.gelu {{.*}} -> !torch.vtensor<[?,3,2],f32>
// CHECK: torch.aten.sigmoid
func.func @activations(%x: tensor<?x3x4xf32> {onnx.dim_params = "0:B"}, %bias: tensor<4xf32>, %gate: tensor<?x3x1xf32> {onnx.dim_params = "0:B"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
  %0 = "onnx.Custom"(%x) {domain_name = "com.microsoft", function_name = "Gelu"} : (tensor<?x3x4xf32>) -> tensor<*xf32>
  %1 = "onnx.Custom"(%x, %bias) {domain_name = "com.microsoft", function_name = "BiasGelu"} : (tensor<?x3x4xf32>, tensor<4xf32>) -> tensor<*xf32>
  %2 = "onnx.Custom"(%x, %bias) {domain_name = "com.microsoft", function_name = "FastGelu"} : (tensor<?x3x4xf32>, tensor<4xf32>) -> tensor<*xf32>
  %3 = "onnx.Custom"(%x) {alpha = 1.000000e+00 : f32, domain_name = "com.microsoft", function_name = "QuickGelu"} : (tensor<?x3x4xf32>) -> tensor<*xf32>
  %4 = "onnx.Custom"(%x, %bias) {domain_name = "com.microsoft", function_name = "BiasSplitGelu"} : (tensor<?x3x4xf32>, tensor<4xf32>) -> tensor<*xf32>
  %5 = "onnx.Custom"(%x) {alpha = 5.000000e-01 : f32, domain_name = "com.microsoft", function_name = "ScaledSiLU"} : (tensor<?x3x4xf32>) -> tensor<*xf32>
  %6 = "onnx.Custom"(%x) {domain_name = "com.microsoft", function_name = "SwiGLU", limit = 1.000000e+00 : f32} : (tensor<?x3x4xf32>) -> tensor<*xf32>
  %7 = "onnx.Custom"(%x, %bias, %x) {domain_name = "com.microsoft", function_name = "BiasAdd"} : (tensor<?x3x4xf32>, tensor<4xf32>, tensor<?x3x4xf32>) -> tensor<*xf32>
  %8 = "onnx.Custom"(%x, %x, %gate) {domain_name = "com.microsoft", function_name = "GatedAdd"} : (tensor<?x3x4xf32>, tensor<?x3x4xf32>, tensor<?x3x1xf32>) -> tensor<*xf32>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}

// -----

// CHECK-LABEL: @matrices
// CHECK: torch.aten.linear
// CHECK-NEXT: torch.aten.relu
// CHECK: torch.aten.matmul {{.*}} -> !torch.vtensor<[3,?,?],f32>
// CHECK: torch.aten.tanh
// CHECK: torch.aten.gelu
// CHECK: torch.aten.sqrt {{.*}} -> !torch.vtensor<[?,4],f32>
func.func @matrices(%x: tensor<?x4xf32> {onnx.dim_params = "0:N"}, %w: tensor<4x4xf32>, %bias: tensor<4xf32>, %z: tensor<?x3x4xf32> {onnx.dim_params = "0:N"}) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
  %0 = "onnx.Custom"(%x, %w, %bias) {activation = "Relu", domain_name = "com.microsoft", function_name = "FusedGemm", transB = 1 : si64} : (tensor<?x4xf32>, tensor<4x4xf32>, tensor<4xf32>) -> tensor<*xf32>
  %1 = "onnx.Custom"(%z, %z) {domain_name = "com.microsoft", function_name = "FusedMatMul", transB = 1 : si64, transBatchA = 1 : si64, transBatchB = 1 : si64} : (tensor<?x3x4xf32>, tensor<?x3x4xf32>) -> tensor<*xf32>
  %2 = "onnx.Custom"(%x, %x) {alpha = 5.000000e-01 : f32, domain_name = "com.microsoft", function_name = "TransposeMatMul", transA = 1 : si64} : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<*xf32>
  %3 = "onnx.Custom"(%x, %w) {activation = "Tanh", domain_name = "com.microsoft", function_name = "FusedMatMulActivation"} : (tensor<?x4xf32>, tensor<4x4xf32>) -> tensor<*xf32>
  %4 = "onnx.Custom"(%x, %w, %bias) {domain_name = "com.microsoft", function_name = "GemmFastGelu"} : (tensor<?x4xf32>, tensor<4x4xf32>, tensor<4xf32>) -> tensor<*xf32>
  %5 = "onnx.Custom"(%x, %w) {domain_name = "com.microsoft", function_name = "CDist", metric = "euclidean"} : (tensor<?x4xf32>, tensor<4x4xf32>) -> tensor<*xf32>
  return %0, %1, %2, %3, %4, %5 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}

// -----

// CHECK-LABEL: @convolutions
// CHECK: torch.aten.convolution
// CHECK: torch.runtime.assert
// CHECK-NEXT: torch.aten.add.Tensor
// CHECK-NEXT: torch.aten.relu
// CHECK: torch.aten.permute {{.*}} -> !torch.vtensor<[?,1,3,2],f32>
func.func @convolutions(%x: tensor<?x2x5x2xf32> {onnx.dim_params = "0:N"}, %w: tensor<2x2x3x2xf32>, %bias: tensor<2xf32>, %z: tensor<?x2x3x1xf32> {onnx.dim_params = "0:N"}) -> (tensor<*xf32>, tensor<*xf32>) {
  %0 = "onnx.Custom"(%x, %w, %bias, %z) {activation = "Relu", domain_name = "com.microsoft", function_name = "FusedConv"} : (tensor<?x2x5x2xf32>, tensor<2x2x3x2xf32>, tensor<2xf32>, tensor<?x2x3x1xf32>) -> tensor<*xf32>
  %1 = "onnx.Custom"(%x, %w, %bias) {domain_name = "com.microsoft", function_name = "NhwcConv"} : (tensor<?x2x5x2xf32>, tensor<2x2x3x2xf32>, tensor<2xf32>) -> tensor<*xf32>
  return %0, %1 : tensor<*xf32>, tensor<*xf32>
}

// -----

// CHECK-LABEL: @normalization
// CHECK: torch.aten.embedding
// CHECK-COUNT-2: torch.aten.layer_norm
// CHECK-COUNT-3: torch.aten.rms_norm
// CHECK: torch.aten.group_norm
// CHECK-NEXT: torch.aten.silu
// CHECK: torch.aten.group_norm
func.func @normalization(%table: tensor<3x4xf32>, %gamma: tensor<4xf32>, %beta: tensor<4xf32>, %x: tensor<2x3x4xf32>, %image: tensor<3x2x3x4xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
  %0 = onnx.Constant dense<[[2, 0, 1], [1, 1, 0]]> : tensor<2x3xi32>
  %1 = "onnx.NoValue"() : () -> none
  %2 = "onnx.Custom"(%0, %1, %table, %table, %1, %gamma, %beta) {domain_name = "com.microsoft", function_name = "EmbedLayerNormalization"} : (tensor<2x3xi32>, none, tensor<3x4xf32>, tensor<3x4xf32>, none, tensor<4xf32>, tensor<4xf32>) -> tensor<*xf32>
  %3:4 = "onnx.Custom"(%x, %2, %gamma, %beta) {domain_name = "com.microsoft", function_name = "SkipLayerNormalization"} : (tensor<2x3x4xf32>, tensor<*xf32>, tensor<4xf32>, tensor<4xf32>) -> (tensor<*xf32>, none, none, tensor<*xf32>)
  %4 = "onnx.Custom"(%x, %2, %gamma) {domain_name = "com.microsoft", function_name = "SkipSimplifiedLayerNormalization"} : (tensor<2x3x4xf32>, tensor<*xf32>, tensor<4xf32>) -> tensor<*xf32>
  %5 = "onnx.Custom"(%x, %gamma) {domain_name = "", function_name = "SimplifiedLayerNormalization"} : (tensor<2x3x4xf32>, tensor<4xf32>) -> tensor<*xf32>
  %6 = "onnx.Custom"(%x, %gamma, %2) {domain_name = "com.microsoft", function_name = "GatedRMSNorm"} : (tensor<2x3x4xf32>, tensor<4xf32>, tensor<*xf32>) -> tensor<*xf32>
  %7 = "onnx.Custom"(%image, %gamma, %beta) {activation = 1 : si64, domain_name = "com.microsoft", function_name = "GroupNorm", groups = 2 : si64} : (tensor<3x2x3x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<*xf32>
  %8 = "onnx.Custom"(%image, %gamma, %beta, %table) {activation = 0 : si64, domain_name = "com.microsoft", function_name = "SkipGroupNorm", groups = 2 : si64} : (tensor<3x2x3x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<3x4xf32>) -> tensor<*xf32>
  return %2, %3#0, %3#3, %4, %5, %6, %7, %8 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}
