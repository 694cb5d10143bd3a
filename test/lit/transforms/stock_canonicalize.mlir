// RUN: xdsl-opt %s -p canonicalize | FileCheck %s

// CHECK-LABEL: @main
// CHECK-NEXT: %[[SUM:.*]] = onnx.Constant dense<[2.0{{.*}}, 4.0{{.*}}]>
// CHECK-NEXT: %[[Y:.*]] = "onnx.Mul"(%x, %[[SUM]])
// CHECK-NEXT: return %[[Y]]
func.func @main(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %c = onnx.Constant dense<[1.0, 2.0]> : tensor<2xf32>
  %sum = "onnx.Add"(%c, %c) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %0 = "onnx.Identity"(%x) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  %1 = "onnx.Transpose"(%0) {perm = [1, 0]} : (tensor<?x2xf32>) -> tensor<2x?xf32>
  %2 = "onnx.Transpose"(%1) {perm = [1, 0]} : (tensor<2x?xf32>) -> tensor<?x2xf32>
  %3 = "onnx.Mul"(%2, %sum) : (tensor<?x2xf32>, tensor<2xf32>) -> tensor<?x2xf32>
  return %3 : tensor<?x2xf32>
}

// Two open sizes need not be the same.
// CHECK-LABEL: @open_sizes
// CHECK-NEXT: "onnx.Expand"
func.func @open_sizes(%x: tensor<?xf32>, %n: tensor<1xi64>) -> tensor<?xf32> {
  %0 = "onnx.Expand"(%x, %n) : (tensor<?xf32>, tensor<1xi64>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
