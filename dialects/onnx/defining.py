"""A short way for an extension to write a schema."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from .schema import AttributeSchema, Formal, Schema

_KINDS = {int: "INT", float: "FLOAT", str: "STRING"}
_OPTIONS: dict[str, Literal["optional", "variadic"]] = {"?": "optional", "*": "variadic"}


def define_schema(
    inputs: Mapping[str, str],
    outputs: Mapping[str, str],
    types: Mapping[str, Sequence[str]] = {},
    attributes: Mapping[str, Any] = {},
    since: int = 1,
) -> Schema:
    """One version of an operator.

    `inputs` and `outputs` give each name a variable of `types`, or an element type as ONNX spells
    it. A name that ends in `?` is optional, and one that ends in `*` is variadic. An attribute has
    its default, or its type if it is required (`list[int]`) or has no default (`int | None`).
    """

    def formal(name: str, variable: str) -> Formal:
        allowed = frozenset(f"tensor({element})" for element in types.get(variable, [variable]))
        return Formal(name.rstrip("?*"), _OPTIONS.get(name[-1], "single"), variable, allowed)

    operands = tuple(formal(*entry) for entry in inputs.items())
    results = tuple(formal(*entry) for entry in outputs.items())
    needed = [index + 1 for index, given in enumerate(operands) if given.option != "optional"]
    described = {name: _attribute(given) for name, given in attributes.items()}
    return Schema(since, operands, results, max(needed, default=0), described)


def _attribute(given: Any) -> AttributeSchema:
    if type(None) in get_args(given):
        return AttributeSchema(_kind(get_args(given)[0]), False, None)
    if isinstance(given, type) or get_origin(given):
        return AttributeSchema(_kind(given), True, None)
    default: Any = given
    kind = _kind(type(default[0])) + "S" if type(given) is list else _kind(type(default))
    return AttributeSchema(kind, False, default)


def _kind(type_: Any) -> str:
    if get_origin(type_) is list:
        return _kind(get_args(type_)[0]) + "S"
    if type_ not in _KINDS:
        raise TypeError(f"an attribute is an int, a float, a str or a list of one, not {type_}")
    return _KINDS[type_]
