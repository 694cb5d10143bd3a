// The pass changes rounding, so test_float16.py checks the values.
// RUN: %unchecked-opt %s --onnx-to-float16 | FileCheck %s

// CHECK-LABEL: @main(%x: tensor<2xf32>) -> tensor<2xf32>
// CHECK: "onnx.Cast"(%x) {to = f16}
// CHECK: "onnx.Relu"({{.*}}) : (tensor<2xf16>) -> tensor<2xf16>
// CHECK: "onnx.Neg"({{.*}}) : (tensor<2xf16>) -> tensor<2xf16>
// CHECK: "onnx.Cast"({{.*}}) {to = f32}
// CHECK: "onnx.Exp"({{.*}}) : (tensor<2xf32>) -> tensor<2xf32>
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "onnx.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "onnx.Neg"(%0) : (tensor<2xf32>) -> tensor<2xf32>
  %2 = "onnx.Exp"(%1) : (tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}
