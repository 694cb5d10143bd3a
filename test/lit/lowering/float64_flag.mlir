// RUN: xdsl-onnx-opt %s --onnx-to-torch -o %t 2>&1 | filecheck %s
// RUN: xdsl-onnx-opt %s --onnx-to-linalg -o %t 2>&1 | filecheck %s
// RUN: xdsl-onnx-opt %s --onnx-to-linalg=plain=true 2>&1 | filecheck %s --check-prefix PLAIN

// CHECK: warning: this text has float64 tensors, so iree-compile needs --iree-input-demote-f64-to-f32=false
// PLAIN-NOT: warning
// PLAIN: math.sqrt
func.func @root(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = "onnx.Sqrt"(%x) : (tensor<2xf64>) -> tensor<2xf64>
  return %y : tensor<2xf64>
}
