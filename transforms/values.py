"""Values as a pattern sees them: constants as arrays, producers, and casts."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from xdsl.ir import Operation, OpResult, SSAValue

from ..dialects.attributes import name_location
from ..dialects.constants import Elements, TensorAttr
from ..dialects.dtypes import BF16, F16, F32, F64, DType, from_numpy
from ..dialects.names import onnx_name, set_onnx_name
from ..dialects.onnx import ops
from ..dialects.onnx.base import ConstantBase, encode_attributes
from ..dialects.onnx.defaults import is_default
from ..dialects.onnx.opsets import settle_opset
from ..dialects.specs import (
    TensorSpec,
    innermost,
    onnx_type,
    spec_of,
    tensor_spec,
    torch_type,
)
from ..dialects.torch.literals import TensorLiteral
from .editing import UNKNOWN, constant_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, DTypeLike, NDArray

_FLOATS = (BF16, F16, F32, F64)
_O = TypeVar("_O", bound=Operation)
Operand: TypeAlias = "SSAValue | Operation | NDArray[Any] | np.generic"
"""A value, an op for its first result, or an array for a new constant."""


def array_of(value: SSAValue | Operation | ArrayLike | None) -> NDArray[Any] | None:
    """The read-only array of a constant of either dialect, or None if `value` is none.

    Numbers give their array, so that an operand which was once an attribute reads the same.
    An input's default value is no constant.
    """
    import numpy as np

    if not isinstance(value, SSAValue | Operation):
        return None if value is None else np.asarray(value)
    value = value_of(value)
    if isinstance(owner := value.owner, ConstantBase | TensorLiteral):
        return (
            None if owner.elements.data is None or is_default(owner) else owner.elements.to_array()
        )
    if (scalars := constant_of(value)) is UNKNOWN or scalars is None:
        return None
    return np.array(scalars)


def constant(array: ArrayLike, dtype: DTypeLike | None = None, name: str | None = None) -> OpResult:
    """A new `onnx.Constant`, in no block yet. `name` is its name as a weight."""
    attribute = TensorAttr.of(_elements(array, dtype))
    op = ops.Constant((), [attribute.type], {"value": attribute})
    if name is not None:
        op.location = name_location(name)
        set_onnx_name(op.result, name)
    return op.result


def element_type(value: SSAValue) -> DType | None:
    return tensor_spec(value.type).dtype


def cast(value: SSAValue | Operation, dtype: DTypeLike) -> SSAValue:
    """`value` with another element type: what it was widened from, a constant, or a new Cast."""
    import numpy as np

    value, wanted = value_of(value), from_numpy(np.dtype(dtype))
    if (own := element_type(value)) is wanted:
        return value
    if own in _FLOATS and wanted in _FLOATS:
        inner = producer(value, ops.Cast)
        if inner and element_type(inner.input) is wanted and wanted.bits < own.bits:
            return inner.input
        if (array := array_of(value)) is not None:
            with np.errstate(over="ignore"):
                return constant(array, wanted.numpy, onnx_name(value))
    return cast_op(value, wanted).result


def cast_op(value: SSAValue, dtype: DType) -> ops.Cast:
    spec = spec_of(value.type)
    result_type = onnx_type(TensorSpec(dtype, spec and innermost(spec).shape))
    to = encode_attributes(ops.Cast.newest_schema(), {"to": dtype.onnx_code})
    op = ops.Cast([value], [result_type], to)
    op.when_placed = partial(settle_opset, op)
    return op


def torch_constant(array: ArrayLike) -> OpResult:
    elements = _elements(array, None)
    spec = TensorSpec(elements.dtype, elements.shape)
    attribute = TensorAttr.of(elements, onnx_type(spec, True))
    return TensorLiteral((), [torch_type(spec)], {"value": attribute}).result


def _elements(given: ArrayLike, dtype: DTypeLike | None) -> Elements:
    import numpy as np

    array = np.asarray(given, dtype)
    # A large array is kept as a view, and its owner may go on to write to it.
    return Elements.from_array(array.copy() if array.flags.writeable else array)


def producer(value: SSAValue | None, kind: type[_O], *, single_use: bool = False) -> _O | None:
    """The op that gives `value`, if it is of that kind.

    With `single_use`, only if no other op uses any of its results, so that it dies with its user.
    """
    if value is None or not isinstance(op := value.owner, kind):
        return None
    if single_use:
        uses = (use for result in op.results for use in result.uses)
        users = (use.operation for use in uses if use.operation.parent_op() is not None)
        first = next(users, None)
        if any(user is not first for user in users):
            return None
    return op


def value_of(operand: Operand, is_torch: bool = False) -> SSAValue:
    if isinstance(operand, SSAValue):
        return operand
    if isinstance(operand, Operation):
        return operand.results[0]
    if not hasattr(operand, "dtype"):
        raise TypeError(f"expected a value, an op or an array, not {operand!r}")
    return torch_constant(operand) if is_torch else constant(operand)
