// RUN: xdsl-onnx-opt %s --onnx-infer-shapes | FileCheck %s --check-prefix=SHAPES
// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// SHAPES: "onnx.MaxPoolSingleOut"{{.*}} -> tensor<?x2x2x2xf32>
// SHAPES: "onnx.SoftmaxV11"{{.*}} -> tensor<?x2x2x2xf32>
// SHAPES: "onnx.Cast"{{.*}} -> tensor<?x2x2x2xf64>

// CHECK: func.func @main_graph(%{{.*}}: !torch.vtensor<[?,1,4,4],f32> {onnx.dim_params = "0:batch", onnx.name = "x"})
// CHECK-SAME: -> (!torch.vtensor<[?,2,2,2],f64> {onnx.name = "y"})
// CHECK: torch.aten.conv
// CHECK: torch.aten.max_pool2d
// CHECK-NOT: onnx.EntryPoint
module attributes {llvm.data_layout = "e-m:e", llvm.target_triple = "x86_64-unknown-linux-gnu", "onnx-mlir.symbol-postfix" = "model"} {
  func.func @main_graph(%arg0: tensor<?x1x4x4xf32> {onnx.dim_params = "0:batch", onnx.name = "x"}) -> (tensor<*xf64> {onnx.name = "y"}) {
    %0 = onnx.Constant dense<[[[[1.0]]], [[[-2.0]]]]> : tensor<2x1x1x1xf32>
    %1 = "onnx.NoValue"() {value} : () -> none
    %2 = "onnx.Conv"(%arg0, %0, %1) <{auto_pad = "NOTSET", group = 1 : si64}> {onnx_node_name = "conv"} : (tensor<?x1x4x4xf32>, tensor<2x1x1x1xf32>, none) -> tensor<*xf32>
    %3 = "onnx.MaxPoolSingleOut"(%2) {auto_pad = "NOTSET", ceil_mode = 0 : si64, kernel_shape = [2, 2], storage_order = 0 : si64, strides = [2, 2]} : (tensor<*xf32>) -> tensor<*xf32>
    %4 = onnx.Constant {value_floats = [1.0 : f32, 2.0 : f32]} : tensor<2xf32>
    %5 = "onnx.BatchNormalizationInferenceMode"(%3, %4, %4, %4, %4) {epsilon = 9.99999974E-6 : f32, momentum = 0.899999976 : f32} : (tensor<*xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<*xf32>
    %6 = "onnx.SoftmaxV11"(%5) {axis = 1 : si64} : (tensor<*xf32>) -> tensor<*xf32>
    %7 = "onnx.Cast"(%6) {saturate = 1 : si64, to = f64} : (tensor<*xf32>) -> tensor<*xf64>
    onnx.Return %7 : tensor<*xf64>
  }
  "onnx.EntryPoint"() {func = @main_graph} : () -> ()
}
