// RUN: xdsl-onnx-opt %s --acme-fuse-squared-relu | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK-NEXT: "onnx.Custom"(%x) {domain_name = "com.acme", function_name = "SquaredRelu"}
// CHECK-NEXT: return
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "onnx.Relu"(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %1 = "onnx.Mul"(%0, %0) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}
