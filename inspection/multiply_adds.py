"""The multiply-adds of an operator: those of its products and convolutions, with no bias."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.ir import Operation, SSAValue

from ..dialects.onnx import Custom, OnnxOp
from ..dialects.specs import is_absent
from .counts import ZERO, Count, largest, product
from .shapes import Shape, TensorShape

ShapeOf = Callable[[SSAValue], TensorShape | None]
_MICROSOFT = "com.microsoft"


class _Node:
    """Each method raises `LookupError` for a shape that is not known."""

    def __init__(self, op: OnnxOp, shape_of: ShapeOf) -> None:
        self.op, self._shape_of = op, shape_of

    def _shape(self, value: SSAValue) -> Shape:
        if (shape := self._shape_of(value)) is None or shape.sizes is None:
            raise LookupError
        return shape.sizes

    def has(self, index: int) -> bool:
        return index < len(self.op.args) and not is_absent(self.op.args[index].type)

    def operand(self, index: int) -> Shape:
        return self._shape(self.op.args[index])

    @property
    def result(self) -> Shape:
        return self._shape(self.op.results[0])


def _convolution(weights: int) -> Callable[[_Node], Count]:
    return lambda node: product(node.result) * product(node.operand(weights)[1:])


def _transposed_convolution(node: _Node) -> Count:
    return product(node.operand(0)) * product(node.operand(1)[1:])


def _matrix_product(node: _Node) -> Count:
    a = node.operand(0)
    is_transposed = node.op.attribute("transA") and len(a) > 1
    return product(node.result) * a[-2 if is_transposed else -1]


def _linear_model(node: _Node) -> Count:
    return product(node.operand(0)[:-1]) * len(node.op.attribute("coefficients") or ())


def _recurrence(node: _Node) -> Count:
    x, w, r = map(node.operand, range(3))
    return x[0] * x[1] * (product(w) + product(r))


def _einsum(node: _Node) -> Count:
    """The operands are contracted from left to right."""
    left, arrow, right = node.op.attribute("equation").replace(" ", "").partition("->")
    sizes: dict[str, Count] = {}
    terms: list[set[str]] = []
    for index, term in enumerate(left.split(",")):
        shape, (before, _, after) = node.operand(index), term.partition("...")
        leading = [f".{n}" for n in range(len(shape) - len(before) - len(after), 0, -1)]
        terms.append({*before, *leading, *after})
        for label, size in zip([*before, *leading, *after], shape):
            sizes[label] = largest([size, sizes.get(label, size)])
    kept = {x for x in sizes if x[0] == "." or (x in right if arrow else left.count(x) == 1)}
    count, labels = ZERO, terms[0]
    for index, term in enumerate(terms[1:], 2):
        count += product(sizes[label] for label in labels | term)
        labels = (labels | term) & kept.union(*terms[index:])
    return count


def _attention(node: _Node) -> Count:
    """Each element of the queries, and of the result, meets every key."""
    keys = node.operand(1)[-2] + (node.operand(4)[-2] if node.has(4) else ZERO)
    return (product(node.operand(0)) + product(node.result)) * keys


def _unprojected_attention(past: int) -> Callable[[_Node], Count]:
    def count(node: _Node) -> Count:
        key = node.operand(1 if node.has(1) else 0)
        keys = key[2 if len(key) == 4 else 1] + (node.operand(past)[-2] if node.has(past) else ZERO)
        return product(node.result) * keys * 2

    return count


def _projected_attention(past: int) -> Callable[[_Node], Count]:
    def count(node: _Node) -> Count:
        x, w = node.operand(0), node.operand(1)
        keys = x[1] + (node.operand(past)[-2] if node.has(past) else ZERO)
        return product(x) * w[1] + product(node.result) * keys * 2

    return count


_COUNTS: dict[tuple[str, str], Callable[[_Node], Count]] = {
    (domain, name): count
    for domain, names, count in (
        ("", "Conv ConvInteger DeformConv", _convolution(weights=1)),
        ("", "QLinearConv", _convolution(weights=3)),
        ("", "ConvTranspose", _transposed_convolution),
        ("", "MatMul Gemm MatMulInteger QLinearMatMul", _matrix_product),
        ("", "RNN GRU LSTM", _recurrence),
        ("", "Einsum", _einsum),
        ("", "Attention", _attention),
        ("ai.onnx.ml", "LinearClassifier LinearRegressor", _linear_model),
        (_MICROSOFT, "FusedConv NhwcConv NhwcFusedConv", _convolution(weights=1)),
        (_MICROSOFT, "QLinearConv", _convolution(weights=3)),
        (_MICROSOFT, "FusedGemm FusedMatMul TransposeMatMul GemmFastGelu QGemm", _matrix_product),
        (_MICROSOFT, "MatMulNBits MatMulBnb4 MatMulInteger16", _matrix_product),
        (_MICROSOFT, "DynamicQuantizeMatMul MatMulIntegerToFloat", _matrix_product),
        (_MICROSOFT, "DynamicQuantizeLSTM", _recurrence),
        (_MICROSOFT, "Attention", _projected_attention(past=4)),
        (_MICROSOFT, "QAttention", _projected_attention(past=8)),
        (_MICROSOFT, "MultiHeadAttention", _unprojected_attention(past=6)),
        (_MICROSOFT, "GroupQueryAttention", _unprojected_attention(past=3)),
    )
    for name in names.split()
}
_UNCOUNTED = ("Attention", "MatMul", "Gemm", "Conv", "MoE", "SVM", "CDist")
"""An operator with such a name has products, and must not pass for free if it is not listed."""


def multiply_adds(op: Operation, shape_of: ShapeOf) -> Count | None:
    """Of one run of `op`, without the nodes inside it. None if that is not known."""
    if not isinstance(op, OnnxOp):
        return None
    if (count := _COUNTS.get(op.key)) is None:
        is_unknown = isinstance(op, Custom) and not op.has_schema
        return None if is_unknown or any(word in op.op_type for word in _UNCOUNTED) else ZERO
    try:
        return count(_Node(op, shape_of))
    except LookupError:
        return None
