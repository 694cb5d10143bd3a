// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// A constant of rank 0 becomes a number, on either side.
// CHECK-LABEL: @scalars
// CHECK-NOT: torch.vtensor.literal
// CHECK: torch.aten.mul.Scalar %x
// CHECK: torch.aten.rsub.Scalar
// CHECK: torch.aten.pow.Tensor_Scalar {{.*}}, %int2
// CHECK: torch.aten.clamp {{.*}}, %float3.402823e38
func.func @scalars(%x: tensor<?x3xf32>) -> tensor<*xf32> {
  %two = onnx.Constant dense<2.0> : tensor<f32>
  %a = "onnx.Mul"(%two, %x) : (tensor<f32>, tensor<?x3xf32>) -> tensor<*xf32>
  %b = "onnx.Sub"(%two, %a) : (tensor<f32>, tensor<*xf32>) -> tensor<*xf32>
  %c = "onnx.Pow"(%b, %two) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
  %y = "onnx.Clip"(%c, %two) : (tensor<*xf32>, tensor<f32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// Integers are divided toward zero.
// CHECK-LABEL: @integer_division
// CHECK: torch.constant.str "trunc"
// CHECK: torch.aten.div.Scalar_mode %x, %int3{{.*}} -> !torch.vtensor<[4],si32>
func.func @integer_division(%x: tensor<4xi32>) -> tensor<*xi32> {
  %three = onnx.Constant dense<3> : tensor<i32>
  %y = "onnx.Div"(%x, %three) : (tensor<4xi32>, tensor<i32>) -> tensor<*xi32>
  return %y : tensor<*xi32>
}

// -----

// Arithmetic on a shape stays on sizes.
// CHECK-LABEL: @sizes
// CHECK-NOT: Tensor
// CHECK: torch.aten.mul.int
// CHECK-NOT: Tensor
// CHECK: torch.aten.reshape{{.*}} -> !torch.vtensor<[?,3],f32>
func.func @sizes(%x: tensor<?x6xf32>) -> tensor<*xf32> {
  %by = onnx.Constant dense<[1, 2]> : tensor<2xi64>
  %times = onnx.Constant dense<[2, 1]> : tensor<2xi64>
  %s = "onnx.Shape"(%x) : (tensor<?x6xf32>) -> tensor<*xi64>
  %d = "onnx.Div"(%s, %by) : (tensor<*xi64>, tensor<2xi64>) -> tensor<*xi64>
  %m = "onnx.Mul"(%d, %times) : (tensor<*xi64>, tensor<2xi64>) -> tensor<*xi64>
  %y = "onnx.Reshape"(%x, %m) : (tensor<?x6xf32>, tensor<*xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
