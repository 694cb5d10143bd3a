// RUN: xdsl-onnx-opt %s --split-input-file --native-schedule=cpu=x86-64-v3 | FileCheck %s

// CHECK-LABEL: @matmul
// CHECK:       call @product_0
// CHECK:       func.func private @product_0
// CHECK:       math.fma {{.*}} : vector<8xf32>
func.func @matmul(%x: memref<30x20xf32>, %w: memref<20x32xf32>) -> memref<30x32xf32> {
  %zero = arith.constant 0.0 : f32
  %y = memref.alloc() : memref<30x32xf32>
  linalg.fill ins(%zero : f32) outs(%y : memref<30x32xf32>)
  linalg.matmul ins(%x, %w : memref<30x20xf32>, memref<20x32xf32>) outs(%y : memref<30x32xf32>)
  return %y : memref<30x32xf32>
}

// -----

// Equal kernels are one function, whose work is shared among threads.
// CHECK-LABEL: @twice
// CHECK:       call @elementwise_0
// CHECK:       call @elementwise_0
// CHECK:       scf.parallel
// CHECK:       arith.addf {{.*}} : vector<8xf32>
func.func @twice(%x: memref<?xf32>) -> memref<?xf32> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %y = memref.alloc(%n) : memref<?xf32>
  %z = memref.alloc(%n) : memref<?xf32>
  linalg.add ins(%x, %x : memref<?xf32>, memref<?xf32>) outs(%y : memref<?xf32>)
  linalg.add ins(%y, %y : memref<?xf32>, memref<?xf32>) outs(%z : memref<?xf32>)
  memref.dealloc %y : memref<?xf32>
  return %z : memref<?xf32>
}
