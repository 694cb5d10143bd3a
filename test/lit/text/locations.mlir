// RUN: xdsl-onnx-opt %s --mlir-print-debuginfo | FileCheck %s

#early = loc("early")
// CHECK: %arg0: tensor<2xf32> loc("x")
func.func @main(%arg0: tensor<2xf32> loc(#x)) {
  // CHECK-NEXT: loc("{{.*}}locations.mlir":7:8)
  %0 = "onnx.Relu"(%arg0) : (tensor<2xf32>) -> tensor<2xf32>
  // CHECK-NEXT: loc("early")
  %1 = "onnx.Relu"(%0) : (tensor<2xf32>) -> tensor<2xf32> loc(#early)
  // CHECK-NEXT: loc("größe"("model.py":3:4))
  %2 = "onnx.Relu"(%1) : (tensor<2xf32>) -> tensor<2xf32> loc(#loc1)
  // CHECK-NEXT: loc(fused<"cse">["early", callsite("x" at "model.py":3:4)])
  %3 = "onnx.Relu"(%2) : (tensor<2xf32>) -> tensor<2xf32> loc(#loc2)
  return
}
#x = loc("x")
#loc = loc("model.py":3:4 to :9)
#loc1 = loc("gr\C3\B6\C3\9Fe"(#loc))
#loc2 = loc(fused<"cse">[#early, callsite(#x at #loc)])
