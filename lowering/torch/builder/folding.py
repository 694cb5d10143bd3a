"""Results that need no op: an operand itself, or a constant."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import DType
from ...sizes import RuntimeValue, same
from ...type_rules.registry import Shape
from .values import Tensor, TensorList

if TYPE_CHECKING:
    from numpy.typing import NDArray

KEEPS_ORDER = frozenset(
    (
        "reshape",
        "flatten.using_ints",
        "broadcast_to",
        "repeat",
        "squeeze",
        "squeeze.dim",
        "slice.Tensor",
    )
)
"""If one of these keeps its operand's shape, it keeps each element in its place."""


def unchanged_operand(key: str, operands: Sequence[Any], shape: Any) -> Tensor | None:
    """The operand that the op would give back as it is."""
    first = operands[0]
    if key in KEEPS_ORDER:
        return first if _has_shape(first, shape) else None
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


def _has_shape(x: Tensor, shape: Shape | None) -> bool:
    if x.sizes is None or shape is None:
        return False
    return len(x.sizes) == len(shape) and all(map(same, x.sizes, shape))


class NotKnown(Exception):
    """Something is only known at run time."""


def kernel_argument(operand: Any, tensor: Callable[[Tensor], NDArray[Any] | None]) -> Any:
    """`operand` as a kernel takes it."""
    if isinstance(operand, Tensor):
        if (array := tensor(operand)) is None:
            raise NotKnown
        return array
    if isinstance(operand, RuntimeValue | TensorList):
        raise NotKnown
    if isinstance(operand, list | tuple):
        return [kernel_argument(item, tensor) for item in cast("Sequence[Any]", operand)]
    return operand.torch_code if isinstance(operand, DType) else operand


def run_kernel(key: str, arguments: list[Any]) -> Any:
    import numpy as np

    from ....interpreter.aten import kernel_for

    try:
        with np.errstate(all="ignore"):
            return kernel_for(key)(*arguments)
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise Invalid(f"cannot be evaluated on its constant operands: {error}") from None


def folded(key: str, operands: Sequence[Any]) -> Any:
    """What the interpreter gives, if all operands are small constants."""
    try:
        arguments = [kernel_argument(operand, lambda x: x.constant) for operand in operands]
    except NotKnown:
        return None
    from ....interpreter.aten import has_kernel

    return run_kernel(key, arguments) if has_kernel(key) else None


def weight_location(operands: Sequence[Any]) -> LocationAttr:
    """A weight that is reshaped, sliced or scaled keeps its name."""
    listed: Sequence[Any] = operands[0] if type(operands[0]) in (list, tuple) else operands
    weights = (x for x in listed if isinstance(x, Tensor) and x.dtype.is_float and x.rank)
    return next((x.location for x in weights if x.location is not UNKNOWN_LOC), UNKNOWN_LOC)
