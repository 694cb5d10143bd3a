"""Groups of ops that PyTorch runs faster as one call. Exporters spell these out."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import torch
from torch.fx import Graph, Node
from torch.nn import functional
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.dtypes import BOOL, F32, F64, I64, DType
from ...dialects.specs import TensorSpec, spec_of, tensor_spec, torch_type
from ...dialects.torch.aten import AtenOp
from ...dialects.torch.literals import TensorLiteral
from ...lowering.torch.builder import Aten, Tensor
from ...targets.iree.workarounds.angles import without_whole_turns
from ...transforms.editing import constant_of
from .precision import in_range_of

Bound = Mapping[str, SSAValue]
Values = Mapping[str, Any]


class _Rule(NamedTuple):
    pattern: tuple[Any, ...]
    """An op's key and its operands. Each is such a pattern, a name to bind, a number or a table."""
    emit: Callable[[Graph, Values], Node]
    applies: Callable[[Bound], bool] | None = None
    other_dtypes: tuple[DType, ...] = (BOOL,)
    """Those that a value in it may have besides the result's."""


class Fusion(NamedTuple):
    emit: Callable[[Graph, Values], Node]
    operands: Bound


def _shape(value: SSAValue) -> tuple[int | None, ...]:
    return tensor_spec(value.type).shape or ()


def _has_channel_bias(bound: Bound) -> bool:
    shape = _shape(bound["result"])
    channels = (*shape[1:2], *[1] * (len(shape) - 2))
    return (
        len(shape) > 2 and None not in channels and _shape(bound["b"]) in (channels, (1, *channels))
    )


def _convolution(graph: Graph, values: Values) -> Node:
    bias = graph.call_method("flatten", (values["b"],))
    settings = [values[name] for name in _SETTINGS]
    return graph.call_function(torch.convolution, (values["x"], values["w"], bias, *settings))


def _has_row_bias(bound: Bound) -> bool:
    shape = _shape(bound["w"])
    return len(shape) == 2 and shape[1] is not None and _shape(bound["b"]) == shape[1:]


def _linear(graph: Graph, values: Values) -> Node:
    weight = graph.call_method("t", (values["w"],))
    return graph.call_function(functional.linear, (values["x"], weight, values["b"]))


def _is_on_last_axis(bound: Bound) -> bool:
    shape = _shape(bound["x"])
    return (
        shape[-1:] not in ((), (None,))
        and _shape(bound["w"]) == _shape(bound["b"]) == shape[-1:]
        and constant_of(bound["axes"]) in ([-1], [len(shape) - 1])
        and isinstance(constant_of(bound["eps"]), float)
    )


def _layer_norm(graph: Graph, values: Values) -> Node:
    x, weight, bias, eps = (values[name] for name in ("x", "w", "b", "eps"))
    shape = graph.call_method("size", (weight,))
    return graph.call_function(torch.layer_norm, (x, shape, weight, bias, eps))


def _activation(function: Callable[..., Any]) -> Callable[[Graph, Values], Node]:
    return lambda graph, values: graph.call_function(function, (values["x"],))


def _plus_bias(pattern: tuple[Any, ...]) -> tuple[Any, ...]:
    return "add.Tensor", pattern, "b", 1


def _keeping_nan(key: str, x: Any, *rest: Any) -> tuple[Any, ...]:
    """The work-around for IREE. PyTorch's own op keeps a NaN."""
    return "where.self", ("isnan", x), x, (key, x, *rest)


def _alone(key: str, function: Callable[..., Any], *names: str) -> _Rule:
    def emit(graph: Graph, values: Values) -> Node:
        operands = (in_range_of(graph, values[name], values["x"]) for name in names)
        return graph.call_function(function, tuple(operands))

    return _Rule(_keeping_nan(key, *names), emit)


def _unchanged(_: Graph, values: Values) -> Node:
    return values["x"]


def _is_reduced_angle(bound: Bound) -> bool:
    size, users = bound["size"].owner, [use.operation for use in bound["result"].uses]
    is_of_x = isinstance(size, AtenOp) and size.key == "abs" and size.args[0] is bound["x"]
    return is_of_x and all(isinstance(op, AtenOp) and op.key in _PERIODIC for op in users)


def _reduced_angle() -> tuple[Any, ...]:
    """The ops of IREE's work-around, whose integers would stop a gradient."""
    aten = Aten(Block(arg_types=[torch_type(spec := TensorSpec(F32, (2,)))]))

    def pattern(value: SSAValue) -> Any:
        if isinstance(op := value.owner, TensorLiteral):
            return op.elements.to_array().ravel().tolist()
        if not isinstance(op, AtenOp):
            return "x" if op is aten.entry else constant_of(value)
        parts = (op.key, *map(pattern, op.args))
        return "size" if parts == ("abs", "x") else parts  # Others may use it too.

    x = Tensor(aten, F32, spec.shape, aten.entry.args[0])
    return pattern(aten.operand(without_whole_turns(aten, x)))


_PERIODIC = ("sin", "cos", "tan")
_SETTINGS = ("stride", "padding", "dilation", "transposed", "output_padding", "groups")
_CENTERED = ("sub.Tensor", "x", ("mean.dim", "x", "axes", True, None), 1)
_VARIANCE = ("mean.dim", ("pow.Tensor_Scalar", _CENTERED, 2), "axes", True, None)
_STANDARD = ("div.Tensor", _CENTERED, ("sqrt", ("add.Scalar", _VARIANCE, "eps", 1)))
_ERF_GATE = ("add.Scalar", ("erf", ("div.Scalar", "x", math.sqrt(2))), 1, 1)
_CLAMP = ("clamp", ("add.Scalar", "x", 3, 1), 0, 6)
_RULES = (
    _Rule(_plus_bias(("convolution", "x", "w", None, *_SETTINGS)), _convolution, _has_channel_bias),
    _Rule(_plus_bias(("matmul", "x", "w")), _linear, _has_row_bias),
    _Rule(_plus_bias(("mul.Tensor", _STANDARD, "w")), _layer_norm, _is_on_last_axis),
    _Rule(("mul.Scalar", ("mul.Tensor", "x", _ERF_GATE), 0.5), _activation(functional.gelu)),
    _Rule(("mul.Tensor", ("mul.Scalar", "x", 0.5), _ERF_GATE), _activation(functional.gelu)),
    *(
        _Rule(("div.Scalar", ("mul.Tensor", "x", gate), 6), _activation(functional.hardswish))
        for gate in (_CLAMP, _keeping_nan(*_CLAMP))
    ),
    _Rule(_reduced_angle(), _unchanged, _is_reduced_angle, (BOOL, I64)),
    _alone("clamp", torch.clamp, "x", "low", "high"),
    _alone("maximum", torch.maximum, "x", "y"),
    _alone("minimum", torch.minimum, "x", "y"),
    _alone("hardsigmoid", functional.hardsigmoid, "x"),
)
_Match = tuple[Bound, frozenset[Operation]]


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


def _fusion_at(op: Operation) -> tuple[Fusion, frozenset[Operation]] | None:
    """Half types are left alone, since each op rounds them."""
    spec = spec_of(op.results[0].type)
    if not isinstance(spec, TensorSpec) or not spec.dtype or spec.dtype not in (F32, F64):
        return None
    start: _Match = {"result": op.results[0]}, frozenset()
    for rule in _RULES:
        dtypes = (spec.dtype, *rule.other_dtypes)
        for bound, covered in _matches(rule.pattern, op.results[0], start, dtypes):
            inner = covered - {op}
            users = {use.operation for each in inner for use in each.results[0].uses}
            is_private = users <= covered and all(each.parent is op.parent for each in inner)
            if is_private and (rule.applies is None or rule.applies(bound)):
                operands = {name: value for name, value in bound.items() if name != "result"}
                if not any(value.owner in inner for value in operands.values()):
                    return Fusion(rule.emit, operands), inner
    return None


def fusions_in(block: Block, taken: Collection[Operation]) -> dict[Operation, Fusion | None]:
    """The last op of each group has its fusion, and the others None."""
    fusions: dict[Operation, Fusion | None] = {}
    for op in reversed(block.ops):
        is_free = isinstance(op, AtenOp) and op not in fusions and op not in taken
        if is_free and (found := _fusion_at(op)) and found[1].isdisjoint(taken):
            fusions[op] = found[0]
            fusions.update(dict.fromkeys(found[1]))
    return fusions
