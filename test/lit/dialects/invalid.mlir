// RUN: xdsl-onnx-opt %s --split-input-file --verify-diagnostics

func.func @zero_stride(%x: tensor<1x1x4xf32>) {
  // expected-error @+1 {{'onnx.MaxPool' op has strides [0], which must be positive}}
  %0 = "onnx.MaxPool"(%x) {kernel_shape = [1], strides = [0]} : (tensor<1x1x4xf32>) -> tensor<*xf32>
  // expected-error @+1 {{node 'pool' (onnx.MaxPool): has auto_pad 'SAME'}}
  %1 = "onnx.MaxPool"(%x) {auto_pad = "SAME", kernel_shape = [1], onnx_node_name = "pool"} : (tensor<1x1x4xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @channels(%x: tensor<1x2x4xf32>, %w: tensor<1x3x1xf32>) {
  // expected-error @+1 {{has an input of 2 channels, but weights for 3}}
  %0 = "onnx.Conv"(%x, %w) : (tensor<1x2x4xf32>, tensor<1x3x1xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @future(%x: tensor<2xf32>) attributes {onnx.opset = 999} {
  // expected-error @+1 {{has opset 999}}
  %0 = "onnx.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @use_before_definition(%x: tensor<2xf32>) {
  // expected-error @+1 {{operand #0 does not dominate this use}}
  %0 = "onnx.Relu"(%1) : (tensor<2xf32>) -> tensor<2xf32>
  // expected-note @+1 {{operand defined here}}
  %1 = "onnx.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @own_result_in_region(%c: tensor<i1>) {
  // expected-note @+1 {{operand defined here}}
  %0 = "onnx.If"(%c) ({
    // expected-error @+1 {{does not dominate}}
    onnx.Yield %0 : tensor<i1>
  }, {
    onnx.Yield %c : tensor<i1>
  }) : (tensor<i1>) -> tensor<i1>
  return
}

// -----

func.func @other_branch(%c: i1) {
  cf.cond_br %c, ^left, ^right
^left:
  // expected-note @+1 {{operand defined here}}
  %0 = arith.constant 1 : i32
  cf.br ^right
^right:
  // expected-error @+1 {{does not dominate}}
  %1 = arith.addi %0, %0 : i32
  return
}

// -----

func.func @operand_kind(%x: !torch.int) {
  // expected-error @+1 {{needs Tensor as operand 'self', not !torch.int}}
  %0 = torch.aten.relu %x : !torch.int -> !torch.vtensor
  return
}

// -----

func.func @no_terminator() {
  // expected-error @+1 {{ends a block, but is no terminator}}
  %0 = torch.constant.none
}

// -----

// expected-note @+1 {{the first definition is here}}
func.func private @twice()
// expected-error @+1 {{redefinition of symbol "twice"}}
func.func private @twice()
