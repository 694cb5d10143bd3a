"builtin.module"() ({
  "func.func"() <{arg_attrs = [{onnx.dim_params = "0:N", onnx.name = "x"}, {onnx.name = "flag"}], function_type = (!torch.vtensor<[?,1,4],f32>, !torch.vtensor<[],i1>) -> !torch.vtensor<[?,2,4],f32>, res_attrs = [{onnx.dim_params = "0:N", onnx.name = "y"}], sym_name = "main"}> ({
  ^bb0(%x: !torch.vtensor<[?,1,4],f32>, %flag: !torch.vtensor<[],i1>):
    %int1 = "torch.constant.int"() {value = 1 : i64} : () -> !torch.int
    %0 = "torch.prim.ListConstruct"(%int1, %int1) : (!torch.int, !torch.int) -> !torch.list<int>
    %str = "torch.constant.str"() {value = "reflect"} : () -> !torch.str
    %none = "torch.constant.none"() : () -> !torch.none
    %1 = "torch.aten.pad"(%x, %0, %str, %none) : (!torch.vtensor<[?,1,4],f32>, !torch.list<int>, !torch.str, !torch.none) -> !torch.vtensor<[?,1,6],f32>
    %2 = "torch.vtensor.literal"() {value = dense<[[[1.000000e+00, -2.000000e+00, 3.000000e+00]], [[5.000000e-01, 2.000000e+00, -1.000000e+00]]]> : tensor<2x1x3xf32>} : () -> !torch.vtensor<[2,1,3],f32>
    %3 = "torch.prim.ListConstruct"(%int1) : (!torch.int) -> !torch.list<int>
    %int0 = "torch.constant.int"() {value = 0 : i64} : () -> !torch.int
    %4 = "torch.prim.ListConstruct"(%int0) : (!torch.int) -> !torch.list<int>
    %false = "torch.constant.bool"() {value = false} : () -> !torch.bool
    %5 = "torch.aten.convolution"(%1, %2, %none, %3, %4, %3, %false, %4, %int1) : (!torch.vtensor<[?,1,6],f32>, !torch.vtensor<[2,1,3],f32>, !torch.none, !torch.list<int>, !torch.list<int>, !torch.list<int>, !torch.bool, !torch.list<int>, !torch.int) -> !torch.vtensor<[?,2,4],f32>
    %6 = "torch.aten.Bool.Tensor"(%flag) : (!torch.vtensor<[],i1>) -> !torch.bool
    %7 = "torch.vtensor.literal"() {value = dense<[[2.000000e+02], [3.000000e+00]]> : tensor<2x1xf32>} : () -> !torch.vtensor<[2,1],f32>
    %8 = "torch.vtensor.literal"() {value = dense<[2.500000e-01, 5.000000e-01, 1.000000e+00, 2.000000e+00]> : tensor<4xf32>} : () -> !torch.vtensor<[4],f32>
    %9 = "torch.prim.If"(%6) ({
      %10 = "torch.aten.add.Tensor"(%5, %7, %int1) : (!torch.vtensor<[?,2,4],f32>, !torch.vtensor<[2,1],f32>, !torch.int) -> !torch.vtensor<[?,2,4],f32>
      "torch.prim.If.yield"(%10) : (!torch.vtensor<[?,2,4],f32>) -> ()
    }, {
      %11 = "torch.aten.mul.Tensor"(%5, %8) : (!torch.vtensor<[?,2,4],f32>, !torch.vtensor<[4],f32>) -> !torch.vtensor<[?,2,4],f32>
      "torch.prim.If.yield"(%11) : (!torch.vtensor<[?,2,4],f32>) -> ()
    }) : (!torch.bool) -> !torch.vtensor<[?,2,4],f32>
    %true = "torch.constant.bool"() {value = true} : () -> !torch.bool
    %int2 = "torch.constant.int"() {value = 2 : i64} : () -> !torch.int
    %12 = "torch.prim.Loop"(%int2, %true, %9) ({
    ^bb0(%arg0: !torch.int, %arg1: !torch.vtensor<[?,2,4],f32>):
      %13 = "torch.aten.add.Tensor"(%arg1, %5, %int1) : (!torch.vtensor<[?,2,4],f32>, !torch.vtensor<[?,2,4],f32>, !torch.int) -> !torch.vtensor<[?,2,4],f32>
      "torch.prim.Loop.condition"(%true, %13) : (!torch.bool, !torch.vtensor<[?,2,4],f32>) -> ()
    }) : (!torch.int, !torch.bool, !torch.vtensor<[?,2,4],f32>) -> !torch.vtensor<[?,2,4],f32>
    "func.return"(%12) : (!torch.vtensor<[?,2,4],f32>) -> ()
  }) : () -> ()
}) : () -> ()
