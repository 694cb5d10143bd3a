// RUN: xdsl-onnx-opt %s --onnx-to-linalg | FileCheck %s

// Two dynamic axes merge, and the third splits.
// CHECK-LABEL: @shapes
// CHECK: tensor.collapse_shape %x {{\[}}[0, 1], [2]]
// CHECK: tensor.expand_shape %{{.+}} {{\[}}[0], [1, 2]] output_shape [%{{.+}}, 2, 3]
// CHECK: linalg.transpose {{.*}} permutation = [2, 0, 1]
func.func @shapes(%x: tensor<?x?x6xf32>) -> tensor<*xf32> {
  %shape = onnx.Constant dense<[-1, 2, 3]> : tensor<3xi64>
  %y = "onnx.Reshape"(%x, %shape) : (tensor<?x?x6xf32>, tensor<3xi64>) -> tensor<*xf32>
  %z = "onnx.Transpose"(%y) {perm = [2, 0, 1]} : (tensor<*xf32>) -> tensor<*xf32>
  return %z : tensor<*xf32>
}

// CHECK-LABEL: @slices
// CHECK: tensor.extract_slice %x[0] [2] [1]
// CHECK: tensor.concat dim(0)
func.func @slices(%x: tensor<4xf32>) -> tensor<*xf32> {
  %a, %b = "onnx.Split"(%x) {num_outputs = 2 : si64} : (tensor<4xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  %y = "onnx.Concat"(%b, %a) {axis = 0 : si64} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @nonzero
// CHECK-SAME: -> tensor<2x?xi64>
// CHECK: scf.while
// CHECK: scf.for
func.func @nonzero(%x: tensor<3x4xi1>) -> tensor<*xi64> {
  %y = "onnx.NonZero"(%x) : (tensor<3x4xi1>) -> tensor<*xi64>
  return %y : tensor<*xi64>
}

// CHECK-LABEL: @scatters
// CHECK: scf.for
// CHECK: arith.addf
func.func @scatters(%x: tensor<4xf32>, %updates: tensor<3xf32>) -> tensor<*xf32> {
  %at = onnx.Constant dense<[2, 0, 2]> : tensor<3xi64>
  %y = "onnx.ScatterElements"(%x, %at, %updates) {reduction = "add"} : (tensor<4xf32>, tensor<3xi64>, tensor<3xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @sorting
// CHECK: scf.while
// CHECK: arith.cmpf olt
func.func @sorting(%x: tensor<2x7xf32>) -> (tensor<*xf32>, tensor<*xi64>) {
  %k = onnx.Constant dense<3> : tensor<1xi64>
  %y, %at = "onnx.TopK"(%x, %k) : (tensor<2x7xf32>, tensor<1xi64>) -> (tensor<*xf32>, tensor<*xi64>)
  return %y, %at : tensor<*xf32>, tensor<*xi64>
}
