"""Run ops in float64, and then lose at random what each may lose in its own type."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import dtypes
from ...interpreter.planning import plan_op
from ...interpreter.values import Array, arrays_in, is_array, is_list
from ..arithmetic import (
    BESIDE_ONE,
    CASTS,
    JUMPS,
    SAMPLERS,
    Rounding,
    dtype_of,
    family,
    is_inexact,
    rounding_of,
)
from ..graphs import is_constant
from .open_cases import confined
from .sides import Engine, Kernel

MANTISSA_BITS = {
    "float64": 52,
    "complex128": 52,
    "float32": 23,
    "complex64": 23,
    "float16": 10,
    "bfloat16": 7,
}
UNITS = {52: 2.0**-47, 23: 2.0**-23, 10: 2.0**-11 / 3, 7: 2.0**-8 / 3}
"""The relative noise. Narrow types get little, since runtimes compute them in float32."""
_UNDERFLOW = {52: 2.0**-1022, 23: 2.0**-126, 10: 2.0**-24, 7: 2.0**-126}
_LARGEST_MOVED_CONSTANT = 4096
_DRIFT = 32
"""Units by which an operand may differ that each side has computed for itself."""
_APPROXIMATE = 8
"""How many times more a compiler's own exp, tanh and the like may lose."""
_TILE = 6
"""The most pixels along a side of the input tiles of Winograd's algorithm."""


class Noise:
    """An engine that computes each op in float64, and then loses what the op may lose."""

    def __init__(
        self, ops: Sequence[Operation], drifted: Collection[SSAValue] = (), is_rough: bool = False
    ) -> None:
        self.drifted, self.is_rough = drifted, is_rough
        self.keeps_ties = any(_jumps(op) for op in ops)
        self.random = np.random.default_rng(0)
        self.is_on = self.confines = False
        self.engine = Engine("noise", self._kernel_for, None, widens=True)

    def _kernel_for(self, op: Operation) -> Kernel | None:
        return None if is_constant(op) else partial(self._run, op, plan_op(op).function)

    def _run(self, op: Operation, function: Kernel, *operands: Any) -> Any:
        rounding = rounding_of(op)
        given = [_widened(x) for x in operands]
        if self.confines:
            given = confined(op, given, keeps_infinity=True)
        growth = _growth(op, given) if rounding in (Rounding.SUM, Rounding.MIXED) else 1.0
        if self.is_on:
            given = [self._operand(op, *each, growth) for each in zip(op.operands, given)]
        if self.is_on and self.is_rough and _suits_winograd(op, given):
            given[0] = self._moved(given[0], _largest_in_tile(given[0]) * UNITS[23] * _APPROXIMATE)
        if family(op) in CASTS or family(op) == "BitCast":
            given = [self._as_declared(op, *each) for each in zip(op.operands, given)]
        made = function(*given)
        if not self.is_on or rounding is Rounding.EXACT:
            return made
        if type(made) is not tuple:
            return self._result(op, op.results[0], made, given, growth)
        several: tuple[Any, ...] = made  # pyright: ignore[reportUnknownVariableType]
        return tuple(self._result(op, *each, given, growth) for each in zip(op.results, several))

    def _as_declared(self, op: Operation, value: SSAValue, x: Any) -> Any:
        source, target = dtype_of(value), dtype_of(op.results[0])
        if not (is_array(x) and source and target):
            return x
        if self.is_on and source.bits >= 32 and target.is_float and target.bits < 32:
            return x.astype(np.float32) if value is op.operands[0] else x  # It may round twice.
        return x.astype(source.numpy)

    def _operand(self, op: Operation, value: SSAValue, x: Any, growth: float) -> Any:
        if not (is_array(x) and (bits := _bits(value))):
            return x
        if value in self.drifted:
            return self._moved(x, np.abs(x) * UNITS[bits] * (_DRIFT if bits > 16 else 3))
        rounding = rounding_of(op)
        is_weight = x.size > _LARGEST_MOVED_CONSTANT and is_constant(value.owner)
        if rounding is Rounding.EXACT or is_weight or family(op) == "Shrink":
            return x
        units = 4 if _jumps(op) and bits > 16 else 1
        error = np.abs(x) * _unit(bits, growth) * units
        return self._moved(x, self._unless_exact(rounding, x, bits, error))

    def _result(
        self, op: Operation, value: SSAValue, y: Any, operands: Sequence[Any], growth: float
    ) -> Any:
        if y is None or is_list(y) or not (bits := _bits(value)):
            return y
        y, rounding = _widened(np.asarray(y)), rounding_of(op)
        size = np.abs(y)
        if rounding is Rounding.MIXED:
            size = size + _largest(y)
        if family(op) in SAMPLERS:
            weight = _largest(operands[1]) if family(op) == "DeformConv" else 1
            size = size + _largest(operands[0]) * max(operands[0].shape, default=1) * weight
        if family(op) in BESIDE_ONE or (self.is_rough and rounding is Rounding.FUNCTION):
            size = size + (2 if bits > 16 else 0.5)
        units = 2 if rounding is Rounding.ONCE else 4
        if self.is_rough and rounding is not Rounding.ONCE and bits > 16:
            units *= _APPROXIMATE
        error = size * _unit(bits, growth) * units + _UNDERFLOW[bits]
        return self._moved(y, self._unless_exact(rounding, y, bits, error))

    def _unless_exact(self, rounding: Rounding, x: Array, bits: int, error: Any) -> Any:
        """Arithmetic on short numbers such as 2.5 is exact, so a tie among them is a real tie."""
        if not (self.keeps_ties and rounding is Rounding.ONCE) or x.dtype.kind == "c":
            return error
        is_long = np.frexp(x)[0] * 2.0 ** (bits // 2 + 1) % 1 != 0
        return error * is_long

    def _moved(self, x: Array, error: Any) -> Array:
        draws = self.random.random(x.shape) - 0.5
        share = draws + np.copysign(0.5, draws)
        if x.dtype.kind == "c":
            share = share + 1j * self.random.uniform(-1, 1, x.shape)
        return np.where(np.isfinite(x), x + error * share, x)


def _jumps(op: Operation) -> bool:
    is_float_cast = family(op) in CASTS and is_inexact(dtype_of(op.results[0]))
    return family(op) in JUMPS and not is_float_cast


def _bits(value: SSAValue) -> int | None:
    dtype = dtype_of(value)
    return MANTISSA_BITS.get(dtype.name) if dtype else None


def _unit(bits: int, growth: float) -> float:
    """Even narrow floats are summed in float32."""
    return max(UNITS[bits], UNITS[max(bits, 23)] * growth)


def _growth(op: Operation, operands: Sequence[Any]) -> float:
    """By how much the error of a sum outgrows that of its terms."""
    shapes = [x.shape for x in arrays_in(operands[:2]) if x.size]
    if "conv" in family(op).lower() and len(shapes) > 1:
        terms = math.prod(shapes[1][1:])
    elif family(op) in ("MatMul", "Gemm", "matmul", "linear"):
        terms = max(shapes[0][-2:], default=1) if shapes else 1
    else:
        terms = min(max(map(math.prod, shapes), default=1), 1 << 14)
    return 1 + math.sqrt(terms) / 8


def _largest(x: Array) -> float:
    size = np.abs(x)
    return float(size.max(initial=0, where=np.isfinite(size)))


def _suits_winograd(op: Operation, operands: Sequence[Any]) -> bool:
    is_single = family(op) in ("Conv", "convolution") and _bits(op.results[0]) == 23
    return is_single and operands[1].shape[2:] == (3, 3) and operands[1].shape[1] > 1


def _largest_in_tile(image: Array) -> Array:
    """Winograd's transforms mix the pixels of a tile, so each has the error of the largest."""
    size = np.where(np.isfinite(image), np.abs(image), 0)
    for _ in range(2):
        for _ in range(_TILE - 1):
            size[..., 1:] = np.maximum(size[..., 1:], size[..., :-1])
            size[..., :-1] = np.maximum(size[..., 1:], size[..., :-1])
        size = size.swapaxes(-1, -2)
    return size


def _widened(x: Any) -> Any:
    if not is_array(x) or not is_inexact(dtypes.from_numpy(x.dtype)):
        return x
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64, copy=False)
