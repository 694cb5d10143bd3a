// RUN: xdsl-onnx-opt %s --linalg-multiply-integers | FileCheck %s

// The activations are stored as 16-bit codes, and the sum is scaled afterwards.
// CHECK:     outs(%{{.*}} : tensor<3x4xi16>)
// CHECK:     scf.for
// CHECK-NOT:   arith.mulf
// CHECK:       arith.muli {{.*}} : i32
// CHECK:     arith.sitofp
// CHECK:     arith.mulf
#same = affine_map<(i, j) -> (i, j)>
func.func @quantized(%x: tensor<3x4xi8>) -> tensor<3x2xf32> {
  %scale = arith.constant 0.25 : f32
  %w = arith.constant dense<[[1, -128], [3, 4], [127, 6], [-7, 8]]> : tensor<4x2xi8>
  %empty = tensor.empty() : tensor<3x4xf32>
  %a = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<3x4xi8>) outs(%empty : tensor<3x4xf32>) {
  ^bb0(%code: i8, %_: f32):
    %whole = arith.sitofp %code : i8 to f32
    %value = arith.mulf %whole, %scale : f32
    linalg.yield %value : f32
  } -> tensor<3x4xf32>
  %start = arith.constant dense<0.0> : tensor<3x2xf32>
  %y = linalg.generic {
    indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                     affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%a, %w : tensor<3x4xf32>, tensor<4x2xi8>) outs(%start : tensor<3x2xf32>) {
  ^bb0(%left: f32, %code: i8, %total: f32):
    %right = arith.sitofp %code : i8 to f32
    %term = arith.mulf %left, %right : f32
    %next = arith.addf %total, %term : f32
    linalg.yield %next : f32
  } -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}
