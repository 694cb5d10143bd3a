// RUN: xdsl-onnx-opt %s | xdsl-onnx-opt | FileCheck %s
// RUN: xdsl-onnx-opt %s --mlir-print-op-generic | xdsl-onnx-opt | FileCheck %s
// RUN: xdsl-onnx-opt %s | xdsl-opt | xdsl-opt --print-op-generic | xdsl-onnx-opt | FileCheck %s

// CHECK: func.func @main(%x: tensor<1x?x4x4xf32> {onnx.dim_params = "1:channels", onnx.name = "input"}, %c: tensor<i1>)
// CHECK-SAME: attributes {onnx.opset = 17 : i64}
func.func @main(%x: tensor<1x?x4x4xf32> {onnx.name = "input", onnx.dim_params = "1:channels"}, %c: tensor<i1>)
    -> !onnx.Seq<tensor<*xi64>> attributes {onnx.opset = 17} {
  // CHECK-NEXT: %max = onnx.Constant dense<6.000000e+00> : tensor<f32>
  %max = onnx.Constant dense<6.0> : tensor<f32>
  // CHECK-NEXT: %none = "onnx.NoValue"() : () -> none
  %none = "onnx.NoValue"() : () -> none
  // CHECK-NEXT: "onnx.Clip"(%x, %none, %max) : (tensor<1x?x4x4xf32>, none, tensor<f32>) -> tensor<*xf32>
  %0 = "onnx.Clip"(%x, %none, %max) : (tensor<1x?x4x4xf32>, none, tensor<f32>) -> tensor<*xf32>
  // CHECK-NEXT: "onnx.MaxPool"(%0) {ceil_mode = 1 : si64, kernel_shape = [3, 3]}
  %1:2 = "onnx.MaxPool"(%0) <{kernel_shape = [3, 3]}> {ceil_mode = 1 : si64}
    : (tensor<*xf32>) -> (tensor<*xf32>, tensor<*xi64>)
  // CHECK-NEXT: "onnx.If"(%c) ({
  %2 = "onnx.If"(%c) ({
    // CHECK-NEXT: onnx.Yield %1#1 : tensor<*xi64>
    onnx.Yield %1#1 : tensor<*xi64>
  // CHECK-NEXT: }, {
  }, {
    // CHECK-NEXT: "onnx.Cast"(%1#0) {to = i64}
    %3 = "onnx.Cast"(%1#0) {to = i64} : (tensor<*xf32>) -> tensor<*xi64>
    onnx.Yield %3 : tensor<*xi64>
  }) : (tensor<i1>) -> tensor<*xi64>
  // CHECK: "onnx.SequenceConstruct"(%2) : (tensor<*xi64>) -> !onnx.Seq<tensor<*xi64>>
  %4 = "onnx.SequenceConstruct"(%2) : (tensor<*xi64>) -> !onnx.Seq<tensor<*xi64>>
  // CHECK-NEXT: onnx.Return
  onnx.Return %4 : !onnx.Seq<tensor<*xi64>>
}
// CHECK: "onnx.EntryPoint"() {func = @main} : () -> ()
"onnx.EntryPoint"() {func = @main} : () -> ()
