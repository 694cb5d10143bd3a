"""Results that need no op: an operand itself, a constant, or sizes known one by one."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr

from ...dialects.diagnostics import Invalid
from ...dialects.dtypes import BOOL, I32, I64, DType
from .. import sizes
from ..sizes import RuntimeValue, Size, Symbol, as_int, equal, high, less, low
from .values import Tensor, TensorList

if TYPE_CHECKING:
    from numpy.typing import NDArray

MAX_TRACKED_ELEMENTS = 64
_MAX_RECIPE_DEPTH = 48

_KEEPS_ELEMENTS_IN_PLACE = {"reshape", "flatten.using_ints", "broadcast_to", "repeat", "squeeze"}
_KEEPS_ELEMENTS_IN_PLACE |= {"slice.Tensor", "squeeze.dim"}
_MOVES = _KEEPS_ELEMENTS_IN_PLACE | {"permute", "transpose.int", "unsqueeze", "flip", "select.int"}
_MOVES |= {"cat", "stack", "index_select"}


def unchanged_operand(key: str, operands: Sequence[Any], shape: Any) -> Tensor | None:
    """The operand that the op would give back as it is."""
    first = operands[0]
    if key in _KEEPS_ELEMENTS_IN_PLACE:
        return first if shape is not None and first.sizes == tuple(shape) else None
    if key == "permute":
        return (
            first
            if first.sizes is not None and list(operands[1]) == list(range(first.rank))
            else None
        )
    if key == "transpose.int":
        return first if operands[1] == operands[2] else None
    if key == "cat":
        return first[0] if len(first) == 1 else None
    if key == "flip":
        return None if operands[1] else first
    return None


class _Unknown(Exception):
    pass


def _replaced(operand: Any, tensor: Callable[[Tensor], NDArray[Any] | None]) -> Any:
    """`operand` as a kernel takes it."""
    if isinstance(operand, Tensor):
        if (array := tensor(operand)) is None:
            raise _Unknown
        return array
    if isinstance(operand, RuntimeValue | TensorList):
        raise _Unknown
    if isinstance(operand, list | tuple):
        items: Sequence[Any] = operand  # pyright: ignore[reportUnknownVariableType]
        return [_replaced(item, tensor) for item in items]
    return operand.torch_code if isinstance(operand, DType) else operand


def _run_kernel(key: str, arguments: list[Any]) -> Any:
    import numpy as np

    from ...interpreter.aten import kernel_for

    try:
        with np.errstate(all="ignore"):
            return kernel_for(key)(*arguments)
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise Invalid(f"cannot be evaluated on its constant operands: {error}") from None


def folded(key: str, operands: Sequence[Any]) -> Any:
    """What the interpreter gives, if all operands are small constants."""
    try:
        arguments = [_replaced(operand, lambda x: x.constant) for operand in operands]
    except _Unknown:
        return None
    return _run_kernel(key, arguments)


def weight_location(operands: Sequence[Any]) -> LocationAttr:
    """A weight that is reshaped, sliced or scaled keeps its name."""
    listed: Sequence[Any] = operands[0] if isinstance(operands[0], list | tuple) else operands  # pyright: ignore[reportUnknownVariableType]
    weights = (x for x in listed if isinstance(x, Tensor) and x.dtype.is_float and x.rank)
    return next((x.location for x in weights if x.location is not UNKNOWN_LOC), UNKNOWN_LOC)


def _truncated(first: Size, second: Size) -> Size:
    if low(first) < 0 or low(second) < 0 or second == 0:
        raise _Unknown
    return first // second


def _divided(first: Size, second: Size, mode: str | None) -> Size:
    if mode is None:
        raise _Unknown
    return _truncated(first, second)


def _converted(item: Size, dtype: DType, *_: object) -> Size:
    if dtype is BOOL:
        return item if low(item) >= 0 and high(item) <= 1 else 1 - as_int(equal(item, 0))
    if dtype is I32 and not (
        low(item) >= I32.min and high(item) <= max(I32.max, low(item) >= 0 and sizes.MAX_SIZE)
    ):
        raise _Unknown
    return item


_ARITHMETIC: dict[str, Callable[..., Size]] = {
    "add": lambda a, b, alpha: a + b * alpha,
    "sub": lambda a, b, alpha: a - b * alpha,
    "rsub": lambda a, b, alpha: b - a * alpha,
    "mul": operator.mul,
    "neg": operator.neg,
    "abs": lambda a: sizes.maximum(a, -a),
    "div": lambda a, b, mode=None: _divided(a, b, mode),
    "remainder": lambda a, b: _truncated(a, b) * 0 + a % b,
    "maximum": sizes.maximum,
    "minimum": sizes.minimum,
    "eq": lambda a, b: as_int(equal(a, b)),
    "ne": lambda a, b: as_int(sizes.negation(equal(a, b))),
    "lt": lambda a, b: as_int(less(a, b)),
    "gt": lambda a, b: as_int(less(b, a)),
    "le": lambda a, b: as_int(sizes.negation(less(b, a))),
    "ge": lambda a, b: as_int(sizes.negation(less(a, b))),
    "logical_not": lambda a: as_int(sizes.negation(equal(_converted(a, BOOL), 1))),
    "logical_and": lambda a, b: _converted(a, BOOL) * _converted(b, BOOL),
    "logical_or": lambda a, b: sizes.maximum(_converted(a, BOOL), _converted(b, BOOL)),
    "where": lambda chosen, a, b: sizes.select(equal(chosen, 1), a, b),
}
_CAN_OVERFLOW = ("add", "sub", "rsub", "mul", "neg", "abs")


def _items(tensor: Tensor) -> NDArray[Any] | None:
    if tensor.items is not None or tensor.dtype not in (I64, I32, BOOL):
        return tensor.items
    known = tensor.constant
    return None if known is None else known.astype("int64").astype(object)


def tracked(key: str, operands: Sequence[Any], dtype: DType) -> NDArray[Any] | None:
    """The result's elements as sizes, if those of the operands are known that way."""
    import numpy as np

    name = key.partition(".")[0]
    try:
        if key in _MOVES:
            data = _replaced(operands[0], _items)
            rest = [_replaced(operand, lambda x: x.constant) for operand in operands[1:]]
            result = _run_kernel(key, [data, *rest])
        elif name == "to":
            result = np.frompyfunc(_converted, 2, 1)(_replaced(operands[0], _items), dtype)
        elif name == "prod" and operands[0].sizes and operands[0].rank == 1 and dtype is I64:
            result = np.full(
                (1,) * bool(operands[2]), sizes.product(_replaced(operands[0], _items))
            )
        elif name in _ARITHMETIC and (dtype is I64 or name not in _CAN_OVERFLOW):
            if any(isinstance(operand, float | sizes.Real) for operand in operands):
                return None
            arguments = [x if isinstance(x, Symbol) else _replaced(x, _items) for x in operands]
            result = np.frompyfunc(_ARITHMETIC[name], len(arguments), 1)(*arguments)
        else:
            return None
    except _Unknown:
        return None
    items = np.asarray(result, object)
    too_deep = any(isinstance(x, Symbol) and x.depth > _MAX_RECIPE_DEPTH for x in items.flat)
    return None if too_deep else items
