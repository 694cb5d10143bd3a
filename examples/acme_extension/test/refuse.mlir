// RUN: xdsl-onnx-opt %s --onnx-to-torch --verify-diagnostics

func.func @main(%x: tensor<3xi64>) -> tensor<3xi64> {
  // expected-error @below {{is defined for floats, not int64}}
  %0 = "onnx.Custom"(%x) {domain_name = "com.acme", function_name = "SquaredRelu"} : (tensor<3xi64>) -> tensor<3xi64>
  return %0 : tensor<3xi64>
}
