// RUN: xdsl-onnx-opt %s | xdsl-onnx-opt | FileCheck %s
// RUN: xdsl-onnx-opt %s --mlir-elide-elementsattrs-if-larger=2 | xdsl-onnx-opt | FileCheck %s --check-prefix=ELIDED

// CHECK: dense<[0.000000e+00, -0.000000e+00]> : tensor<2xf32>
// ELIDED: dense<[0.000000e+00, -0.000000e+00]>
%0 = onnx.Constant dense<[0.0, -0.0]> : tensor<2xf32>
// CHECK: dense<"0x000080FF"> : tensor<2xf32>
%1 = onnx.Constant dense<0xFF800000> : tensor<2xf32>
// CHECK: dense<[1.2345679e+08, 1.500000e+00]> : tensor<2xf32>
%2 = onnx.Constant dense<[123456792.0, 1.5]> : tensor<2xf32>
// CHECK: dense<1.000000e+00> : tensor<100000x100000xf32>
// ELIDED: dense<1.000000e+00> : tensor<100000x100000xf32>
%3 = onnx.Constant dense<1.0> : tensor<100000x100000xf32>
// CHECK: dense<[true, false, true]> : tensor<3xi1>
// ELIDED: dense_resource<__elided__> : tensor<3xi1>
%4 = onnx.Constant dense<"0x010001"> : tensor<3xi1>
// Older versions of MLIR pack the bits.
// CHECK: dense<[true, false, true, false, false, false, false, false, true]> : tensor<9xi1>
%5 = onnx.Constant dense<"0x0501"> : tensor<9xi1>
// CHECK: dense<["a>", "0x\0A"]> : tensor<2x!onnx.String>
%6 = onnx.Constant dense<["a>", "0x\n"]> : tensor<2x!onnx.String>
// CHECK: dense<> : tensor<2x0xi64>
%7 = onnx.Constant dense<[[], []]> : tensor<2x0xi64>
// CHECK: dense<[-1, 7]> : tensor<2xi8>
%8 = onnx.Constant dense<[255, // A comment, with > in it.
                          0x7]> : tensor<2xi8>
// CHECK: dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
%9 = onnx.Constant dense_resource<weight> : tensor<2xf32>
// CHECK: dense<[1, -1, 3]> : tensor<3xi4>
%10 = onnx.Constant dense_resource<packed> : tensor<3xi4>
// CHECK: arith.constant dense<"0x000080FF0000803F"> : tensor<2xf32>
%11 = arith.constant dense<[0xFF800000, 1.0]> : tensor<2xf32>
// CHECK: arith.constant dense<[1, 2]> : vector<2xindex>
%12 = arith.constant dense<[1, 2]> : vector<2xindex>
// CHECK: arith.constant dense<"0x000080FF00000080"> : vector<2xf32>
%13 = arith.constant dense<[0xFF800000, -0.0]> : vector<2xf32>

{-#
  dialect_resources: {
    builtin: {
      weight: "0x040000000000803F00000040",
      packed: "0x08000000F103"
    }
  },
  external_resources: { mlir_reproducer: { pipeline: "builtin.module()", verify_each: true } }
#-}
