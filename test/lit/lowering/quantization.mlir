// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// CHECK-LABEL: func.func @quantize
// CHECK: torch.aten.div.Tensor
// CHECK-NEXT: torch.aten.round
// CHECK: torch.aten.clamp
// CHECK: torch.aten.to.dtype {{.*}} -> !torch.vtensor<[4],si8>
func.func @quantize(%x: tensor<4xf32>, %scale: tensor<f32>) -> tensor<4xi8> {
  %zero = onnx.Constant dense<0> : tensor<i8>
  %y = "onnx.QuantizeLinear"(%x, %scale, %zero)
    : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  return %y : tensor<4xi8>
}

// float32 holds any sum of 258 products of bytes, but not of 259.
// CHECK-LABEL: func.func @short_sum
// CHECK: torch.aten.matmul {{.*}} -> !torch.vtensor<[1,1],f32>
func.func @short_sum(%a: tensor<1x258xui8>, %b: tensor<258x1xui8>) -> tensor<1x1xi32> {
  %y = "onnx.MatMulInteger"(%a, %b)
    : (tensor<1x258xui8>, tensor<258x1xui8>) -> tensor<1x1xi32>
  return %y : tensor<1x1xi32>
}

// CHECK-LABEL: func.func @long_sum
// CHECK: torch.aten.matmul {{.*}}[129,1],f32> -> !torch.vtensor<[1,1],f32>
// CHECK: torch.aten.matmul {{.*}}[130,1],f32> -> !torch.vtensor<[1,1],f32>
// CHECK: torch.aten.add.Tensor {{.*}} -> !torch.vtensor<[1,1],si32>
func.func @long_sum(%a: tensor<1x259xui8>, %b: tensor<259x1xui8>) -> tensor<1x1xi32> {
  %y = "onnx.MatMulInteger"(%a, %b)
    : (tensor<1x259xui8>, tensor<259x1xui8>) -> tensor<1x1xi32>
  return %y : tensor<1x1xi32>
}

// The zero point is taken off before the padding is added.
// CHECK-LABEL: func.func @conv
// CHECK: torch.aten.sub.Tensor
// CHECK: torch.aten.convolution
func.func @conv(%x: tensor<1x1x3xui8>, %w: tensor<1x1x2xi8>, %zero: tensor<ui8>) -> tensor<1x1x4xi32> {
  %y = "onnx.ConvInteger"(%x, %w, %zero) {pads = [1, 1]}
    : (tensor<1x1x3xui8>, tensor<1x1x2xi8>, tensor<ui8>) -> tensor<1x1x4xi32>
  return %y : tensor<1x1x4xi32>
}
