// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// Where PyTorch has the function, it is one op.
// CHECK-LABEL: @one_op_each
// CHECK: torch.aten.elu %x
// CHECK-NEXT: torch.aten.silu
// CHECK-NEXT: torch.aten.hardsigmoid
// CHECK: torch.aten.gelu
// CHECK: torch.aten.softmax.int {{.*}}, %int1
func.func @one_op_each(%x: tensor<2x?xf32>) -> tensor<*xf32> {
  %a = "onnx.Selu"(%x) : (tensor<2x?xf32>) -> tensor<*xf32>
  %b = "onnx.Swish"(%a) : (tensor<*xf32>) -> tensor<*xf32>
  %c = "onnx.HardSigmoid"(%b) {alpha = 0.166666672 : f32} : (tensor<*xf32>) -> tensor<*xf32>
  %d = "onnx.Gelu"(%c) {approximate = "tanh"} : (tensor<*xf32>) -> tensor<*xf32>
  %y = "onnx.Softmax"(%d) : (tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// torch-mlir would lay aten.prelu's slopes along the last axis.
// CHECK-LABEL: @slope_per_channel
// CHECK-NOT: torch.aten.prelu
// CHECK: torch.aten.where.self
func.func @slope_per_channel(%x: tensor<1x2x2xf32>, %slope: tensor<2x1xf32>) -> tensor<*xf32> {
  %y = "onnx.PRelu"(%x, %slope) : (tensor<1x2x2xf32>, tensor<2x1xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// On halves PyTorch would give 0 for the logarithm of a probability close to 1.
// CHECK-LABEL: @halves
// CHECK: torch.aten.log_softmax.int {{.*}} -> !torch.vtensor<[3],f32>
func.func @halves(%x: tensor<3xf16>) -> tensor<*xf16> {
  %y = "onnx.LogSoftmax"(%x) : (tensor<3xf16>) -> tensor<*xf16>
  return %y : tensor<*xf16>
}
