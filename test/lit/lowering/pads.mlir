// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s
// RUN: xdsl-onnx-opt %s -p 'onnx-to-torch{plain=true}' | FileCheck %s --check-prefix=PLAIN
// RUN: xdsl-onnx-run %s --input iota | FileCheck %s --check-prefix=VALUES

// CHECK-LABEL: @modes
// CHECK: torch.constant.str "constant"
// CHECK-COUNT-3: torch.aten.index_select
// PLAIN: torch.constant.str "reflect"
// PLAIN: torch.constant.str "replicate"
// PLAIN: torch.constant.str "circular"
// VALUES: 0 0 1 2 3 0
// VALUES: 3 2 1 2 3 2
// VALUES: 1 1 1 2 3 3
// VALUES: 2 3 1 2 3 1
func.func @modes(%x: tensor<1x3xf32>) -> (tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>) {
  %pads = onnx.Constant dense<[0, 2, 0, 1]> : tensor<4xi64>
  %0 = "onnx.Pad"(%x, %pads) : (tensor<1x3xf32>, tensor<4xi64>) -> tensor<*xf32>
  %1 = "onnx.Pad"(%x, %pads) {mode = "reflect"} : (tensor<1x3xf32>, tensor<4xi64>) -> tensor<*xf32>
  %2 = "onnx.Pad"(%x, %pads) {mode = "edge"} : (tensor<1x3xf32>, tensor<4xi64>) -> tensor<*xf32>
  %3 = "onnx.Pad"(%x, %pads) {mode = "wrap"} : (tensor<1x3xf32>, tensor<4xi64>) -> tensor<*xf32>
  return %0, %1, %2, %3 : tensor<*xf32>, tensor<*xf32>, tensor<*xf32>, tensor<*xf32>
}

// A negative pad is a slice. Torch does not reflect a first axis of four, so that is a gather.
// CHECK-LABEL: @negative_on_first_axis
// CHECK: torch.aten.slice.Tensor
// CHECK: torch.vtensor.literal(dense<[0, 1, 0]>
// CHECK: torch.aten.index_select
func.func @negative_on_first_axis(%x: tensor<3x1x2x2xf32>) -> tensor<*xf32> {
  %pads = onnx.Constant dense<[-1, 1]> : tensor<2xi64>
  %none = "onnx.NoValue"() : () -> none
  %axes = onnx.Constant dense<[0]> : tensor<1xi64>
  %y = "onnx.Pad"(%x, %pads, %none, %axes) {mode = "reflect"} : (tensor<3x1x2x2xf32>, tensor<2xi64>, none, tensor<1xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @run_time_pads
// CHECK: torch.aten.item
// CHECK: torch.aten.pad {{.*}} -> !torch.vtensor<[?],f32>
func.func @run_time_pads(%x: tensor<3xf32>, %pads: tensor<2xi64>) -> tensor<*xf32> {
  %y = "onnx.Pad"(%x, %pads) : (tensor<3xf32>, tensor<2xi64>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
