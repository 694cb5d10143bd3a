"""Each operator's signature at each opset, read from a generated file instead of `onnx`."""

from __future__ import annotations

import json
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..diagnostics import Invalid
from ..specs import SequenceSpec, Spec, TensorSpec

# Each line is `["name",...]`, and is decoded only if a module uses that operator.
_LINES = {
    line[2 : line.index('"', 2)]: line
    for line in Path(__file__).with_name("schemas.jsonl").read_text("utf-8").splitlines()
}


@cache
def _row(name: str) -> Any:
    return json.loads(_LINES[name])[1]


NEWEST_OPSET: int = _row("#opset")


class Formal(NamedTuple):
    """An input or output."""

    name: str
    option: Literal["single", "optional", "variadic"]
    variable: str | None
    """Values with the same type variable have the same type."""
    types: frozenset[str]
    """What it may be, as `type_string` spells it."""


class AttributeSchema(NamedTuple):
    kind: str
    """The name of an `AttributeProto.AttributeType`."""
    required: bool
    default: Any


class Schema(NamedTuple):
    since: int
    inputs: tuple[Formal, ...]
    outputs: tuple[Formal, ...]
    min_inputs: int
    attributes: dict[str, AttributeSchema]


@lru_cache(maxsize=4096)
def schema_of(op_type: str, opset: int) -> Schema:
    def formals(rows: list[Any]) -> tuple[Formal, ...]:
        return tuple(Formal(n, o, v, frozenset(_row("#types")[types])) for n, o, v, types in rows)

    if not 1 <= opset <= NEWEST_OPSET:
        raise Invalid(f"has opset {opset}, but the known ones are 1 to {NEWEST_OPSET}")
    versions = [row for row in _row(op_type) if row[0] <= opset]
    if not versions:
        raise Invalid(f"does not exist at opset {opset}: it came with {_row(op_type)[0][0]}")
    since, inputs, outputs, min_inputs, attributes = versions[-1]
    described = {name: AttributeSchema(*row) for name, row in attributes.items()}
    return Schema(since, formals(inputs), formals(outputs), min_inputs, described)


def versions_of(op_type: str) -> list[int]:
    return [row[0] for row in _row(op_type)]


def formal_at(formals: tuple[Formal, ...], index: int) -> Formal | None:
    if index < len(formals):
        return formals[index]
    return formals[-1] if formals and formals[-1].option == "variadic" else None


def type_string(spec: Spec) -> str | None:
    """ONNX's name for a type, such as `seq(tensor(float))`, if its elements are known."""
    if isinstance(spec, TensorSpec):
        return spec.dtype and f"tensor({spec.dtype.onnx_name})"
    inner = type_string(spec.element)
    return inner and f"{'seq' if isinstance(spec, SequenceSpec) else 'optional'}({inner})"
