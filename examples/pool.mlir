func.func @pool(%x: tensor<1x1x4x4xf32>) -> tensor<1x1x2x2xf32> {
  %y = "onnx.MaxPool"(%x) {kernel_shape = [3, 3], pads = [0, 0, 1, 1], strides = [2, 2]}
     : (tensor<1x1x4x4xf32>) -> tensor<1x1x2x2xf32>
  return %y : tensor<1x1x2x2xf32>
}
