"""Products of 8-bit codes, which the lowering takes in float32, on PyTorch's integer kernel."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from torch.fx import Graph, Node
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.dtypes import F32, I8, I32, U8
from ...dialects.specs import tensor_spec
from ...dialects.torch.aten import AtenOp
from ...dialects.torch.literals import TensorLiteral
from ...transforms.editing import constant_of
from .. import fx_runtime
from .patterns import Fusion, Values


class _Factor(NamedTuple):
    codes: SSAValue
    zero: SSAValue | None
    ops: list[Operation]


def _made_by(value: SSAValue, key: str) -> AtenOp | None:
    return value.owner if isinstance(value.owner, AtenOp) and value.owner.key == key else None


def _is_zero_point(value: SSAValue, codes: SSAValue, most_axes: int) -> bool:
    """Whether it holds only numbers that the codes' type has."""
    dtype, shape = tensor_spec(codes.type).dtype, tensor_spec(value.type).shape
    if dtype is None or shape is None or len(shape) > most_axes:
        return False
    if isinstance(value.owner, TensorLiteral):
        numbers = value.owner.elements.to_array()
        return bool((numbers == numbers.round().clip(dtype.min, dtype.max)).all())
    widening = _made_by(value, "to.dtype")
    return widening is not None and tensor_spec(widening.args[0].type).dtype is dtype


def _factor(value: SSAValue, zero_axes: int) -> _Factor | None:
    centring = _made_by(value, "sub.Tensor")
    widening = _made_by(centring.args[0] if centring else value, "to.dtype")
    if widening is None or tensor_spec((codes := widening.args[0]).type).dtype not in (I8, U8):
        return None
    if centring is None:
        return _Factor(codes, None, [widening])
    _, zero, alpha = centring.args
    is_plain = (
        constant_of(alpha) == 1 and tensor_spec(value.type).shape == tensor_spec(codes.type).shape
    )
    if is_plain and _is_zero_point(zero, codes, zero_axes):
        return _Factor(codes, zero, [centring, widening])
    return None


def _emit(graph: Graph, values: Values) -> Node:
    operands = tuple(values.get(name) for name in ("a", "b", "a_zero", "b_zero"))
    return graph.call_function(fx_runtime.integer_matmul, operands)


def _product_at(op: AtenOp) -> tuple[Fusion, list[Operation]] | None:
    """The fusion, and the ops that it goes round."""
    product = _made_by(op.args[0], "matmul")
    if product is None or (
        tensor_spec(product.result.type).dtype,
        tensor_spec(op.result.type).dtype,
    ) != (F32, I32):
        return None
    a, b = _factor(product.args[0], 0), _factor(product.args[1], 1)
    if a is None or b is None or len(tensor_spec(b.codes.type).shape or ()) != 2:
        return None
    named = {"a": a.codes, "b": b.codes, "a_zero": a.zero, "b_zero": b.zero}
    operands = {name: value for name, value in named.items() if value is not None}
    return Fusion(_emit, operands), [product, *a.ops, *b.ops]


def integer_products_in(
    block: Block, taken: Collection[Operation]
) -> dict[Operation, Fusion | None]:
    """As `fusions_in`. Several products may share a factor, which goes once none needs it."""
    fusions: dict[Operation, Fusion | None] = {}
    bypassed: set[Operation] = set()
    needed: set[SSAValue] = set()
    for op in reversed(block.ops):
        if not isinstance(op, AtenOp) or op in taken:
            continue
        if op.key == "to.dtype" and (found := _product_at(op)):
            if all(each not in taken and each.parent is block for each in found[1]):
                fusions[op] = found[0]
                bypassed.update(found[1])
                needed.update(found[0].operands.values())
        elif op in bypassed and op.result not in needed:
            users = {use.operation for use in op.result.uses}
            if users <= fusions.keys():
                fusions[op] = None
    return fusions
