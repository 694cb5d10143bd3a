// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// With parameters of the shapes that PyTorch takes.
// CHECK-LABEL: @one_op_each
// CHECK: torch.aten.instance_norm %x, %w, %w
// CHECK: torch.aten.layer_norm
// CHECK: torch.aten.rms_norm
// CHECK-NEXT: return
func.func @one_op_each(%x: tensor<1x2x2xf32>, %w: tensor<2xf32>) -> tensor<*xf32> {
  %a = "onnx.InstanceNormalization"(%x, %w, %w) : (tensor<1x2x2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<*xf32>
  %b = "onnx.LayerNormalization"(%a, %w, %w) : (tensor<*xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<*xf32>
  %y = "onnx.RMSNormalization"(%b, %w) : (tensor<*xf32>, tensor<2xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// The scale tells a size that the input leaves open.
// CHECK-LABEL: @width_from_scale
// CHECK: torch.aten.layer_norm {{.*}}, %w, %none{{.*}} -> !torch.vtensor<[?,4],f32>
// CHECK-NEXT: return
func.func @width_from_scale(%x: tensor<?x?xf32>, %w: tensor<4xf32>) -> tensor<*xf32> {
  %y = "onnx.LayerNormalization"(%x, %w) : (tensor<?x?xf32>, tensor<4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// PyTorch would round the mean of halves before it subtracts it.
// CHECK-LABEL: @halves
// CHECK: torch.aten.instance_norm {{.*}} -> !torch.vtensor<[1,2,2],f32>
func.func @halves(%x: tensor<1x2x2xf16>, %w: tensor<2xf16>) -> tensor<*xf16> {
  %y = "onnx.InstanceNormalization"(%x, %w, %w) : (tensor<1x2x2xf16>, tensor<2xf16>, tensor<2xf16>) -> tensor<*xf16>
  return %y : tensor<*xf16>
}
