// RUN: xdsl-onnx-opt %s --verify-diagnostics

func.func @main(%x: tensor<?x4xf32>, %w: tensor<5x3xf32>) -> tensor<?x3xf32> {
  // expected-error @below {{weights that match it}}
  %0 = acme.matmul %x, %w : tensor<?x4xf32>, tensor<5x3xf32> -> tensor<?x3xf32>
  return %0 : tensor<?x3xf32>
}
