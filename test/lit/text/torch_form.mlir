// RUN: xdsl-onnx-opt %s --convert-torch-onnx-to-torch | FileCheck %s
// RUN: xdsl-onnx-opt %s --onnx-to-torch | torch-mlir-opt | FileCheck %s

// CHECK-LABEL: func.func @weights
func.func @weights(%arg0: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> attributes {torch.onnx_meta.opset_version = 11 : si64} {
  // CHECK: torch.vtensor.literal(dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>)
  %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<w> : tensor<2xf32>} : () -> !torch.vtensor<[2],f32>
  %none = torch.constant.none
  // CHECK: torch.aten.mul.Tensor
  %1 = torch.operator "onnx.Mul"(%arg0, %0) : (!torch.vtensor<[2],f32>, !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32>
  // CHECK: torch.aten.tanh
  %2 = torch.aten.tanh %1 : !torch.vtensor<[2],f32> -> !torch.vtensor<[2],f32>
  // The importer writes rank 0 for a shape that it does not know.
  // CHECK: torch.aten.leaky_relu {{.*}} -> !torch.vtensor<[2],f32>
  %3 = torch.operator "onnx.LeakyRelu"(%2) {torch.onnx.alpha = 2.500000e-01 : f32} : (!torch.vtensor<[2],f32>) -> !torch.vtensor<[],f32>
  %4 = torch.operator "onnx.Clip"(%3, %none, %none) : (!torch.vtensor<[],f32>, !torch.none, !torch.none) -> !torch.vtensor<[2],f32>
  return %4 : !torch.vtensor<[2],f32>
}

// The else branch comes first.
// CHECK-LABEL: func.func @branches
func.func @branches(%arg0: !torch.vtensor<[],i1>, %arg1: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> attributes {torch.onnx_meta.opset_version = 17 : si64} {
  // CHECK: torch.prim.If
  // CHECK-NEXT: torch.aten.relu
  // CHECK: } else {
  // CHECK-NEXT: torch.aten.neg
  %0 = torch.operator "onnx.If"(%arg0) : (!torch.vtensor<[],i1>) -> !torch.vtensor<[2],f32> {
    %1 = torch.operator "onnx.Neg"(%arg1) : (!torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32>
    torch.operator_terminator %1 : !torch.vtensor<[2],f32>
  }, {
    %1 = torch.operator "onnx.Relu"(%arg1) : (!torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32>
    torch.operator_terminator %1 : !torch.vtensor<[2],f32>
  }
  return %0 : !torch.vtensor<[2],f32>
}

{-#
  dialect_resources: {
    builtin: {
      w: "0x080000000000803F00000040"
    }
  }
#-}
