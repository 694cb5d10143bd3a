// RUN: xdsl-onnx-opt %s -allow-unregistered-dialect | FileCheck %s

// CHECK: %0 = "other.op"() <{a = #other.attr<1, "x">}> ({
// CHECK-NEXT: "other.end"() : () -> ()
// CHECK-NEXT: }) {b = dense<"0x000080FF"> : tensor<f32>} : () -> !other.type<3>
%0 = "other.op"() <{a = #other.attr<1, "x">}> ({
  "other.end"() : () -> ()
}) {b = dense<0xFF800000> : tensor<f32>} : () -> !other.type<3>
