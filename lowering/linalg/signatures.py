"""Values where they enter and leave a function. Only there do unsigned types keep their sign."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from xdsl.ir import Attribute, Block, SSAValue

from ...dialects import torch_types
from ...dialects.diagnostics import Unsupported
from ...dialects.dtypes import BOOL, F64, I64, DType
from ...dialects.specs import TensorSpec, onnx_type, spec_of
from ..sizes import Flag, Real, Symbol, equal, high, low
from .builder import INDEX, Element, Linalg, Tensor
from .builder.control import Unranked
from .builder.types import scalar_type, signless, static_shape

_NUMBERS = {torch_types.INT.name: I64, torch_types.FLOAT.name: F64, torch_types.BOOL.name: BOOL}


def builtin_type(type_: Attribute) -> Attribute:
    if type_.name in _NUMBERS:
        return scalar_type(_NUMBERS[type_.name])
    spec = spec_of(type_)
    if _is_foreign(type_):
        return type_
    if not isinstance(spec, TensorSpec) or spec.dtype is None:
        raise Unsupported(f"has type {spec or type_}, which linalg has no form for")
    signless(spec.dtype)
    return onnx_type(spec)


def _is_foreign(type_: Attribute) -> bool:
    """Such as `f32` or a memref, which only the ops of other dialects take."""
    return spec_of(type_) is None and not type_.name.startswith(("torch.", "onnx.", "none"))


def entering(b: Linalg, ssa: SSAValue, type_: Attribute) -> Any:
    """What rules see of `ssa`, which stands for a value of the torch type."""
    if _is_foreign(type_):
        return ssa
    if (dtype := _NUMBERS.get(type_.name)) is not None:
        number = Element(b, dtype, ssa)
        if dtype is F64:
            return Real("", b.generate([], lambda _: number))
        return Flag("", ssa) if dtype is BOOL else Symbol("", number.to(INDEX).ssa)
    spec = spec_of(type_)
    assert isinstance(spec, TensorSpec) and spec.dtype is not None
    if spec.shape is None:
        raise Unsupported("has no known rank, which linalg needs")
    shape = Tensor(b, spec.dtype, spec.shape, ssa).shape
    return Tensor(b, spec.dtype, shape, _with_element_type(b, ssa, signless(spec.dtype)))


def leaving(b: Linalg, value: Any, type_: Attribute, exact: bool) -> SSAValue:
    """Unless its type must be `exact`, a tensor keeps the sizes that are known of it."""
    if isinstance(value, SSAValue):
        return value  # pyright: ignore[reportUnknownVariableType]
    wanted = builtin_type(type_)
    if type_.name in _NUMBERS:
        return b.element(value, _NUMBERS[type_.name]).ssa
    if isinstance(value, Unranked):
        ranks = range(low(value.rank), high(value.rank) + 1)
        return _without_rank(b, value, ranks, wanted)
    if not isinstance(value, Tensor):
        raise Unsupported("has complex elements, which are not lowered to linalg")
    signed = _with_element_type(b, value.typed(static_shape(value.shape)), value.dtype)
    return b.value("tensor.cast", [signed], wanted) if exact and signed.type != wanted else signed


def with_element_type_of(b: Linalg, ssa: SSAValue, type_: Attribute) -> SSAValue:
    spec = spec_of(type_)
    assert isinstance(spec, TensorSpec) and spec.dtype is not None
    return _with_element_type(b, ssa, spec.dtype)


def _with_element_type(b: Linalg, ssa: SSAValue, dtype: DType) -> SSAValue:
    spec = spec_of(ssa.type)
    assert isinstance(spec, TensorSpec)
    return ssa if spec.dtype is dtype else b.bitcast(ssa, onnx_type(TensorSpec(dtype, spec.shape)))


def _without_rank(b: Linalg, x: Unranked, ranks: Sequence[int], type_: Attribute) -> SSAValue:
    def first() -> SSAValue:
        ranked = _with_element_type(b, x.at_rank(ranks[0]).ssa, x.padded.dtype)
        return b.value("tensor.cast", [ranked], type_)

    if len(ranks) == 1:
        return first()
    blocks = [Block(), Block()]
    for block, build in zip(blocks, (first, partial(_without_rank, b, x, ranks[1:], type_))):
        with b.inside(block):
            b.emit("scf.yield", [build()])
    return b.value("scf.if", [b.condition(equal(x.rank, ranks[0]))], type_, blocks=blocks)
