// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// CHECK-LABEL: func.func @short
// CHECK: torch.aten.matmul
// CHECK-NOT: fft
func.func @short(%x: tensor<2x8x1xf32>) -> tensor<2x5x2xf32> {
  %y = "onnx.DFT"(%x) {onesided = 1 : si64}
    : (tensor<2x8x1xf32>) -> tensor<2x5x2xf32>
  return %y : tensor<2x5x2xf32>
}

// CHECK-LABEL: func.func @prime
// CHECK: torch.aten.fft_fft
func.func @prime(%x: tensor<2x1031x1xf32>) -> tensor<2x516x2xf32> {
  %y = "onnx.DFT"(%x) {onesided = 1 : si64}
    : (tensor<2x1031x1xf32>) -> tensor<2x516x2xf32>
  return %y : tensor<2x516x2xf32>
}

// CHECK-LABEL: func.func @long
// CHECK: torch.aten.matmul {{.*}} -> !torch.vtensor<[2,64,64],f32>
// CHECK: torch.aten.matmul {{.*}} -> !torch.vtensor<[2,32,128],f32>
func.func @long(%x: tensor<2x2048x1xf32>) -> tensor<2x1025x2xf32> {
  %y = "onnx.DFT"(%x) {onesided = 1 : si64}
    : (tensor<2x2048x1xf32>) -> tensor<2x1025x2xf32>
  return %y : tensor<2x1025x2xf32>
}

// CHECK-LABEL: func.func @window
// CHECK-NEXT: torch.vtensor.literal
// CHECK-NEXT: return
func.func @window() -> tensor<4xf32> {
  %size = onnx.Constant dense<4> : tensor<i64>
  %y = "onnx.HannWindow"(%size)
    : (tensor<i64>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
