"""Match trees of aten ops against patterns, each of which stands for one call in PyTorch."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from torch.fx import Graph, Node
from xdsl.ir import Operation, SSAValue

from ...dialects.dtypes import BOOL, F32, F64, DType
from ...dialects.specs import TensorSpec, spec_of, tensor_spec
from ...dialects.torch.aten import AtenOp
from ...dialects.torch.literals import TensorLiteral
from ...transforms.editing import constant_of

Bound = Mapping[str, SSAValue]
Values = Mapping[str, Any]
_Match = tuple[Bound, frozenset[Operation]]


class Rule(NamedTuple):
    pattern: tuple[Any, ...]
    """An op's key and its operands. Each is such a pattern, a name to bind, a number or a table."""
    emit: Callable[[Graph, Values], Node]
    applies: Callable[[Bound], bool] | None = None
    other_dtypes: tuple[DType, ...] = (BOOL,)
    """Those that a value in it may have besides the result's."""


class Fusion(NamedTuple):
    emit: Callable[[Graph, Values], Node]
    operands: Bound


def _matches(
    pattern: Any, value: SSAValue, found: _Match, dtypes: Sequence[DType]
) -> Iterator[_Match]:
    """Each way in which `value` fits, with the names bound and the ops covered so far."""
    bound, covered = found
    if isinstance(spec := spec_of(value.type), TensorSpec) and spec.dtype not in dtypes:
        return
    if isinstance(pattern, str):
        if bound.get(pattern, value) is value:
            yield {**bound, pattern: value}, covered
    elif isinstance(pattern, list):
        if _holds(value.owner, cast(list[float], pattern)):
            yield found
    elif not isinstance(pattern, tuple):
        if _is_constant(constant_of(value), pattern, dtypes[0]):
            yield found
    elif isinstance(op := value.owner, AtenOp) and op.key == pattern[0]:
        parts: Any = pattern[1:]  # pyright: ignore[reportUnknownVariableType]
        swapped = [(*op.args[1::-1], *op.args[2:])] * (op.key in ("add.Tensor", "mul.Tensor"))
        for operands in (op.args, *swapped):
            ways = [(bound, covered | {op})]
            for part, operand in zip(parts, operands):
                ways = [new for way in ways for new in _matches(part, operand, way, dtypes)]
            yield from ways


def _holds(op: object, table: list[float]) -> bool:
    if not isinstance(op, TensorLiteral) or op.elements.count != len(table):
        return False
    return op.elements.to_array().ravel().tolist() == table


def _is_constant(given: object, wanted: float | None, dtype: object) -> bool:
    if wanted is None or not isinstance(given, int | float):
        return given is wanted
    return math.isclose(given, wanted, rel_tol=2**-25 if dtype is F32 else 0)


def fusion_at(op: Operation, rules: Sequence[Rule]) -> tuple[Fusion, frozenset[Operation]] | None:
    """Half types are left alone, since each op rounds them."""
    dtype = tensor_spec(op.results[0].type).dtype
    if dtype is None or dtype not in (F32, F64):
        return None
    start: _Match = {"result": op.results[0]}, frozenset()
    for rule in rules:
        dtypes = (dtype, *rule.other_dtypes)
        for bound, covered in _matches(rule.pattern, op.results[0], start, dtypes):
            inner = covered - {op}
            users = {use.operation for each in inner for use in each.results[0].uses}
            is_private = users <= covered and all(each.parent is op.parent for each in inner)
            if is_private and (rule.applies is None or rule.applies(bound)):
                operands = {name: value for name, value in bound.items() if name != "result"}
                if not any(value.owner in inner for value in operands.values()):
                    return Fusion(rule.emit, operands), inner
    return None
