"""Each operator's signature at each opset, read from a generated file instead of `onnx`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..diagnostics import Invalid
from ..specs import SequenceSpec, Spec, TensorSpec

Key = tuple[str, str]
"""An operator's domain and name. The default domain is the empty string."""

FOLDERS = {"com.microsoft": "microsoft", "ai.onnx.ml": "ml"}
"""Where a domain's ops, kernels and rules are, below those of the default domain."""


def folder_of(domain: str) -> str | None:
    """The folder for an `onnx.Custom`. onnxruntime puts some of its own in the default domain."""
    return FOLDERS.get(domain or "com.microsoft")


@cache
def _lines(domain: str) -> dict[str, str]:
    """Each line is `["name",...]`, and is decoded only if a module uses that operator."""
    path = Path(__file__).parent / FOLDERS.get(domain, "") / "schemas.jsonl"
    return {line[2 : line.index('"', 2)]: line for line in path.read_text("utf-8").splitlines()}


@cache
def _row(domain: str, name: str) -> Any:
    return json.loads(_lines(domain)[name])[1]


NEWEST_OPSET: int = _row("", "#opset")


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


NO_SCHEMA = Schema(1, (), (), 0, {})
"""That of an operator which nobody has declared."""

_DECLARED: dict[Key, list[Schema]] = {}


def declare_schemas(key: Key, schemas: Sequence[Schema]) -> None:
    """Add the versions of an extension's operator."""
    _DECLARED[key] = sorted(schemas, key=lambda schema: schema.since)
    schema_of.cache_clear()


@cache
def _generated(op_type: str, domain: str) -> list[Schema]:
    def formals(rows: list[Any]) -> tuple[Formal, ...]:
        type_sets = _row(domain, "#types")
        return tuple(Formal(n, o, v, frozenset(type_sets[types])) for n, o, v, types in rows)

    versions: list[Schema] = []
    for since, inputs, outputs, min_inputs, attributes in _row(domain, op_type):
        described = {name: AttributeSchema(*row) for name, row in attributes.items()}
        versions.append(Schema(since, formals(inputs), formals(outputs), min_inputs, described))
    return versions


def _history(op_type: str, domain: str) -> list[Schema]:
    return _DECLARED.get((domain, op_type)) or _generated(op_type, domain)


def newest_opset(op_type: str, domain: str = "") -> int:
    declared = _DECLARED.get((domain, op_type))
    return declared[-1].since if declared else _row(domain, "#opset")


@lru_cache(maxsize=4096)
def schema_of(op_type: str, opset: int, domain: str = "") -> Schema:
    newest = newest_opset(op_type, domain)
    if (domain, op_type) not in _DECLARED and not 1 <= opset <= newest:
        raise Invalid(f"has opset {opset}, but the known ones are 1 to {newest}")
    history = _history(op_type, domain)
    if opset < history[0].since:
        raise Invalid(f"does not exist at opset {opset}: it came with {history[0].since}")
    return next(schema for schema in reversed(history) if schema.since <= opset)


def versions_of(op_type: str, domain: str = "") -> list[int]:
    return [schema.since for schema in _history(op_type, domain)]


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
