// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// With no ignored class there is no mask.
// CHECK-LABEL: @cross_entropy
// CHECK: torch.aten.log_softmax.int %x, %int1
// CHECK: torch.aten.gather
// CHECK-NOT: torch.aten.where
// CHECK: torch.aten.sum.dim_IntList{{.*}} -> !torch.vtensor<[],f32>
func.func @cross_entropy(%x: tensor<1x3xf32>) -> tensor<*xf32> {
  %target = onnx.Constant dense<[2]> : tensor<1xi64>
  %y = "onnx.SoftmaxCrossEntropyLoss"(%x, %target) {reduction = "sum"} : (tensor<1x3xf32>, tensor<1xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
