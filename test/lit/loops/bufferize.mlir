// RUN: xdsl-onnx-opt %s --split-input-file --linalg-bufferize | FileCheck %s

// A sum starts in its own buffer, and nothing else is allocated.
// CHECK-LABEL: @product(%x: memref<3x4xf32>, %w: memref<4x5xf32>) -> memref<3x5xf32>
// CHECK:       %[[Y:.*]] = memref.alloc() : memref<3x5xf32>
// CHECK-NEXT:  linalg.fill ins(%{{.*}} : f32) outs(%[[Y]] :
// CHECK-NEXT:  linalg.generic {{.*}} "reduction"]} ins(%x, %w : {{.*}}) outs(%[[Y]] :
// CHECK-NOT:   memref.alloc
// CHECK:       return %[[Y]]
func.func @product(%x: tensor<3x4xf32>, %w: tensor<4x5xf32>) -> tensor<3x5xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<3x5xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<3x5xf32>) -> tensor<3x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<3x4xf32>, tensor<4x5xf32>) outs(%start : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}

// -----

// The argument is copied once, and the loop then updates its buffer in place.
// CHECK-LABEL: @in_place
// CHECK:       memref.alloc
// CHECK:       scf.for {{.*}} iter_args(%[[CARRIED:.*]] =
// CHECK-NOT:     memref.alloc
// CHECK:         memref.store %{{.*}}, %[[CARRIED]]
// CHECK-NEXT:    scf.yield %[[CARRIED]]
func.func @in_place(%x: tensor<9xf32>) -> tensor<9xf32> {
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %y = scf.for %i = %c1 to %c9 step %c1 iter_args(%t = %x) -> (tensor<9xf32>) {
    %before = arith.subi %i, %c1 : index
    %a = tensor.extract %t[%before] : tensor<9xf32>
    %b = tensor.extract %t[%i] : tensor<9xf32>
    %sum = arith.addf %a, %b : f32
    %next = tensor.insert %sum into %t[%i] : tensor<9xf32>
    scf.yield %next : tensor<9xf32>
  }
  return %y : tensor<9xf32>
}

// -----

// Each part is computed in its place in the whole, which is freed after its last use.
// CHECK-LABEL: @parts
// CHECK:       %[[WHOLE:.*]] = memref.alloc() : memref<6xf32>
// CHECK-NEXT:  memref.subview %[[WHOLE]][0] [3] [1]
// CHECK:       memref.subview %[[WHOLE]][3] [3] [1]
// CHECK:       memref.alloc() : memref<2xf32>
// CHECK:       memref.dealloc %[[WHOLE]]
func.func @parts(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<2xf32> {
  %whole = tensor.concat dim(0) %x, %y : (tensor<3xf32>, tensor<3xf32>) -> tensor<6xf32>
  %z = tensor.extract_slice %whole[2] [2] [1] : tensor<6xf32> to tensor<2xf32>
  return %z : tensor<2xf32>
}
