// RUN: xdsl-onnx-opt %s --onnx-to-torch | FileCheck %s

// CHECK-LABEL: func.func @col2im
// CHECK: dense<{{.*}}[0, 1, 1, 2]
// CHECK: torch.aten.scatter_reduce.two
func.func @col2im(%x: tensor<1x2x2xf32>) -> tensor<1x1x1x3xf32> {
  %image = onnx.Constant dense<[1, 3]> : tensor<2xi64>
  %block = onnx.Constant dense<[1, 2]> : tensor<2xi64>
  %y = "onnx.Col2Im"(%x, %image, %block)
    : (tensor<1x2x2xf32>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x1x3xf32>
  return %y : tensor<1x1x1x3xf32>
}
