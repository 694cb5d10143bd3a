// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// A whole factor is one op, also where the sizes are unknown.
// CHECK-LABEL: func.func @nearest
// CHECK: torch.aten.upsample_nearest2d
// CHECK-NEXT: return
func.func @nearest(%x: tensor<1x3x?x?xf32>) -> tensor<1x3x?x?xf32> {
  %roi = "onnx.NoValue"() : () -> none
  %scales = onnx.Constant dense<[1.0, 1.0, 4.0, 4.0]> : tensor<4xf32>
  %y = "onnx.Resize"(%x, %roi, %scales) {coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"}
    : (tensor<1x3x?x?xf32>, none, tensor<4xf32>) -> tensor<1x3x?x?xf32>
  return %y : tensor<1x3x?x?xf32>
}

// Each axis is blended in turn.
// CHECK-LABEL: func.func @linear
// CHECK: torch.aten.sum.dim_IntList {{.*}} -> !torch.vtensor<[1,3,5,4],f32>
// CHECK: torch.aten.sum.dim_IntList {{.*}} -> !torch.vtensor<[1,3,5,7],f32>
// CHECK-NEXT: return
func.func @linear(%x: tensor<1x3x4x4xf32>) -> tensor<1x3x5x7xf32> {
  %none = "onnx.NoValue"() : () -> none
  %sizes = onnx.Constant dense<[1, 3, 5, 7]> : tensor<4xi64>
  %y = "onnx.Resize"(%x, %none, %none, %sizes) {mode = "linear"}
    : (tensor<1x3x4x4xf32>, none, none, tensor<4xi64>) -> tensor<1x3x5x7xf32>
  return %y : tensor<1x3x5x7xf32>
}

// Other roundings read a table of indices, in which -1 has become 0.
// CHECK-LABEL: func.func @half_pixel_floor
// CHECK: dense<[0, 0, 0, 1, 1, 2]>
// CHECK: torch.aten.index_select
// CHECK-NEXT: return
func.func @half_pixel_floor(%x: tensor<3xf32>) -> tensor<6xf32> {
  %roi = "onnx.NoValue"() : () -> none
  %scales = onnx.Constant dense<2.0> : tensor<1xf32>
  %y = "onnx.Resize"(%x, %roi, %scales) {nearest_mode = "floor"}
    : (tensor<3xf32>, none, tensor<1xf32>) -> tensor<6xf32>
  return %y : tensor<6xf32>
}

// Four taps for each of six elements.
// CHECK-LABEL: func.func @cubic
// CHECK: torch.aten.index_select {{.*}} -> !torch.vtensor<[24],f32>
// CHECK: torch.aten.mul.Tensor {{.*}} -> !torch.vtensor<[4,6],f32>
// CHECK: torch.aten.sum.dim_IntList
func.func @cubic(%x: tensor<3xf32>) -> tensor<6xf32> {
  %roi = "onnx.NoValue"() : () -> none
  %scales = onnx.Constant dense<2.0> : tensor<1xf32>
  %y = "onnx.Resize"(%x, %roi, %scales) {mode = "cubic"}
    : (tensor<3xf32>, none, tensor<1xf32>) -> tensor<6xf32>
  return %y : tensor<6xf32>
}
