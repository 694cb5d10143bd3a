"""A sequence whose items have one shape is the rows of a tensor, since linalg has no lists."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import DType
from ....dialects.specs import TensorSpec
from ....dialects.torch import ATEN_OPS
from ...sizes import Size, same
from ...type_rules.registry import Shape
from .aten import Aten, aten_of
from .emitter import ir_type
from .values import Tensor, TensorList, static_spec


class StackedList(TensorList):
    """Its `ssa` list is dead code, unless something needs a real list."""

    def __init__(self, rows: Tensor) -> None:
        super().__init__(static_spec(rows.dtype, rows.shape[1:]))
        operands = aten_of(rows).operands("unbind.int", (rows, 0))
        self.ssa = aten_of(rows).shared(ATEN_OPS["unbind.int"], operands, ir_type(self.spec))
        self.rows = rows


def stack_of(aten: Aten, values: TensorList, dtype: DType, shape: Sequence[Size]) -> Tensor:
    """The rows of a stacked list, or of known items that all have this shape."""
    if isinstance(values, StackedList):
        return values.rows
    if not values.items:
        return aten.zeros([0, *shape], dtype)
    first, *rest = values.items
    return aten.stack([first, *rest], 0) if rest else aten.unsqueeze(first, 0)


def shared_shape(shapes: Sequence[Shape | None]) -> tuple[Size, ...] | None:
    """The first shape, if all are known to be equal."""
    first = shapes[0]
    if first is None:
        return None
    for shape in shapes:
        if shape is None or len(shape) != len(first) or not all(map(same, first, shape)):
            return None
    return tuple(size for size in first if size is not None)


def common_spec(specs: Sequence[TensorSpec]) -> TensorSpec:
    """The type of the items of a sequence that holds tensors of these types."""
    return reduce(_common, specs)


def _common(first: TensorSpec, second: TensorSpec) -> TensorSpec:
    if first.dtype is not second.dtype:
        raise Invalid(f"cannot put {first} and {second} in one sequence")
    if first.shape is None or second.shape is None or len(first.shape) != len(second.shape):
        return TensorSpec(first.dtype)
    return TensorSpec(
        first.dtype, tuple(a if a == b else None for a, b in zip(first.shape, second.shape))
    )
