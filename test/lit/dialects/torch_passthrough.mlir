// RUN: xdsl-onnx-opt %s | xdsl-onnx-opt | FileCheck %s
// RUN: xdsl-onnx-opt %s --mlir-print-op-generic | xdsl-onnx-opt | FileCheck %s
// RUN: xdsl-onnx-opt %s | torch-mlir-opt | xdsl-onnx-opt | FileCheck %s

// Torch ops outside our set are kept, those with a syntax of their own too.
func.func @main(%arg0: !torch.vtensor<[?,3],f32>) -> !torch.tuple<vtensor<[?,3],f32>, number> {
  // CHECK: torch.symbolic_int "s0" {min_val = 2, max_val = 9} : !torch.int
  %0 = torch.symbolic_int "s0" {min_val = 2, max_val = 9} : !torch.int
  // CHECK: torch.bind_symbolic_shape %arg0, [%0], affine_map<()[s0] -> (s0, 3)> : !torch.vtensor<[?,3],f32>
  torch.bind_symbolic_shape %arg0, [%0], affine_map<()[s0] -> (s0, 3)> : !torch.vtensor<[?,3],f32>
  // CHECK: torch.aten.special_expm1 %arg0 : !torch.vtensor<[?,3],f32> -> !torch.vtensor<[?,3],f32>
  %1 = torch.aten.special_expm1 %arg0 : !torch.vtensor<[?,3],f32> -> !torch.vtensor<[?,3],f32>
  // CHECK: torch.copy.to_tensor %1 : !torch.tensor<[?,3],f32>
  %2 = torch.copy.to_tensor %1 : !torch.tensor<[?,3],f32>
  // CHECK: torch.overwrite.tensor.contents %arg0 overwrites %2 : !torch.vtensor<[?,3],f32>, !torch.tensor<[?,3],f32>
  torch.overwrite.tensor.contents %arg0 overwrites %2 : !torch.vtensor<[?,3],f32>, !torch.tensor<[?,3],f32>
  // CHECK: torch.tensor.literal(dense<[1, 2]> : tensor<2xsi64>) : !torch.tensor
  %3 = torch.tensor.literal(dense<[1, 2]> : tensor<2xsi64>) : !torch.tensor
  // CHECK: torch.prim.Print(%0, %3) : !torch.int, !torch.tensor
  torch.prim.Print(%0, %3) : !torch.int, !torch.tensor
  // CHECK: "torch.constant.number"() {value = 3 : i64} : () -> !torch.number
  %4 = "torch.constant.number"() <{value = 3 : i64}> : () -> !torch.number
  // CHECK: torch.operator "my.op"(%0) {key = "value"} : (!torch.int) -> !torch.bool
  %5 = torch.operator "my.op"(%0) {key = "value"} : (!torch.int) -> !torch.bool
  // CHECK: torch.prim.TupleConstruct
  %6 = torch.prim.TupleConstruct %1, %4 : !torch.vtensor<[?,3],f32>, !torch.number -> !torch.tuple<vtensor<[?,3],f32>, number>
  return %6 : !torch.tuple<vtensor<[?,3],f32>, number>
}
