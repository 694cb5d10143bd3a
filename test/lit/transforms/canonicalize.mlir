// RUN: xdsl-onnx-opt %s --canonicalize | FileCheck %s

// Shape arithmetic becomes a constant, and other dialects are canonicalized as xDSL does it.
// CHECK-LABEL: @flatten
// CHECK-NEXT: %[[SHAPE:.*]] = onnx.Constant dense<[0, 6]>
// CHECK-NEXT: "onnx.Reshape"(%x, %[[SHAPE]]) : {{.*}} -> tensor<?x6xf32>
// CHECK-NEXT: return
func.func @flatten(%x: tensor<?x2x3xf32>) -> tensor<*xf32> {
  %six = onnx.Constant dense<6> : tensor<1xi64>
  %n = "onnx.Shape"(%x) {end = 1 : si64} : (tensor<?x2x3xf32>) -> tensor<*xi64>
  %shape = "onnx.Concat"(%n, %six) {axis = 0 : si64} : (tensor<*xi64>, tensor<1xi64>) -> tensor<*xi64>
  %y = "onnx.Reshape"(%x, %shape) : (tensor<?x2x3xf32>, tensor<*xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// A function that is called keeps its signature.
// CHECK-LABEL: @callee(%x: tensor<2xf32>) -> tensor<*xf32>
// CHECK-NEXT: "onnx.Identity"(%x)
// CHECK-NEXT: return
func.func @callee(%x: tensor<2xf32>) -> tensor<*xf32> {
  %a = "onnx.Neg"(%x) : (tensor<2xf32>) -> tensor<*xf32>
  %b = "onnx.Neg"(%a) : (tensor<*xf32>) -> tensor<*xf32>
  return %b : tensor<*xf32>
}

// CHECK-LABEL: @caller
// CHECK-NEXT: call @callee
// CHECK-NEXT: return
func.func @caller(%x: tensor<2xf32>) -> tensor<*xf32> {
  %unused = arith.constant 1 : i32
  %y = func.call @callee(%x) : (tensor<2xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
