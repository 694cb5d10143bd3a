// RUN: xdsl-onnx-opt %s | xdsl-onnx-opt | FileCheck %s
// RUN: xdsl-onnx-opt %s --mlir-print-op-generic | xdsl-onnx-opt | FileCheck %s
// RUN: xdsl-onnx-opt %s | xdsl-opt | xdsl-opt --print-op-generic | xdsl-onnx-opt | FileCheck %s
// RUN: xdsl-onnx-opt %s --mlir-print-debuginfo | torch-mlir-opt --mlir-print-debuginfo | xdsl-onnx-opt | FileCheck %s
// RUN: xdsl-onnx-opt %s --mlir-print-op-generic | torch-mlir-opt --mlir-print-op-generic | xdsl-onnx-opt | FileCheck %s

// CHECK-LABEL: func.func @constants
func.func @constants() {
  // CHECK-NEXT: %int-1 = torch.constant.int -1
  %0 = torch.constant.int -1
  // CHECK-NEXT: = torch.constant.float 0x{{fff|FFF}}0000000000000
  %1 = torch.constant.float 0xFFF0000000000000
  // CHECK-NEXT: %float5.000000e-01 = torch.constant.float 5.000000e-01
  %2 = torch.constant.float 0.5
  // CHECK-NEXT: %true = torch.constant.bool true
  %3 = torch.constant.bool true
  // CHECK-NEXT: %none = torch.constant.none
  %4 = torch.constant.none
  // CHECK-NEXT: %str = torch.constant.str "a \22b\22"
  %5 = torch.constant.str "a \"b\""
  // CHECK-NEXT: torch.vtensor.literal(dense<[1, -2]> : tensor<2xsi64>) : !torch.vtensor<[2],si64>
  %6 = torch.vtensor.literal(dense<[1, -2]> : tensor<2xsi64>) : !torch.vtensor<[2],si64>
  // CHECK-NEXT: torch.prim.ListConstruct %int-1, %int-1 : (!torch.int, !torch.int) -> !torch.list<int>
  %7 = torch.prim.ListConstruct %0, %0 : (!torch.int, !torch.int) -> !torch.list<int>
  // CHECK-NEXT: :2 = torch.prim.ListUnpack %{{.*}} : !torch.list<int> -> !torch.int, !torch.int
  %8:2 = torch.prim.ListUnpack %7 : !torch.list<int> -> !torch.int, !torch.int
  // CHECK-NEXT: torch.derefine %{{.*}}#1 : !torch.int to !torch.optional<int>
  %9 = torch.derefine %8#1 : !torch.int to !torch.optional<int>
  // CHECK-NEXT: torch.runtime.assert %true, "why"
  torch.runtime.assert %3, "why"
  return
}

// CHECK-LABEL: func.func @control_flow
func.func @control_flow(%arg0: !torch.vtensor<[?],f32>, %arg1: !torch.bool, %arg2: !torch.int) -> !torch.vtensor {
  // CHECK-NEXT: torch.prim.Loop %arg2, %arg1, init(%arg0) {
  %0 = torch.prim.Loop %arg2, %arg1, init(%arg0) {
  // CHECK-NEXT: ^bb0(%arg3: !torch.int, %arg4: !torch.vtensor<[?],f32>):
  ^bb0(%arg3: !torch.int, %arg4: !torch.vtensor<[?],f32>):
    // CHECK-NEXT: torch.prim.If %arg1 -> (!torch.vtensor<[?],f32>) {
    %1 = torch.prim.If %arg1 -> (!torch.vtensor<[?],f32>) {
      // CHECK-NEXT: torch.aten.relu %arg4 : !torch.vtensor<[?],f32> -> !torch.vtensor<[?],f32>
      %2 = torch.aten.relu %arg4 : !torch.vtensor<[?],f32> -> !torch.vtensor<[?],f32>
      torch.prim.If.yield %2 : !torch.vtensor<[?],f32>
    // CHECK: } else {
    } else {
      torch.prim.If.yield %arg4 : !torch.vtensor<[?],f32>
    }
    // CHECK: torch.prim.Loop.condition %arg1, iter(%{{.*}} : !torch.vtensor<[?],f32>)
    torch.prim.Loop.condition %arg1, iter(%1 : !torch.vtensor<[?],f32>)
  } : (!torch.int, !torch.bool, !torch.vtensor<[?],f32>) -> !torch.vtensor<[?],f32>
  // CHECK: torch.tensor_static_info_cast %{{.*}} : !torch.vtensor<[?],f32> to !torch.vtensor
  %3 = torch.tensor_static_info_cast %0 : !torch.vtensor<[?],f32> to !torch.vtensor
  return %3 : !torch.vtensor
}
