"""A pad, or a window that pads, right after a pad with another fill.

IREE cannot compile the op before the two. A copy keeps them apart.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from .....dialects.torch.aten import AtenOp
from .....dialects.torch.literals import ScalarConstant
from .....lowering.torch.builder import Aten, Tensor, aten_of
from .....lowering.torch.builder.aten import Decomposition


def _follows_another_fill(x: Tensor, fill: object) -> bool:
    op = x.ssa.owner if x.ssa is not None else None
    if not isinstance(op, AtenOp) or op.key not in ("pad", "constant_pad_nd"):
        return False
    own = op.args[-1].owner
    is_same = isinstance(own, ScalarConstant) and (own.value or 0) == (fill or 0)
    return not is_same and op.args[0].owner is not aten_of(x).entry


def _apart(
    key: str, widths_at: int, fill_of: Callable[[Tensor, Sequence[Any]], object]
) -> Decomposition:
    def apart(aten: Aten, x: Tensor, *rest: Any) -> Any:
        widths: object = rest[widths_at]
        is_padded = not isinstance(widths, Sequence) or any(n != 0 for n in rest[widths_at])
        rounds_up = "pool" in key and rest[4 if "max" in key else 3]
        if not (is_padded or rounds_up) or not x.sizes:
            return None
        if not _follows_another_fill(x, fill_of(x, rest)):
            return None
        size = x.size(-1)
        places = aten.clamp(aten.iota(size), None, size - 1)
        (copy,) = aten.emit("index_select", [x, x.rank - 1, places], [x.dtype], [x.sizes])
        return aten.call(key, copy, *rest)

    return apart


def _given(_: Tensor, rest: Sequence[Any]) -> object:
    return rest[-1]


def _zero(*_: object) -> object:
    return 0


def _least(x: Tensor, _: object) -> object:
    return -math.inf if x.dtype.is_float else x.dtype.min


_AXES = (1, 2, 3)
_PADDING = [
    ("pad", 0, _given),
    ("constant_pad_nd", 0, _given),
    ("convolution", 3, _zero),
    *[(f"avg_pool{n}d", 2, _zero) for n in _AXES],
    *[(f"max_pool{n}d{end}", 2, _least) for n in _AXES for end in ("", "_with_indices")],
]
SEPARATING: dict[str, Decomposition] = {entry[0]: _apart(*entry) for entry in _PADDING}
