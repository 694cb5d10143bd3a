// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// Each block is a row.
// CHECK-LABEL: func.func @q8_0
// CHECK: torch.aten.reshape {{.*}} -> !torch.vtensor<[2,34],ui8>
// CHECK: torch.aten.mul.Tensor {{.*}} -> !torch.vtensor<[2,32],f32>
func.func @q8_0(%x: tensor<68xui8>) -> tensor<64xf32> {
  %y = "onnx.DequantizePacked"(%x) {format = "gguf:q8_0", shape = [64]}
    : (tensor<68xui8>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}
