// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s
// RUN: xdsl-onnx-opt %s --onnx-to-torch='plain=true' | FileCheck %s --check-prefix=PLAIN

// torch-mlir's grid_sampler reads outside the image, so the four taps are read by index.
// CHECK-LABEL: func.func @zeros
// CHECK-NOT: grid_sampler
// PLAIN: torch.aten.grid_sampler
// PLAIN-NEXT: return
func.func @zeros(%x: tensor<1x2x3x3xf32>, %grid: tensor<1x4x4x2xf32>) -> tensor<1x2x4x4xf32> {
  %y = "onnx.GridSample"(%x, %grid)
    : (tensor<1x2x3x3xf32>, tensor<1x4x4x2xf32>) -> tensor<1x2x4x4xf32>
  return %y : tensor<1x2x4x4xf32>
}

// CHECK-LABEL: func.func @border
// CHECK-NOT: grid_sampler
// CHECK: torch.aten.index.Tensor {{.*}} -> !torch.vtensor<[1,2,2,16,2],f32>
func.func @border(%x: tensor<1x2x3x3xf32>, %grid: tensor<1x4x4x2xf32>) -> tensor<1x2x4x4xf32> {
  %y = "onnx.GridSample"(%x, %grid) {padding_mode = "border"}
    : (tensor<1x2x3x3xf32>, tensor<1x4x4x2xf32>) -> tensor<1x2x4x4xf32>
  return %y : tensor<1x2x4x4xf32>
}
