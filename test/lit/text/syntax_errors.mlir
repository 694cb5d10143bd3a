// RUN: xdsl-onnx-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{unknown operation 'onnx.Rulu'}}
"onnx.Rulu"() : () -> ()
// -----
// expected-error @+1 {{--allow-unregistered-dialect}}
"other.op"() : () -> ()
// -----
// expected-error @+1 {{only the generic form}}
%0 = onnx.Relu %x : tensor<2xf32>
// -----
// expected-error @+1 {{use of undeclared SSA value name '%x'}}
%0 = "onnx.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
// -----
%0 = torch.constant.int 1
%1 = torch.constant.int 1
// expected-error @+1 {{redefinition of SSA value '%0'}}
%0 = torch.constant.int 1
%2 = torch.constant.int 1
// -----
// expected-error @+1 {{does not end on its line}}
%0 = torch.constant.str "layer/layer/layer/layer/layer/layer/layer/layer/layer/layer/layer/layer/
// -----
// expected-error @+1 {{has 3 elements, but its type needs 2}}
%0 = onnx.Constant dense<[1.0, 2.0, 3.0]> : tensor<2xf32>
// -----
// expected-error @+1 {{brackets do not match its shape [2, 2]}}
%0 = onnx.Constant dense<[[1], [2, 3, 4]]> : tensor<2x2xi8>
// -----
// expected-error @+1 {{has 6 bytes, but its type needs 8}}
%0 = onnx.Constant dense<"0x0000803F0000"> : tensor<2xf32>
// -----
// expected-error @+1 {{hexadecimal digits}}
%0 = onnx.Constant dense<"0xZZZZZZZZ"> : tensor<1xf32>
// -----
// expected-error @+1 {{300 is out of range for int8}}
%0 = onnx.Constant dense<300> : tensor<2xi8>
// -----
// expected-error @+1 {{expected an integer, not 1.5}}
%0 = onnx.Constant dense<1.5> : tensor<2xi8>
// -----
// expected-error @+1 {{needs a static shape}}
%0 = onnx.Constant dense<1> : tensor<?xi8>
// -----
// expected-error @+1 {{has 4 bytes, but its type needs 8}}
%0 = onnx.Constant dense_resource<w> : tensor<2xf32>
{-# dialect_resources: { builtin: { w: "0x040000000000803F" } } #-}
// -----
// expected-error @+1 {{undefined symbol alias '#gone'}}
%0 = torch.constant.none loc(#gone)
