// RUN: xdsl-onnx-opt %s --split-input-file --onnx-to-torch | FileCheck %s

// Pads that torch can take stay on the pool.
// CHECK-LABEL: @symmetric
// CHECK-NOT: torch.aten.pad
// CHECK: %[[PADS:.+]] = torch.prim.ListConstruct %int1, %int0
// CHECK: torch.aten.max_pool2d %x, %{{.+}}, %{{.+}}, %[[PADS]], %{{.+}}, %true {{.*}} -> !torch.vtensor<[1,1,3,2],f32>
func.func @symmetric(%x: tensor<1x1x4x4xf32>) -> tensor<*xf32> {
  %y = "onnx.MaxPool"(%x) {kernel_shape = [3, 3], pads = [1, 0, 1, 0], strides = [2, 2], ceil_mode = 1 : si64} : (tensor<1x1x4x4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// Asymmetric pads are split off, last axis first, and filled with -inf.
// CHECK-LABEL: @asymmetric
// CHECK: %[[PADS:.+]] = torch.prim.ListConstruct %int0, %int2, %int0, %int1
// CHECK: %[[FILL:.+]] = torch.constant.float 0x{{fff|FFF}}0000000000000
// CHECK: %[[PADDED:.+]] = torch.aten.pad %x, %[[PADS]], %{{.+}}, %[[FILL]] {{.*}} -> !torch.vtensor<[1,1,5,6],f32>
// CHECK: torch.aten.max_pool2d %[[PADDED]]
func.func @asymmetric(%x: tensor<1x1x4x4xf32>) -> tensor<*xf32> {
  %y = "onnx.MaxPool"(%x) {kernel_shape = [3, 3], pads = [0, 0, 1, 2]} : (tensor<1x1x4x4xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// So are pads over half the kernel. Integers are filled with their least value.
// CHECK-LABEL: @wide_integer
// CHECK: torch.constant.float -1.280000e+02
// CHECK: torch.aten.pad
// CHECK: torch.aten.max_pool3d
func.func @wide_integer(%x: tensor<1x1x3x3x3xi8>) -> tensor<*xi8> {
  %y = "onnx.MaxPool"(%x) {kernel_shape = [1, 1, 3], pads = [0, 0, 2, 0, 0, 2]} : (tensor<1x1x3x3x3xi8>) -> tensor<*xi8>
  return %y : tensor<*xi8>
}

// -----

// Indices are moved back by the pad, and count through the channels.
// CHECK-LABEL: @indices
// CHECK: torch.aten.max_pool1d_with_indices
// CHECK: torch.aten.sub.Scalar {{.*}}, %int1
// CHECK: torch.vtensor.literal(dense<{{.*}}[0], [4]
// CHECK: torch.aten.add.Tensor
func.func @indices(%x: tensor<1x2x4xf32>) -> tensor<*xi64> {
  %y:2 = "onnx.MaxPool"(%x) {kernel_shape = [2], pads = [1, 0]} : (tensor<1x2x4xf32>) -> (tensor<*xf32>, tensor<*xi64>)
  return %y#1 : tensor<*xi64>
}

// -----

// After a split, each mean is divided by the share of its window that is no padding.
// CHECK-LABEL: @average
// CHECK: torch.aten.pad
// CHECK: %[[MEANS:.+]] = torch.aten.avg_pool1d
// CHECK: %[[SHARES:.+]] = torch.vtensor.literal(dense<[1.{{0[0e+]*}}, 1.{{0[0e+]*}}, {{0.5|5.0[0e-]*1}}]>
// CHECK: torch.aten.div.Tensor %[[MEANS]], %[[SHARES]]
func.func @average(%x: tensor<1x1x3xf32>) -> tensor<*xf32> {
  %y = "onnx.AveragePool"(%x) {kernel_shape = [2], auto_pad = "SAME_UPPER"} : (tensor<1x1x3xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// Torch's average has no dilation, but its convolution has.
// CHECK-LABEL: @dilated_average
// CHECK: torch.aten.convolution
func.func @dilated_average(%x: tensor<1x2x?xf32>) -> tensor<*xf32> {
  %y = "onnx.AveragePool"(%x) {kernel_shape = [2], dilations = [2]} : (tensor<1x2x?xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @lp_and_global
// CHECK: torch.aten.abs
// CHECK: torch.aten.pow.Tensor_Scalar %{{.+}}, %int3
// CHECK: torch.aten.avg_pool2d
// CHECK: torch.aten.mean.dim {{.*}} -> !torch.vtensor<[1,2,1,1],f32>
func.func @lp_and_global(%x: tensor<1x2x?x?xf32>) -> tensor<*xf32> {
  %0 = "onnx.LpPool"(%x) {kernel_shape = [2, 2], pads = [1, 1, 1, 1], p = 3 : si64} : (tensor<1x2x?x?xf32>) -> tensor<*xf32>
  %1 = "onnx.GlobalAveragePool"(%0) : (tensor<*xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}
