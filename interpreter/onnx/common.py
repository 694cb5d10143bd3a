"""What the kernels of several families share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

import numpy as np

from ...dialects import dtypes
from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp
from ..resources import reserve
from ..values import Array, is_array, is_list


def ints(values: Array | Iterable[int]) -> list[int]:
    return values.reshape(-1).tolist() if is_array(values) else list(values)


def axis_in(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise Invalid(f"has axis {axis}, which is out of range for rank {rank}")
    return axis % rank


def axes_in(axes: Array | Iterable[int], rank: int) -> tuple[int, ...]:
    return tuple(axis_in(axis, rank) for axis in ints(axes))


def along(vector: Array, axis: int, rank: int) -> Array:
    """`vector`, shaped to broadcast from `axis` on against a tensor of that rank."""
    return vector.reshape(vector.shape + (1,) * (rank - axis - vector.ndim))


def broadcast_to_input(operand: Array, x: Array, role: str) -> Array:
    """For an operand that may be broadcast to fit `x`, but may not broadcast it."""
    try:
        return np.broadcast_to(operand, x.shape)
    except ValueError:
        shapes = f"{list(operand.shape)} to {list(x.shape)}"
        raise Invalid(f"cannot broadcast its {role} from {shapes}") from None


def positions(count: int) -> Array:
    return np.arange(count, dtype=np.int64)


def dtype_for(code: int | None, default: Any = np.float32) -> np.dtype[Any]:
    return dtypes.BY_ONNX_CODE[code].numpy if code else np.dtype(default)


def is_float(x: Array) -> bool:
    return dtypes.from_numpy(x.dtype).is_float


def lowest(dtype: np.dtype[Any]) -> Any:
    known = dtypes.from_numpy(dtype)
    return -np.inf if known.is_float else known.min


def highest(dtype: np.dtype[Any]) -> Any:
    known = dtypes.from_numpy(dtype)
    return np.inf if known.is_float else known.max


def widened(x: Array) -> Array:
    """`x`, with floats of under 32 bits as float32."""
    return x.astype(np.float32) if x.itemsize < 4 and is_float(x) else x


def rounds_once(function: Callable[..., Any]) -> Callable[..., Any]:
    """Have a kernel compute narrow floats in float32, and give its first operand's type."""

    @wraps(function)
    def wrapper(op: Any, first: Array, *others: Array | None) -> Any:
        made = function(op, widened(first), *[x if x is None else widened(x) for x in others])
        if is_list(made):
            return tuple(y.astype(first.dtype, copy=False) for y in made)
        return np.asarray(made).astype(first.dtype, copy=False)

    return wrapper


def reserve_broadcast(*operands: Array) -> None:
    if len({x.shape for x in operands if x.size > 1}) > 1:
        reserve(np.broadcast(*operands).shape, operands[-1].itemsize)


def truncated_quotient(a: Array, b: Array | int) -> Array:
    if not np.all(b) and a.size:
        raise Invalid("divides an integer by zero")
    return (a - np.fmod(a, b)) // b


def second_operand(op: OnnxOp, a: Array, b: Array) -> Array:
    """`b`, ready to broadcast against `a`. Before opset 7 an `axis` said where it starts."""
    if "axis" in op.attributes and op.attribute("broadcast"):
        b = along(b, op.attribute("axis") % max(a.ndim, 1), a.ndim)
    reserve_broadcast(a, b)
    return b


def filled(operands: Sequence[Any], count: int) -> list[Any]:
    """The first `count` operands, with None for those that were left out at the end."""
    return [*operands, *[None] * count][:count]
