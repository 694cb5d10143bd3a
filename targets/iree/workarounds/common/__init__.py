"""Decompositions of aten ops for faults of IREE itself, which both pipelines meet."""

from __future__ import annotations

from .....lowering.torch.builder.aten import Decomposition
from .....lowering.torch.decompositions import WITHOUT_FFT
from .broadcasts import EXPLICIT_BROADCASTS
from .double_pads import SEPARATING
from .rounding import power_as_integer, to_float8
from .single_taps import SUBSAMPLING
from .values import divisor, inside_axis


def _windowed(key: str) -> Decomposition:
    return lambda *operands: SUBSAMPLING[key](*operands) or SEPARATING[key](*operands)


COMMON_DECOMPOSITIONS: dict[str, Decomposition] = {
    **EXPLICIT_BROADCASTS,
    **WITHOUT_FFT,
    **SEPARATING,
    **{key: _windowed(key) for key in SUBSAMPLING},
    "divisor": divisor,
    "inside_axis": inside_axis,
    "power_as_integer": power_as_integer,
    "to_float8": to_float8,
}
