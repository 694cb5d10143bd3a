"""What a file or text says of a value's shape, which may be stale."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

from xdsl.ir import Attribute, Operation, OpResult, SSAValue, TypeAttribute

from ..attributes import array, to_python
from ..specs import (
    Spec,
    TensorSpec,
    compatible,
    innermost,
    onnx_type,
    refined,
    spec_of,
    without_shape,
)
from .base import STORED_TYPES


def stored_spec(value: SSAValue) -> Spec | None:
    if isinstance(value, OpResult) and STORED_TYPES in value.op.attributes:
        hints: Any = value.op.attributes[STORED_TYPES]
        hint: object = hints.data[value.index]
        spec = spec_of(hint) if isinstance(hint, TypeAttribute) else None
        return None if spec == TensorSpec(None) else spec  # The file gave a name and no type.
    spec = spec_of(value.type)
    # torch-mlir's importer writes an unknown shape as [].
    is_doubtful = value.type.name == "torch.vtensor" and spec and innermost(spec).shape == ()
    return None if is_doubtful else spec


def unlowered_spec(result: SSAValue) -> Spec | None:
    """The element type that the schema gives, else the file's, and the file's shape."""
    declared, stored = spec_of(result.type), stored_spec(result)
    if declared is None:
        return None
    spec = without_shape(declared)
    if isinstance(spec, TensorSpec) and isinstance(stored, TensorSpec) and compatible(spec, stored):
        spec = TensorSpec(spec.dtype or stored.dtype, stored.shape)
    return spec if innermost(spec).dtype else None


def hinted_types(end: Operation) -> list[Attribute]:
    """The types of a graph's outputs, with what the file adds to them.

    A terminator can hold those hints, so that they outlast the ops that gave the outputs.
    """
    hints: list[Any] = to_python(end.attributes.get(STORED_TYPES, array(())))
    types: list[Attribute] = []
    for index, value in enumerate(end.operands):
        has_hint = len(hints) == len(end.operands) and isinstance(hints[index], Attribute)
        stored = spec_of(hints[index]) if has_hint else stored_spec(value)
        known = spec_of(value.type)
        if isinstance(stored, TensorSpec) and isinstance(known, TensorSpec):
            types.append(
                onnx_type(refined(stored, known._replace(dtype=known.dtype or stored.dtype)))
            )
        else:
            types.append(value.type)
    return types


@contextmanager
def keeping_output_hints(end: Operation) -> Generator[None]:
    """Around rewrites that keep each output's value, but may give it a vaguer type."""
    before = hinted_types(end)
    yield
    end.attributes[STORED_TYPES] = array(before)
    if list(map(spec_of, hinted_types(end))) == list(map(spec_of, end.operand_types)):
        del end.attributes[STORED_TYPES]
