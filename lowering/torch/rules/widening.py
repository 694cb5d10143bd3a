"""PyTorch stores uint16, uint32, uint64 and float8, but hardly computes on them."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto

from xdsl.ir import Attribute

from ....dialects import dtypes
from ....dialects.diagnostics import Unsupported
from ....dialects.dtypes import BF16, F16, F32, I32, I64, U16, U32, U64
from ....dialects.specs import TensorSpec, spec_of
from ...sizes import INT64_MIN
from ..builder import Tensor, Value, aten_of


class Compute(Enum):
    """The element types in which a rule gets its operands. Its results are narrowed again."""

    STORED = auto()
    """As they are, for rules that only reshape or that widen by themselves."""
    WIDE = auto()
    """uint16 as int32, uint32 as int64 and float8 as float32. uint64 is refused."""
    MODULAR = auto()
    """Also uint64, as the int64 with the same bits: for +, -, *, bit logic, == and movement."""
    ORDERED = auto()
    """Also uint64, moved down by 2**63 into int64: for rules that only compare and pick."""
    FLOAT32 = auto()
    """As WIDE, and float16 and bfloat16 as float32, so that a rule of many ops rounds once."""


FLOAT8 = (dtypes.F8E4M3FN, dtypes.F8E4M3FNUZ, dtypes.F8E5M2, dtypes.F8E5M2FNUZ)
WIDER = {U16: I32, U32: I64, U64: I64} | dict.fromkeys(FLOAT8, F32)
_WIDER_WITH_HALVES = WIDER | {F16: F32, BF16: F32}


def flip_sign_bit(x: Tensor) -> Tensor:
    """Between the bits of a uint64 and the int64 that has the same place in the order."""
    return aten_of(x).bitwise_xor(x, aten_of(x).constant(INT64_MIN, I64))


def widened(operands: Sequence[Value | None], compute: Compute) -> list[Value | None] | None:
    """None if they serve as they are."""
    wider = _WIDER_WITH_HALVES if compute is Compute.FLOAT32 else WIDER

    def widen(x: Tensor) -> Tensor:
        if x.dtype is U64 and compute not in (Compute.MODULAR, Compute.ORDERED):
            raise Unsupported("has element type uint64, on which PyTorch cannot compute it")
        wide = x.to(wider.get(x.dtype, x.dtype))
        return flip_sign_bit(wide) if x.dtype is U64 and compute is Compute.ORDERED else wide

    if compute is not Compute.STORED:
        for operand in operands:
            if isinstance(operand, Tensor) and operand.dtype in wider:
                return [widen(x) if isinstance(x, Tensor) else x for x in operands]
    return None


def narrowed(
    results: Sequence[Value | None], types: Sequence[Attribute], compute: Compute
) -> list[Value | None]:
    def narrow(value: Value | None, type_: Attribute) -> Value | None:
        spec = spec_of(type_)
        if not (isinstance(value, Tensor) and isinstance(spec, TensorSpec) and spec.dtype):
            return value
        if spec.dtype is U64 and compute is Compute.ORDERED:
            value = flip_sign_bit(value)
        return value.to(spec.dtype.storage)

    return [narrow(value, type_) for value, type_ in zip(results, types)]
