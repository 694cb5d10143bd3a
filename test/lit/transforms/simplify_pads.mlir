// RUN: xdsl-onnx-opt %s --torch-simplify-pads | FileCheck %s

!t4 = !torch.vtensor<[1,1,4],f32>
!t6 = !torch.vtensor<[1,1,6],f32>
!t8 = !torch.vtensor<[1,1,8],f32>
!ints = !torch.list<int>

// The older ops become aten.pad. Two replications merge; two reflections do not.
// CHECK-LABEL: @neighbours
// CHECK: torch.aten.pad %x, {{.*}} -> !torch.vtensor<[1,1,8],f32>
// CHECK: %[[ONCE:.+]] = torch.aten.pad %x, {{.*}} -> !torch.vtensor<[1,1,6],f32>
// CHECK: torch.aten.pad %[[ONCE]],
func.func @neighbours(%x: !t4) -> (!t8, !t8) {
  %one = torch.constant.int 1
  %ones = torch.prim.ListConstruct %one, %one : (!torch.int, !torch.int) -> !ints
  %0 = torch.aten.replication_pad1d %x, %ones : !t4, !ints -> !t6
  %1 = torch.aten.replication_pad1d %0, %ones : !t6, !ints -> !t8
  %2 = torch.aten.reflection_pad1d %x, %ones : !t4, !ints -> !t6
  %3 = torch.aten.reflection_pad1d %2, %ones : !t6, !ints -> !t8
  return %1, %3 : !t8, !t8
}

// A pad and the crop that undoes it merge into an empty pad, which is dropped.
// CHECK-LABEL: @empty
// CHECK-NEXT: return %x
func.func @empty(%x: !t4) -> !t4 {
  %one = torch.constant.int 1
  %back = torch.constant.int -1
  %grow = torch.prim.ListConstruct %one, %one : (!torch.int, !torch.int) -> !ints
  %shrink = torch.prim.ListConstruct %back, %back : (!torch.int, !torch.int) -> !ints
  %0 = torch.aten.constant_pad_nd %x, %grow, %one : !t4, !ints, !torch.int -> !t6
  %1 = torch.aten.constant_pad_nd %0, %shrink, %one : !t6, !ints, !torch.int -> !t4
  return %1 : !t4
}

// Zeros fold into a convolution, and into an average that then counts them, but not into a maximum.
// CHECK-LABEL: @zeros
// CHECK: %[[PADDED:.+]] = torch.aten.pad %x
// CHECK: torch.aten.convolution %x
// CHECK: torch.aten.avg_pool1d %x, {{.*}}, %true :
// CHECK: torch.aten.max_pool1d %[[PADDED]]
func.func @zeros(%x: !t4, %w: !torch.vtensor<[1,1,3],f32>) -> (!t4, !t4, !t4) {
  %none = torch.constant.none
  %false = torch.constant.bool false
  %zero = torch.constant.int 0
  %one = torch.constant.int 1
  %three = torch.constant.int 3
  %both = torch.prim.ListConstruct %one, %one : (!torch.int, !torch.int) -> !ints
  %l0 = torch.prim.ListConstruct %zero : (!torch.int) -> !ints
  %l1 = torch.prim.ListConstruct %one : (!torch.int) -> !ints
  %l3 = torch.prim.ListConstruct %three : (!torch.int) -> !ints
  %p = torch.aten.constant_pad_nd %x, %both, %zero : !t4, !ints, !torch.int -> !t6
  %0 = torch.aten.convolution %p, %w, %none, %l1, %l0, %l1, %false, %l0, %one : !t6, !torch.vtensor<[1,1,3],f32>, !torch.none, !ints, !ints, !ints, !torch.bool, !ints, !torch.int -> !t4
  %1 = torch.aten.avg_pool1d %p, %l3, %l1, %l0, %false, %false : !t6, !ints, !ints, !ints, !torch.bool, !torch.bool -> !t4
  %2 = torch.aten.max_pool1d %p, %l3, %l1, %l0, %l1, %false : !t6, !ints, !ints, !ints, !ints, !torch.bool -> !t4
  return %0, %1, %2 : !t4, !t4, !t4
}
