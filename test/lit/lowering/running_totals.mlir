// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// One op.
// CHECK-LABEL: @forward
// CHECK: torch.aten.cumsum %x, %int1
// CHECK-NEXT: return
func.func @forward(%x: tensor<2x?xf32>) -> tensor<*xf32> {
  %axis = onnx.Constant dense<-1> : tensor<i64>
  %y = "onnx.CumSum"(%x, %axis) : (tensor<2x?xf32>, tensor<i64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// The terms are flipped and shifted.
// CHECK-LABEL: @exclusive_reverse
// CHECK: torch.aten.flip %x
// CHECK: torch.aten.cat
// CHECK: torch.aten.cumprod
// CHECK: torch.aten.flip
func.func @exclusive_reverse(%x: tensor<3xf32>) -> tensor<*xf32> {
  %axis = onnx.Constant dense<0> : tensor<i64>
  %y = "onnx.CumProd"(%x, %axis) {exclusive = 1 : si64, reverse = 1 : si64} : (tensor<3xf32>, tensor<i64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
