"""A pass that brings the operator into a model."""

from xdsl_onnx import make, onnx
from xdsl_onnx.rewrite import producer, rewrite_pass


@rewrite_pass("acme-fuse-squared-relu")
def fuse_squared_relu(mul: onnx.Mul):
    """Replace Mul(r, r), where r is Relu(x), with com.acme.SquaredRelu(x)."""
    relu = producer(mul.a, onnx.Relu)
    if relu is None or mul.b is not mul.a:
        return None
    return make.custom("com.acme", "SquaredRelu", relu.x, result_types=mul.result_types)
