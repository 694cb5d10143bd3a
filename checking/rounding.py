"""How much an op's own result depends on the last bits of its operands.

An op that rounds inside may give either of two integers for a value on a boundary, and one whose
terms cancel may lose most digits. Both show when the reference is run on slightly moved operands.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..dialects import dtypes
from ..dialects.diagnostics import Error
from ..interpreter import Step, evaluate
from ..interpreter.values import Array, is_array
from .graphs import short_name
from .tolerance import as_numbers

_MANTISSA_BITS = {dtypes.F64: 52, dtypes.F32: 23, dtypes.F16: 10, dtypes.BF16: 7}
_ROUNDS = 6
_NEVER_ROUND = """
    ArgMax ArgMin Cast CastLike Ceil Equal Floor Greater GreaterOrEqual Hardmax Less LessOrEqual
    MaxPool Mod NonZero Round Shrink Sign ThresholdedRelu TopK Unique
    argmax argmin ceil eq floor fmod ge gt le lt max min ne nonzero round sign sort to topk trunc
""".split()  # noqa: SIM905
"""On the very same operands these have one right result, however close the call."""


def sensitivity(step: Step, index: int, inexact: Sequence[bool]) -> Array | None:
    """How far each element of a result can move. None if rounding cannot explain any change.

    `inexact` says which operands the other side may have seen with rounding errors of their own.
    """
    result = step.results[index]
    if step.op.regions or not is_array(result) or result.dtype.kind == "O":
        return None
    rounds = short_name(step.op).partition(".")[0] not in _NEVER_ROUND
    steps = [
        _step(operand, 64 if is_inexact else 8 if rounds else 0)
        for operand, is_inexact in zip(step.operands, inexact)
    ]
    if not any(size is not None for size in steps):
        return None
    random, centre = np.random.default_rng(0), as_numbers(result)
    spread = np.zeros(result.shape)
    with np.errstate(all="ignore"):
        for _ in range(_ROUNDS):
            moves = [x if x is None else x * random.uniform(-1, 1, x.shape) for x in steps]
            for sign in (1, -1):
                if (moved := _moved_result(step, index, moves, sign)) is not None:
                    spread = np.fmax(spread, np.abs(as_numbers(moved) - centre))
    return np.where(np.isfinite(spread), spread, 0)


def _step(operand: Any, units: int) -> Array | None:
    """How far each element may move: `units` in the last place of a 32-bit or wider float."""
    bits = _MANTISSA_BITS.get(dtypes.from_numpy(operand.dtype)) if is_array(operand) else None
    if bits is None or not units:
        return None
    with np.errstate(all="ignore"):
        wide = operand.astype(np.float64)
        # Arithmetic on short numbers such as 2.5 is exact, so a tie among them is a real tie.
        is_long = np.frexp(wide)[0] * 2.0 ** (bits // 2) % 1 > 0
        may_move = is_long | ((units > 8) & np.isfinite(wide))
        return np.where(may_move, wide * 2.0**-bits * (units if bits > 16 else 2), 0)


def _moved_result(step: Step, index: int, moves: Sequence[Array | None], sign: int) -> Array | None:
    operands = [
        x if move is None else np.asarray(x.astype(np.float64) + sign * move).astype(x.dtype)
        for x, move in zip(step.operands, moves)
    ]
    try:
        moved = evaluate(step.op, operands)[index]
    except Error:
        return None
    return moved if moved.shape == step.results[index].shape else None
