"""What several patterns ask of an op, at whichever opset."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from xdsl.ir import SSAValue

from ...dialects.onnx import OnnxOp, Yield, ops
from ...dialects.onnx.base import STORED_TYPES, encode_attributes, opset_at
from ...dialects.onnx.hints import stored_spec
from ...dialects.specs import TensorSpec, is_absent, refined
from ..facts import Facts
from ..values import Operand, array_of, value_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

_O = TypeVar("_O", bound=OnnxOp)


def operand(op: OnnxOp, index: int) -> SSAValue | None:
    """None if it is left out."""
    return op.args[index] if index < len(op.args) and not is_absent(op.args[index].type) else None


def integers(op: OnnxOp, index: int, attribute: str) -> list[int] | None:
    """A list that was an attribute and became an operand.

    It is empty if it is left out, and None if only run time knows it.
    """
    if (given := operand(op, index)) is None:
        return list(op.attribute(attribute) or ())
    array = array_of(given)
    return None if array is None else [int(item) for item in array.flat]


def scalar_of(value: SSAValue | None) -> Any:
    """The number in a constant of one element, of whatever rank."""
    array = array_of(value)
    return array.item() if array is not None and array.size == 1 else None


def in_either_order(op: OnnxOp) -> Iterator[tuple[SSAValue, SSAValue]]:
    """The two operands, and then the other way round if that means the same."""
    first, second = op.args
    yield first, second
    if isinstance(op, ops.Add | ops.Mul | ops.And | ops.Or):
        yield second, first


def with_constant(op: OnnxOp) -> tuple[SSAValue, NDArray[Any]] | None:
    """`op` as `x OP constant`."""
    pairs = ((x, array_of(other)) for x, other in in_either_order(op))
    return next(((x, array) for x, array in pairs if array is not None), None)


def has_one_result(op: OnnxOp) -> bool:
    return all(is_absent(type_) for type_ in op.result_types[1:])


def opset_around(op: OnnxOp) -> int:
    """That of an op which takes its place."""
    return opset_at(op.parent_op() or op)


def rebuilt(op: _O, operands: Sequence[Operand], like: OnnxOp | None = None, **changed: Any) -> _O:
    """A new op of the same operator and version, with the result types of `like` or its own.

    An attribute that is changed to None is removed.
    """
    kept = {name: x for name, x in op.attributes.items() if name not in (*changed, STORED_TYPES)}
    attributes = kept | encode_attributes(op.schema, changed)
    return type(op)([value_of(each) for each in operands], (like or op).result_types, attributes)


def must_stay(op: OnnxOp, facts: Facts) -> bool:
    """Whether its stored type gives a size to the scan outputs of a loop that makes no trip."""
    if not isinstance(op.parent_op(), ops.Loop | ops.Scan):
        return False
    for value in op.results:
        stored, fact = stored_spec(value), facts.known.get(value)
        known = fact.spec if fact else TensorSpec(None)
        if (
            isinstance(stored, TensorSpec)
            and isinstance(known, TensorSpec)
            and refined(stored, known) != known
            and any(isinstance(use.operation, Yield) for use in value.uses)
        ):
            return True
    return False
