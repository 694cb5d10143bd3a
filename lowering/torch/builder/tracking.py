"""Small integer tensors, followed element by element, so that shape arithmetic leaves no op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ....dialects.dtypes import BOOL, I32, I64, DType
from ... import sizes
from ...sizes import Real, Size, Symbol, as_int, equal, high, less, low, negation
from .folding import KEEPS_ORDER, NotKnown, kernel_argument, run_kernel
from .values import Tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_TRACKED_ELEMENTS = 64
TRACKED_TYPES = (I64, I32, BOOL)
_MAX_RECIPE_DEPTH = 48
_MOVES = KEEPS_ORDER | {
    "permute",
    "transpose.int",
    "unsqueeze",
    "flip",
    "select.int",
    "cat",
    "stack",
    "index_select",
}


def _divisor(dividend: Size, divisor: Size) -> Size:
    """Rounding down and truncating agree unless something is negative."""
    if low(dividend) < 0 or low(divisor) < 0 or divisor == 0:
        raise NotKnown
    return divisor


def _truth(item: Size) -> Size:
    return item if low(item) >= 0 and high(item) <= 1 else as_int(negation(equal(item, 0)))


def _as_int32(item: Size) -> Size:
    """A model that casts a size to int32 takes it to fit."""
    if not (sizes.is_size(item) or I32.min <= low(item) <= high(item) <= I32.max):
        raise NotKnown
    return item


_UNARY: dict[str, Callable[[Size], Size]] = {
    "neg": lambda a: -a,
    "abs": lambda a: sizes.maximum(a, -a),
    "logical_not": lambda a: as_int(negation(equal(_truth(a), 1))),
}
_BINARY: dict[str, Callable[[Size, Size], Size]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "rsub": lambda a, b: b - a,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a // _divisor(a, b),
    "remainder": lambda a, b: a % _divisor(a, b),
    "maximum": sizes.maximum,
    "minimum": sizes.minimum,
    "eq": lambda a, b: as_int(equal(a, b)),
    "ne": lambda a, b: as_int(negation(equal(a, b))),
    "lt": lambda a, b: as_int(less(a, b)),
    "gt": lambda a, b: as_int(less(b, a)),
    "le": lambda a, b: as_int(negation(less(b, a))),
    "ge": lambda a, b: as_int(negation(less(a, b))),
    "logical_and": lambda a, b: _truth(a) * _truth(b),
    "logical_or": lambda a, b: sizes.maximum(_truth(a), _truth(b)),
}
_WITH_ALPHA = ("add", "sub", "rsub")
_CAN_OVERFLOW = (*_WITH_ALPHA, "mul", "neg", "abs")


def _where(chosen: Size, then: Size, otherwise: Size) -> Size:
    return sizes.select(equal(chosen, 1), then, otherwise)


def _items(tensor: Tensor) -> NDArray[Any] | None:
    if tensor.items is not None or tensor.dtype not in TRACKED_TYPES:
        return tensor.items
    known = tensor.constant
    return None if known is None else known.astype("int64").astype(object)


def _each(function: Callable[..., Size], *operands: Any) -> Any:
    import numpy as np

    if any(isinstance(operand, float | Real) for operand in operands):
        raise NotKnown
    arguments: list[Any] = [
        x if isinstance(x, Symbol) else kernel_argument(x, _items) for x in operands
    ]
    return np.frompyfunc(function, len(arguments), 1)(*arguments)


def _evaluated(key: str, operands: Sequence[Any], dtype: DType) -> Any:
    name, first = key.partition(".")[0], operands[0]
    if key not in _MOVES and not isinstance(first, Tensor):
        raise NotKnown
    if key in _MOVES:
        rest = [kernel_argument(operand, lambda x: x.constant) for operand in operands[1:]]
        return run_kernel(key, [kernel_argument(first, _items), *rest])
    if name == "to":
        return (
            kernel_argument(first, _items)
            if dtype is I64
            else _each(_truth if dtype is BOOL else _as_int32, first)
        )
    is_from_sizes = any(isinstance(x, Tensor) and x.items is not None for x in operands)
    if not is_from_sizes and first.numel != 1:  # One op on a constant beats one for each element.
        raise NotKnown
    if name == "where":
        return _each(_where, *operands)
    if name == "prod" and first.rank == 1 and dtype is I64:
        total = sizes.product(kernel_argument(first, _items))
        return [total] if operands[2] else total
    if (name in _CAN_OVERFLOW and dtype is not I64) or (name in _WITH_ALPHA and operands[2] != 1):
        raise NotKnown
    if name in _UNARY:
        return _each(_UNARY[name], first)
    if name in _BINARY:
        return _each(_BINARY[name], *operands[:2])
    raise NotKnown


def tracked(key: str, operands: Sequence[Any], dtype: DType) -> NDArray[Any] | None:
    """The result's elements as sizes, if those of the operands are known that way."""
    import numpy as np

    try:
        items = np.asarray(_evaluated(key, operands, dtype), object)
    except NotKnown:
        return None
    too_deep = any(isinstance(x, Symbol) and x.depth > _MAX_RECIPE_DEPTH for x in items.flat)
    return None if too_deep else items


def _some_items(tensor: Tensor) -> NDArray[Any] | None:
    import numpy as np

    if not isinstance(tensor.numel, int) or tensor.numel > MAX_TRACKED_ELEMENTS:
        return None
    known = _items(tensor) if tensor.some_items is None else tensor.some_items
    return np.full([*map(low, tensor.shape)], None) if known is None else known


def _is_partly_known(tensor: Tensor) -> bool:
    return tensor.some_items is not None or _items(tensor) is not None


def partly_tracked(key: str, operands: Sequence[Any], result: Tensor) -> NDArray[Any] | None:
    """What is known of integers that are only moved, such as pads of which one is computed."""
    if key not in _MOVES or result.dtype is not I64:
        return None
    if not isinstance(result.numel, int) or result.numel > MAX_TRACKED_ELEMENTS:
        return None
    sources: Any = operands[0] if key in ("cat", "stack") else operands[:1]
    if type(sources) not in (list, tuple) or not any(map(_is_partly_known, sources)):
        return None
    try:
        rest = [kernel_argument(operand, lambda x: x.constant) for operand in operands[1:]]
        moved = run_kernel(key, [kernel_argument(operands[0], _some_items), *rest])
    except NotKnown:
        return None
    return moved
