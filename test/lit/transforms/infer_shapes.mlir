// RUN: xdsl-onnx-opt %s --onnx-infer-shapes | FileCheck %s
// RUN: xdsl-opt %s -p onnx-infer-shapes | FileCheck %s

// CHECK: func.func @flatten(%x: tensor<?x2x3xf32>) -> tensor<?x6xf32>
// CHECK: "onnx.Shape"{{.*}} -> tensor<1xi64>
// CHECK: "onnx.Concat"{{.*}} -> tensor<2xi64>
// CHECK: "onnx.Reshape"{{.*}} -> tensor<?x6xf32>
func.func @flatten(%x: tensor<?x2x3xf32>) -> tensor<*xf32> {
  %batch = "onnx.Shape"(%x) {end = 1 : si64} : (tensor<?x2x3xf32>) -> tensor<*xi64>
  %rest = onnx.Constant dense<-1> : tensor<1xi64>
  %shape = "onnx.Concat"(%batch, %rest) {axis = 0 : si64} : (tensor<*xi64>, tensor<1xi64>) -> tensor<*xi64>
  %y = "onnx.Reshape"(%x, %shape) : (tensor<?x2x3xf32>, tensor<*xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
