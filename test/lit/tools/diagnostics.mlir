// RUN: not xdsl-onnx-opt %s -split-input-file 2>%t.errors | FileCheck %s
// RUN: FileCheck %s --check-prefix=ERROR --strict-whitespace < %t.errors

// CHECK: func.func private @before
func.func private @before()

// -----

// ERROR: diagnostics.mlir:12:6: error: 'onnx.Relu' op has 0 operands, but needs 1
// ERROR-NEXT: {{^}}%0 = "onnx.Relu"() : () -> tensor<2xf32>
// ERROR-NEXT: {{^     \^$}}
%0 = "onnx.Relu"() : () -> tensor<2xf32>

// -----

// CHECK: func.func private @after
func.func private @after()
