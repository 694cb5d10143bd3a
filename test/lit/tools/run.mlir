// RUN: xdsl-onnx-run %s --input iota --input 'k=[0.5,nan]' | filecheck %s
// RUN: xdsl-onnx-opt %s --onnx-to-torch | xdsl-onnx-run - --input x=iota:1x2x2x3 --input '[0.5,nan]' | filecheck %s

func.func @main(%x: tensor<1x2x2x3xf32> {onnx.name = "x"}, %k: tensor<2xf32> {onnx.name = "k"})
    -> (tensor<1x2x2x2xf32> {onnx.name = "pooled"}, tensor<2xi1>) {
  %y = "onnx.MaxPool"(%x) {kernel_shape = [1, 2]} : (tensor<1x2x2x3xf32>) -> tensor<1x2x2x2xf32>
  %nan = "onnx.IsNaN"(%k) : (tensor<2xf32>) -> tensor<2xi1>
  return %y, %nan : tensor<1x2x2x2xf32>, tensor<2xi1>
}

// CHECK:      pooled: float32[1,2,2,2]
// CHECK-NEXT:   [0,0]
// CHECK-NEXT:   2 3
// CHECK-NEXT:   5 6
// CHECK-NEXT:   [0,1]
// CHECK-NEXT:    8  9
// CHECK-NEXT:   11 12
// CHECK-NEXT: output1: bool[2]
// CHECK-NEXT:   false true
