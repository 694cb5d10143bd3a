// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// One loop serves all classes.
// CHECK-LABEL: func.func @suppression
// CHECK: torch.prim.Loop %int2,
// CHECK: torch.prim.Loop.condition
// CHECK: torch.aten.cumsum
// CHECK: torch.aten.stack {{.*}} -> !torch.vtensor<[?,3],si64>
func.func @suppression(%boxes: tensor<1x5x4xf32>, %scores: tensor<1x3x5xf32>) -> tensor<?x3xi64> {
  %most = onnx.Constant dense<2> : tensor<1xi64>
  %y = "onnx.NonMaxSuppression"(%boxes, %scores, %most)
    : (tensor<1x5x4xf32>, tensor<1x3x5xf32>, tensor<1xi64>) -> tensor<?x3xi64>
  return %y : tensor<?x3xi64>
}

// One trip for each of the 2 by 2 samples of a bin, however many regions there are.
// CHECK-LABEL: func.func @roi_align
// CHECK: torch.prim.Loop %int4,
// CHECK: torch.aten.index_select
func.func @roi_align(%x: tensor<1x2x6x6xf32>, %boxes: tensor<?x4xf32>, %images: tensor<?xi64>) -> tensor<?x2x1x1xf32> {
  %y = "onnx.RoiAlign"(%x, %boxes, %images) {sampling_ratio = 2 : si64}
    : (tensor<1x2x6x6xf32>, tensor<?x4xf32>, tensor<?xi64>) -> tensor<?x2x1x1xf32>
  return %y : tensor<?x2x1x1xf32>
}
