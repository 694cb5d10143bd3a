// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s
// RUN: xdsl-onnx-run %s --input iota --input '[[[1, 10]]]' | FileCheck %s --check-prefix=VALUES

// SAME_LOWER puts the odd cell in front, so the first window starts on it.
// CHECK-LABEL: @same_lower
// CHECK: %[[PADS:.+]] = torch.prim.ListConstruct %int1, %int0
// CHECK: torch.aten.pad %x, %[[PADS]]
// VALUES: 10 21 32 43
func.func @same_lower(%x: tensor<1x1x4xf32>, %w: tensor<1x1x2xf32>) -> tensor<*xf32> {
  %y = "onnx.Conv"(%x, %w) {auto_pad = "SAME_LOWER"} : (tensor<1x1x4xf32>, tensor<1x1x2xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// With a stride of one, SAME does not depend on the size. It follows the dilated kernel.
// CHECK-LABEL: @same_dilated_grouped
// CHECK-NOT: torch.aten.size
// CHECK: %[[PADS:.+]] = torch.prim.ListConstruct %int2, %int1
// CHECK-NOT: torch.aten.pad
// CHECK: torch.aten.convolution %x, %w, %none, %{{.+}}, %[[PADS]], {{.*}}, %int2 :
func.func @same_dilated_grouped(%x: tensor<1x2x?x?xf32>, %w: tensor<2x1x3x3xf32>) -> tensor<*xf32> {
  %y = "onnx.Conv"(%x, %w) {auto_pad = "SAME_UPPER", dilations = [2, 1], group = 2 : si64} : (tensor<1x2x?x?xf32>, tensor<2x1x3x3xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// Only the axis of unknown size is worked out at run time.
// CHECK-LABEL: @same_strided
// CHECK: torch.aten.size.int %x, %int3
// CHECK-NOT: torch.aten.size
// CHECK: %[[PADS:.+]] = torch.prim.ListConstruct %{{[0-9]+}}, %{{[0-9]+}}, %int0, %int1
// CHECK: torch.aten.pad %x, %[[PADS]]
// CHECK: torch.aten.convolution {{.*}} -> !torch.vtensor<[1,1,2,?],f32>
func.func @same_strided(%x: tensor<1x1x4x?xf32>, %w: tensor<1x1x3x3xf32>) -> tensor<*xf32> {
  %y = "onnx.Conv"(%x, %w) {auto_pad = "SAME_UPPER", strides = [2, 2]} : (tensor<1x1x4x?xf32>, tensor<1x1x3x3xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// A larger crop in front is torch's padding with an output_padding.
// CHECK-LABEL: @transposed_same_lower
// CHECK: %[[Y:.+]] = torch.aten.convolution {{.*}} -> !torch.vtensor<[1,1,6],f32>
// CHECK-NEXT: return %[[Y]]
func.func @transposed_same_lower(%x: tensor<1x1x3xf32>, %w: tensor<1x1x3xf32>) -> tensor<*xf32> {
  %y = "onnx.ConvTranspose"(%x, %w) {auto_pad = "SAME_LOWER", strides = [2]} : (tensor<1x1x3xf32>, tensor<1x1x3xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// A larger crop at the end is a slice.
// CHECK-LABEL: @transposed_asymmetric
// CHECK: torch.aten.convolution
// CHECK: torch.aten.slice.Tensor {{.*}} -> !torch.vtensor<[1,1,5],f32>
func.func @transposed_asymmetric(%x: tensor<1x1x3xf32>, %w: tensor<1x1x3xf32>) -> tensor<*xf32> {
  %y = "onnx.ConvTranspose"(%x, %w) {pads = [0, 2], strides = [2]} : (tensor<1x1x3xf32>, tensor<1x1x3xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// What output_shape adds gets the bias too.
// CHECK-LABEL: @transposed_extended
// CHECK: torch.aten.convolution %x, %w, %none
// CHECK: torch.aten.pad
// CHECK: torch.aten.add.Tensor {{.*}} -> !torch.vtensor<[1,1,8],f32>
func.func @transposed_extended(%x: tensor<1x1x3xf32>, %w: tensor<1x1x3xf32>, %b: tensor<1xf32>) -> tensor<*xf32> {
  %y = "onnx.ConvTranspose"(%x, %w, %b) {output_shape = [8]} : (tensor<1x1x3xf32>, tensor<1x1x3xf32>, tensor<1xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
