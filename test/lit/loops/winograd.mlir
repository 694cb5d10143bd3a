// RUN: xdsl-onnx-opt %s --linalg-winograd | FileCheck %s

// The weights, and each of the 3 by 3 tiles, are transformed to 6 by 6. An input that is not of
// moderate size takes the direct way.
// CHECK: arith.constant {{.*}} : tensor<6x6x24x24xf32>
// CHECK: outs(%{{.*}} : tensor<1x3x3x6x6x24xf32>)
// CHECK: scf.if
func.func @filtered(%x: tensor<1x12x12x24xf32>) -> tensor<1x10x10x24xf32> {
  %w = arith.constant dense<0.125> : tensor<24x24x3x3xf32>
  %start = arith.constant dense<0.0> : tensor<1x10x10x24xf32>
  %y = linalg.generic {
    indexing_maps = [affine_map<(n, h, w, f, c, i, j) -> (n, h + i, w + j, c)>,
                     affine_map<(n, h, w, f, c, i, j) -> (f, c, i, j)>,
                     affine_map<(n, h, w, f, c, i, j) -> (n, h, w, f)>],
    iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]
  } ins(%x, %w : tensor<1x12x12x24xf32>, tensor<24x24x3x3xf32>) outs(%start : tensor<1x10x10x24xf32>) {
  ^bb0(%a: f32, %b: f32, %total: f32):
    %term = arith.mulf %a, %b : f32
    %next = arith.addf %total, %term : f32
    linalg.yield %next : f32
  } -> tensor<1x10x10x24xf32>
  return %y : tensor<1x10x10x24xf32>
}
