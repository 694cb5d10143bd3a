// RUN: xdsl-onnx-opt %s --split-input-file --verify-diagnostics --convert-torch-to-linalg | FileCheck %s

// Torch text says nothing of its sizes, so either may be 1. The sum has the size of each product.
// CHECK-LABEL: @broadcasts
// CHECK: tensor.extract %x
// CHECK: arith.addf
// CHECK-NOT: tensor.extract
// CHECK: arith.mulf
func.func @broadcasts(%x: !torch.vtensor<[?],f32>, %y: !torch.vtensor<[?],f32>) -> !torch.vtensor<[?],f32> {
  %one = torch.constant.int 1
  %sum = torch.aten.add.Tensor %x, %y, %one : !torch.vtensor<[?],f32>, !torch.vtensor<[?],f32>, !torch.int -> !torch.vtensor<[?],f32>
  %tanh = torch.aten.tanh %sum : !torch.vtensor<[?],f32> -> !torch.vtensor<[?],f32>
  %z = torch.aten.mul.Tensor %sum, %tanh : !torch.vtensor<[?],f32>, !torch.vtensor<[?],f32> -> !torch.vtensor<[?],f32>
  return %z : !torch.vtensor<[?],f32>
}

// -----

// CHECK-LABEL: @control_flow
// CHECK: scf.for
// CHECK: scf.if
func.func @control_flow(%x: !torch.vtensor<[3],f32>) -> !torch.vtensor<[3],f32> {
  %two = torch.constant.int 2
  %three = torch.constant.int 3
  %true = torch.constant.bool true
  %y = torch.prim.Loop %three, %true, init(%x) {
  ^bb0(%trip: !torch.int, %now: !torch.vtensor<[3],f32>):
    %is_early = torch.aten.lt.int %trip, %two : !torch.int, !torch.int -> !torch.bool
    %next = torch.prim.If %is_early -> (!torch.vtensor<[3],f32>) {
      %sine = torch.aten.sin %now : !torch.vtensor<[3],f32> -> !torch.vtensor<[3],f32>
      torch.prim.If.yield %sine : !torch.vtensor<[3],f32>
    } else {
      %negated = torch.aten.neg %now : !torch.vtensor<[3],f32> -> !torch.vtensor<[3],f32>
      torch.prim.If.yield %negated : !torch.vtensor<[3],f32>
    }
    torch.prim.Loop.condition %true, iter(%next : !torch.vtensor<[3],f32>)
  } : (!torch.int, !torch.bool, !torch.vtensor<[3],f32>) -> !torch.vtensor<[3],f32>
  return %y : !torch.vtensor<[3],f32>
}

// -----

// A list of known length leaves nothing behind, and a size is an index.
// CHECK-LABEL: @sequences_and_numbers
// CHECK: %[[SIZE:.+]] = tensor.dim %x
// CHECK: arith.index_cast %[[SIZE]] : index to i64
// CHECK: arith.mulf
func.func @sequences_and_numbers(%x: !torch.vtensor<[?],f32>, %y: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> {
  %zero = torch.constant.int 0
  %last = torch.constant.int -1
  %list = torch.prim.ListConstruct %x, %y : (!torch.vtensor<[?],f32>, !torch.vtensor<[2],f32>) -> !torch.list<vtensor>
  %item = torch.aten.__getitem__.t %list, %last : !torch.list<vtensor>, !torch.int -> !torch.vtensor<[2],f32>
  %size = torch.aten.size.int %x, %zero : !torch.vtensor<[?],f32>, !torch.int -> !torch.int
  %z = torch.aten.mul.Scalar %item, %size : !torch.vtensor<[2],f32>, !torch.int -> !torch.vtensor<[2],f32>
  return %z : !torch.vtensor<[2],f32>
}

// -----

// expected-error @below {{input 'items' has type sequence of float32[*], which linalg has no form for}}
func.func @refusals(%items: !torch.list<vtensor<*,f32>>, %x: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> {
  %none = torch.constant.none
  // expected-error @below {{node 'noise' (torch.aten.rand_like): draws random numbers}}
  %y = torch.aten.rand_like %x, %none, %none, %none, %none, %none : !torch.vtensor<[2],f32>, !torch.none, !torch.none, !torch.none, !torch.none, !torch.none -> !torch.vtensor<[2],f32> loc("noise")
  return %y : !torch.vtensor<[2],f32>
}
