"""A pass that hands a model's products to the accelerator."""

from xdsl_onnx import make, onnx
from xdsl_onnx.rewrite import array_of, constant, rewrite_pass

from .dialect import MatMul, fits


@rewrite_pass("acme-offload")
def offload(op: onnx.MatMul | onnx.Gemm):
    """Replace each product with constant float32 weights by acme.matmul."""
    if (array := array_of(op.b)) is None:
        return None
    if isinstance(op, onnx.MatMul):
        return MatMul(op.a, op.b) if fits(op.a, op.b) else None
    if op.trans_a or op.alpha != 1 or op.beta != 1:
        return None
    weights = constant(array.T) if op.trans_b else op.b
    if not fits(op.a, weights):
        return None
    product = MatMul(op.a, weights)
    return product if op.c is None else make.Add(product.result, op.c)
