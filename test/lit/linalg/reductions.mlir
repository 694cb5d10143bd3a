// RUN: xdsl-onnx-opt %s --onnx-to-linalg | FileCheck %s

// CHECK-LABEL: @reductions
// CHECK: linalg.fill
// CHECK: iterator_types = ["parallel", "reduction"]
// CHECK: arith.maximumf
// CHECK: arith.minsi
func.func @reductions(%x: tensor<2x5xf32>) -> tensor<*xi64> {
  %y = "onnx.ArgMax"(%x) {axis = 1 : si64} : (tensor<2x5xf32>) -> tensor<*xi64>
  return %y : tensor<*xi64>
}

// CHECK-LABEL: @normalization
// CHECK: arith.maximumf
// CHECK: math.exp
// CHECK: arith.divf
func.func @normalization(%x: tensor<?x5xf32>) -> tensor<*xf32> {
  %y = "onnx.Softmax"(%x) : (tensor<?x5xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// A batch against one matrix is one product.
// CHECK-LABEL: @matrices
// CHECK: linalg.matmul ins(%{{.+}}, %w : tensor<6x4xf32>, tensor<4x2xf32>)
// CHECK: linalg.batch_matmul ins(%{{.+}}, %x : tensor<3x2x2xf32>, tensor<3x2x4xf32>)
func.func @matrices(%x: tensor<3x2x4xf32>, %w: tensor<4x2xf32>) -> tensor<*xf32> {
  %y = "onnx.MatMul"(%x, %w) : (tensor<3x2x4xf32>, tensor<4x2xf32>) -> tensor<*xf32>
  %z = "onnx.MatMul"(%y, %x) : (tensor<*xf32>, tensor<3x2x4xf32>) -> tensor<*xf32>
  return %z : tensor<*xf32>
}

// CHECK-LABEL: @attention
// CHECK: linalg.batch_matmul
// CHECK: math.exp
// CHECK: linalg.batch_matmul
func.func @attention(%x: tensor<1x2x3x4xf32>) -> tensor<*xf32> {
  %y = "onnx.Attention"(%x, %x, %x) {is_causal = 1 : si64} : (tensor<1x2x3x4xf32>, tensor<1x2x3x4xf32>, tensor<1x2x3x4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @running_totals
// CHECK: scf.while
// CHECK: arith.addf
func.func @running_totals(%x: tensor<2x7xf32>) -> tensor<*xf32> {
  %axis = onnx.Constant dense<1> : tensor<i64>
  %y = "onnx.CumSum"(%x, %axis) : (tensor<2x7xf32>, tensor<i64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @signals
// CHECK-NOT: complex
// CHECK: math.cos
func.func @signals(%x: tensor<1x?x2xf32>) -> tensor<*xf32> {
  %y = "onnx.DFT"(%x) : (tensor<1x?x2xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
