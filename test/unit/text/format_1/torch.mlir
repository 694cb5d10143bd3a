module {
  util.global private @w = #stream.parameter.named<"model"::"w"> : tensor<2x1x3xf32>
  util.global private @constant = #stream.parameter.named<"model"::"constant"> : tensor<2x1xf32>
  util.global private @shift = #stream.parameter.named<"model"::"shift"> : tensor<4xf32>
  func.func @main(%x: !torch.vtensor<[?,1,4],f32> {onnx.dim_params = "0:N", onnx.name = "x"}, %flag: !torch.vtensor<[],i1> {onnx.name = "flag"}) -> (!torch.vtensor<[?,2,4],f32> {onnx.dim_params = "0:N", onnx.name = "y"}) {
    %int1 = torch.constant.int 1
    %0 = torch.prim.ListConstruct %int1, %int1 : (!torch.int, !torch.int) -> !torch.list<int>
    %str = torch.constant.str "reflect"
    %none = torch.constant.none
    %1 = torch.aten.pad %x, %0, %str, %none : !torch.vtensor<[?,1,4],f32>, !torch.list<int>, !torch.str, !torch.none -> !torch.vtensor<[?,1,6],f32>
    %2 = util.global.load @w : tensor<2x1x3xf32>
    %3 = torch_c.from_builtin_tensor %2 : tensor<2x1x3xf32> -> !torch.vtensor<[2,1,3],f32>
    %4 = torch.prim.ListConstruct %int1 : (!torch.int) -> !torch.list<int>
    %int0 = torch.constant.int 0
    %5 = torch.prim.ListConstruct %int0 : (!torch.int) -> !torch.list<int>
    %false = torch.constant.bool false
    %6 = torch.aten.convolution %1, %3, %none, %4, %5, %4, %false, %5, %int1 : !torch.vtensor<[?,1,6],f32>, !torch.vtensor<[2,1,3],f32>, !torch.none, !torch.list<int>, !torch.list<int>, !torch.list<int>, !torch.bool, !torch.list<int>, !torch.int -> !torch.vtensor<[?,2,4],f32>
    %7 = torch.aten.Bool.Tensor %flag : !torch.vtensor<[],i1> -> !torch.bool
    %8 = util.global.load @constant : tensor<2x1xf32>
    %9 = torch_c.from_builtin_tensor %8 : tensor<2x1xf32> -> !torch.vtensor<[2,1],f32>
    %10 = util.global.load @shift : tensor<4xf32>
    %11 = torch_c.from_builtin_tensor %10 : tensor<4xf32> -> !torch.vtensor<[4],f32>
    %12 = torch.prim.If %7 -> (!torch.vtensor<[?,2,4],f32>) {
      %13 = torch.aten.add.Tensor %6, %9, %int1 : !torch.vtensor<[?,2,4],f32>, !torch.vtensor<[2,1],f32>, !torch.int -> !torch.vtensor<[?,2,4],f32>
      torch.prim.If.yield %13 : !torch.vtensor<[?,2,4],f32>
    } else {
      %14 = torch.aten.mul.Tensor %6, %11 : !torch.vtensor<[?,2,4],f32>, !torch.vtensor<[4],f32> -> !torch.vtensor<[?,2,4],f32>
      torch.prim.If.yield %14 : !torch.vtensor<[?,2,4],f32>
    }
    %true = torch.constant.bool true
    %int2 = torch.constant.int 2
    %15 = torch.prim.Loop %int2, %true, init(%12) {
    ^bb0(%arg0: !torch.int, %arg1: !torch.vtensor<[?,2,4],f32>):
      %16 = torch.aten.add.Tensor %arg1, %6, %int1 : !torch.vtensor<[?,2,4],f32>, !torch.vtensor<[?,2,4],f32>, !torch.int -> !torch.vtensor<[?,2,4],f32>
      torch.prim.Loop.condition %true, iter(%16 : !torch.vtensor<[?,2,4],f32>)
    } : (!torch.int, !torch.bool, !torch.vtensor<[?,2,4],f32>) -> !torch.vtensor<[?,2,4],f32>
    return %15 : !torch.vtensor<[?,2,4],f32>
  }
}
