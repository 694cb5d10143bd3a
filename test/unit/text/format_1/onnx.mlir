module {
  util.global private @w = #stream.parameter.named<"model"::"w"> : tensor<2x1x3xf32>
  util.global private @shift = #stream.parameter.named<"model"::"shift"> : tensor<4xf64>
  func.func @main(%x: tensor<?x1x4xf32> {onnx.dim_params = "0:N", onnx.name = "x"}, %flag: tensor<i1> {onnx.name = "flag"}) -> (tensor<?x2x4xf32> {onnx.dim_params = "0:N", onnx.name = "y"}) attributes {onnx.opset = 21 : i64} {
    %0 = util.global.load @w : tensor<2x1x3xf32>
    %1 = onnx.Constant dense<[0, 0, 1, 0, 0, 1]> : tensor<6xi64>
    %2 = onnx.Constant dense<[[200], [3]]> : tensor<2x1xui8>
    %3 = util.global.load @shift : tensor<4xf64>
    %4 = onnx.Constant dense<2> : tensor<i64>
    %5 = "onnx.Pad"(%x, %1) {mode = "reflect"} : (tensor<?x1x4xf32>, tensor<6xi64>) -> tensor<?x1x6xf32>
    %6 = "onnx.Conv"(%5, %0) : (tensor<?x1x6xf32>, tensor<2x1x3xf32>) -> tensor<?x2x4xf32>
    %7 = "onnx.Cast"(%2) {to = f32} : (tensor<2x1xui8>) -> tensor<2x1xf32>
    %8 = "onnx.Cast"(%3) {to = f32} : (tensor<4xf64>) -> tensor<4xf32>
    %9 = "onnx.If"(%flag) ({
      %10 = "onnx.Add"(%6, %7) : (tensor<?x2x4xf32>, tensor<2x1xf32>) -> tensor<?x2x4xf32>
      onnx.Yield %10 : tensor<?x2x4xf32>
    }, {
      %11 = "onnx.Mul"(%6, %8) : (tensor<?x2x4xf32>, tensor<4xf32>) -> tensor<?x2x4xf32>
      onnx.Yield %11 : tensor<?x2x4xf32>
    }) : (tensor<i1>) -> tensor<?x2x4xf32>
    %12 = "onnx.NoValue"() : () -> none
    %13 = "onnx.Loop"(%4, %12, %9) ({
    ^bb0(%arg0: tensor<i64>, %arg1: tensor<i1>, %arg2: tensor<?x2x4xf32>):
      %14 = "onnx.Add"(%arg2, %6) : (tensor<?x2x4xf32>, tensor<?x2x4xf32>) -> tensor<?x2x4xf32>
      onnx.Yield %arg1, %14 : tensor<i1>, tensor<?x2x4xf32>
    }) : (tensor<i64>, none, tensor<?x2x4xf32>) -> tensor<?x2x4xf32>
    return %13 : tensor<?x2x4xf32>
  }
}
