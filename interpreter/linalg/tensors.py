"""The ops of the tensor dialect. Each checks what MLIR leaves undefined."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation

from ...dialects.attributes import to_python
from ...dialects.diagnostics import Invalid
from ..resources import reserve
from ..values import Array
from .bodies import Body, extract
from .elements import numpy_type


def _mixed(op: Operation, name: str, dynamic: Iterator[int]) -> list[int]:
    """One of an op's lists of sizes, of which some are operands."""
    return [next(dynamic) if n == DYNAMIC_INDEX else n for n in to_python(op.properties[name])]


def _filled(op: Operation, value: Any, *sizes: int) -> Array:
    type_: Any = op.results[0].type
    dynamic = iter(sizes)
    shape = [next(dynamic) if size < 0 else size for size in type_.get_shape()]
    if min(shape, default=0) < 0:
        raise Invalid(f"asks for a tensor of shape {shape}")
    return np.broadcast_to(np.array(value, numpy_type(type_)), shape)


def _empty(op: Operation, *sizes: int) -> Array:
    """NaN or ones, so that reading what was never written shows."""
    return _filled(op, 1 if numpy_type(op.results[0].type).kind in "biu" else math.nan, *sizes)


def _same(op: Operation, x: Array) -> Array:
    return x


def _bitcast(op: Operation, x: Array) -> Array:
    return x.view(numpy_type(op.results[0].type))


def _dim(op: Operation, x: Array, axis: int) -> int:
    return x.shape[axis]


def _extract(op: Operation, x: Array, *at: int) -> Any:
    return extract(x, *map(np.asarray, at))[()]


def _insert(op: Operation, value: Any, x: Array, *at: int) -> Array:
    _extract(op, x, *at)
    result = x.copy()
    result[at] = value
    return result


def _from_elements(op: Operation, *values: Any) -> Array:
    type_: Any = op.results[0].type
    return np.array(values, numpy_type(type_)).reshape(type_.get_shape())


def _merged(op: Operation, shape: Sequence[int]) -> tuple[int, ...]:
    groups: list[list[int]] = to_python(op.properties["reassociation"])
    return tuple(math.prod(shape[axis] for axis in group) for group in groups)


def _collapse(op: Operation, x: Array) -> Array:
    return x.reshape(_merged(op, x.shape))


def _expand(op: Operation, x: Array, *sizes: int) -> Array:
    shape = _mixed(op, "static_output_shape", iter(sizes))
    if _merged(op, shape) != x.shape or min(shape) < 0:
        raise Invalid(f"cannot expand shape {list(x.shape)} to {shape}")
    return x.reshape(shape)


def _reshape(op: Operation, x: Array, shape: Array) -> Array:
    return x.reshape(shape.tolist())


def _concat(op: Operation, *tensors: Array) -> Array:
    reserve([sum(x.size for x in tensors)], tensors[0].itemsize)
    return np.concatenate(tensors, to_python(op.properties["dim"]))


def _part(op: Operation, x: Array, operands: Sequence[int]) -> Array:
    dynamic = iter(operands)
    lists = [_mixed(op, f"static_{name}", dynamic) for name in ("offsets", "sizes", "strides")]
    part = x[*[slice(start, start + count * step, step) for start, count, step in zip(*lists)], ...]
    if list(part.shape) != lists[1] or min(lists[0], default=0) < 0:
        raise Invalid(f"has a slice of shape {lists[1]} at {lists[0]}, outside {list(x.shape)}")
    return part


def _extract_slice(op: Operation, x: Array, *operands: int) -> Array:
    part, type_ = _part(op, x, operands), op.results[0].type
    declared: list[int] = list(getattr(type_, "get_shape")())  # noqa: B009
    sizes: list[int] = to_python(op.properties["static_sizes"])
    kept: list[int] = []
    for size, actual in zip(sizes, part.shape):  # A result of lower rank lacks some axes of size 1.
        if size != 1 or declared[len(kept) : len(kept) + 1] == [1]:
            kept.append(actual)
    return part.reshape(kept)


def _insert_slice(op: Operation, source: Array, x: Array, *operands: int) -> Array:
    reserve(x.shape, x.itemsize)
    part = _part(op, result := x.copy(), operands)
    if [n for n in part.shape if n != 1] != [n for n in source.shape if n != 1]:
        raise Invalid(f"writes shape {list(source.shape)} into shape {list(part.shape)}")
    part[...] = source.reshape(part.shape)
    return result


def _pad(op: Operation, body: Body, x: Array, *operands: Any) -> Array:
    dynamic = iter(operands)
    lows, highs = _mixed(op, "static_low", dynamic), _mixed(op, "static_high", dynamic)
    if min(0, *lows, *highs) < 0:
        raise Invalid(f"has negative widths in {lows} and {highs}")
    reserve(shape := [*map(sum, zip(lows, x.shape, highs))], x.itemsize)
    (fill,) = body.run(np.indices(shape, sparse=True), body.bind(list(dynamic)))
    result = np.array(np.broadcast_to(fill, shape))
    result[*[slice(low, low + size) for low, size in zip(lows, x.shape)]] = x
    return result


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "builtin.unrealized_conversion_cast": _bitcast,
    "tensor.bitcast": _bitcast,
    "tensor.cast": _same,
    "tensor.collapse_shape": _collapse,
    "tensor.concat": _concat,
    "tensor.dim": _dim,
    "tensor.empty": _empty,
    "tensor.expand_shape": _expand,
    "tensor.extract": _extract,
    "tensor.extract_slice": _extract_slice,
    "tensor.from_elements": _from_elements,
    "tensor.insert": _insert,
    "tensor.insert_slice": _insert_slice,
    "tensor.reshape": _reshape,
    "tensor.splat": _filled,
}


def tensor_function(op: Operation) -> Callable[..., Any] | None:
    if op.name == "tensor.pad":
        return partial(_pad, op, Body(op))
    if op.name in _FUNCTIONS:
        return partial(_FUNCTIONS[op.name], op)
    return None
