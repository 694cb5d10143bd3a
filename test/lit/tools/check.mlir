// RUN: xdsl-onnx-check %s --samples 1 | FileCheck %s --check-prefix=RIGHT
// RUN: %unchecked-opt %s --onnx-to-torch --mlir-print-debuginfo | sed s/aten.tanh/aten.sigmoid/ > %t.bad
// RUN: not xdsl-onnx-check %s --lowered %t.bad --input iota:3 --reproducer %t.mlir | FileCheck %s
// RUN: FileCheck %s --check-prefix=TEST < %t.mlir

func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "onnx.Neg"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %1 = "onnx.Tanh"(%0) : (tensor<?xf32>) -> tensor<?xf32>
  %2 = "onnx.Exp"(%1) : (tensor<?xf32>) -> tensor<?xf32>
  return %2 : tensor<?xf32>
}

// RIGHT: OK: the outputs agree (1 run, 3 nodes compared)

// CHECK:      first divergence: onnx.Tanh at line 8
// CHECK-NEXT:   became:
// CHECK-NEXT:     torch.aten.sigmoid
// CHECK-NEXT:   result: 3 of 3 elements differ
// CHECK:      FAULT in onnx.Tanh at line 8

// TEST-NOT: onnx.Neg
// TEST:     "onnx.Tanh"
// TEST-NOT: onnx.Exp
// TEST:     torch.aten.sigmoid

// Loops run as native code.
// RUN: %unchecked-opt %s --onnx-to-loops -o %t.loops
// RUN: xdsl-onnx-check %s --lowered %t.loops --samples 1
// RUN: sed s/math.tanh/math.sin/ %t.loops > %t.bad
// RUN: not xdsl-onnx-check %s --lowered %t.bad --samples 1 | grep FAULT
