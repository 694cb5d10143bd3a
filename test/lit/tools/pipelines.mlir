// RUN: xdsl-onnx-opt %s -cse | FileCheck %s
// RUN: xdsl-onnx-opt - --canonicalize --cse -o - < %s | FileCheck %s
// RUN: xdsl-onnx-opt %s -p cse,dce | FileCheck %s
// RUN: xdsl-onnx-opt %s -pass-pipeline='builtin.module(func.func(cse, dce), canonicalize)' | FileCheck %s
// RUN: xdsl-onnx-opt %s --dce -p cse -mlir-print-ir-before-all -mlir-print-ir-after-all -mlir-timing -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TRACE

// CHECK: %0 = "onnx.Relu"(%x)
// CHECK-NEXT: return %0, %0

// TRACE: IR Dump Before DeadCodeElimination (dce)
// TRACE: onnx.Neg
// TRACE: IR Dump After DeadCodeElimination (dce)
// TRACE-NOT: onnx.Neg
// TRACE: IR Dump After CommonSubexpressionElimination (cse)
// TRACE: Execution time report
// TRACE: %)  dce
// TRACE-NEXT: %)  cse
// TRACE: (100.0%)  Total
func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %0 = "onnx.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "onnx.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %2 = "onnx.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %0, %1 : tensor<2xf32>, tensor<2xf32>
}
