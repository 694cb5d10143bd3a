// RUN: xdsl-onnx-opt %s --onnx-to-linalg | FileCheck %s

// CHECK-LABEL: @arithmetic
// CHECK: affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, 0)>
// CHECK: arith.subf
func.func @arithmetic(%x: tensor<2x3xf32>, %y: tensor<2x1xf32>) -> tensor<*xf32> {
  %z = "onnx.Sub"(%x, %y) : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<*xf32>
  return %z : tensor<*xf32>
}

// Sizes of one name get the plain map.
// CHECK-LABEL: @named_sizes
// CHECK-NOT: tensor.extract
// CHECK: ins(%x, %y : tensor<?xf32>, tensor<?xf32>)
func.func @named_sizes(%x: tensor<?xf32> {onnx.dim_params = "0:n"}, %y: tensor<?xf32> {onnx.dim_params = "0:n"}) -> tensor<*xf32> {
  %z = "onnx.Add"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<*xf32>
  return %z : tensor<*xf32>
}

// Either of two other sizes may be 1.
// CHECK-LABEL: @broadcast
// CHECK: tensor.extract %x
// CHECK: tensor.extract %y
func.func @broadcast(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<*xf32> {
  %z = "onnx.Add"(%x, %y) : (tensor<?xf32>, tensor<?xf32>) -> tensor<*xf32>
  return %z : tensor<*xf32>
}

// The signature keeps the sign, and the op obeys it.
// CHECK-LABEL: @logic(%x: tensor<8xui8>, %y: tensor<8xui8>)
// CHECK: tensor.bitcast %x : tensor<8xui8> to tensor<8xi8>
// CHECK: arith.cmpi ult
func.func @logic(%x: tensor<8xui8>, %y: tensor<8xui8>) -> tensor<*xi1> {
  %z = "onnx.Less"(%x, %y) : (tensor<8xui8>, tensor<8xui8>) -> tensor<*xi1>
  return %z : tensor<*xi1>
}

// CHECK-LABEL: @activations
// CHECK: arith.extf %{{.+}} : f16 to f32
// CHECK: math.exp
// CHECK: arith.truncf %{{.+}} : f32 to f16
func.func @activations(%x: tensor<4xf16>) -> tensor<*xf16> {
  %y = "onnx.Sigmoid"(%x) : (tensor<4xf16>) -> tensor<*xf16>
  return %y : tensor<*xf16>
}

// CHECK-LABEL: @casts
// CHECK: arith.uitofp %{{.+}} : i8 to f32
func.func @casts(%x: tensor<4xui8>) -> tensor<*xf32> {
  %y = "onnx.Cast"(%x) {to = f32} : (tensor<4xui8>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
