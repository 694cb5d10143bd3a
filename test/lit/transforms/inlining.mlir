// RUN: xdsl-onnx-opt %s --inline --mlir-print-ir-after=inline --symbol-dce 2>&1 | FileCheck %s

// The callee's Softmax keeps the opset that gives it its meaning.
// CHECK: func.func @main
// CHECK-NEXT: "onnx.Softmax"(%x) {onnx.opset = 11 : i64}
// CHECK-NEXT: "onnx.Neg"
// CHECK-NEXT: "onnx.Identity"{{.*}} -> tensor<*xf32>
// CHECK-NEXT: return
// CHECK-NEXT: }
// CHECK-NEXT: func.func private @never_called

// CHECK: func.func @main
// CHECK: return
// CHECK-NEXT: }
// CHECK-NEXT: }
func.func @main(%x: tensor<2x3x4xf32>) -> tensor<*xf32> {
  %0 = call @outer(%x) : (tensor<2x3x4xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

func.func private @outer(%x: tensor<2x3x4xf32>) -> tensor<*xf32> {
  %0 = call @old(%x) : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  %1 = "onnx.Neg"(%0) : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  onnx.Return %1 : tensor<2x3x4xf32>
}

func.func private @old(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> attributes {onnx.opset = 11} {
  %0 = "onnx.Softmax"(%x) : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  return %0 : tensor<2x3x4xf32>
}

func.func private @never_called()
