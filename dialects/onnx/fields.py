"""An op's operands and results under their names, at whichever version the op has."""

from __future__ import annotations

import keyword
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Generic, TypeVar, cast

from xdsl.ir import Operation, SSAValue

from ..diagnostics import Diagnostic, Error
from ..placing import as_value, set_operands
from ..specs import NONE_TYPE, is_absent
from .base import Accessor, OnnxOp
from .schema import Formal, Schema
from .structural import NoValue

_T = TypeVar("_T")
_RENAMED = {"type": "element_type", "opset": "onnx_opset"}
_OWN_FIELDS = {"attributes", "location", "name", "op_type", "properties", "regions", "results"}


@lru_cache(maxsize=1024)
def field_name(name: str) -> str:
    """`transA` is `trans_a`. A name that Python or every op has already gets a `_`."""
    snake = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()
    is_taken = keyword.iskeyword(snake) or snake in _OWN_FIELDS or hasattr(OnnxOp, snake)
    return _RENAMED.get(name, snake + "_" * is_taken)


def _index_of(name: str, formals: Sequence[Formal], newest: Sequence[Formal]) -> int | None:
    """Where a formal of the newest version is in another one, which may call it otherwise."""
    names, newest_names = [x.name for x in formals], [x.name for x in newest]
    if name in names:
        return names.index(name)
    index = newest_names.index(name)
    return index if index < len(names) and names[index] not in newest_names else None


def _picked(values: Sequence[SSAValue], formals: Sequence[Formal], index: int | None) -> Any:
    if index is not None and formals[index].option == "variadic":
        return tuple(values[index:])
    if index is None or index >= len(values) or is_absent(values[index].type):
        return None
    return values[index]


class Result(Generic[_T]):
    """A value, None if it is left out, or a tuple if it is variadic."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, op: OnnxOp | None, owner: object = None) -> _T:
        if op is None:
            return self  # pyright: ignore[reportReturnType]
        formals = op.schema.outputs
        return _picked(
            op.results, formals, _index_of(self.name, formals, op.newest_schema().outputs)
        )

    def __set__(self, op: OnnxOp, value: object) -> None:
        raise AttributeError(f"{self.name!r} is a result: replace the op to change it")


class Operand(Generic[_T]):
    """As `Result`, and it can be set. In a version in which it is an attribute, it is that."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _index(self, op: OnnxOp) -> int | None:
        return _index_of(self.name, op.schema.inputs, op.newest_schema().inputs)

    def _attribute(self, op: OnnxOp) -> str | None:
        return attribute_for(op.schema, self.name)

    def __get__(self, op: OnnxOp | None, owner: object = None) -> _T:
        if op is None:
            return self  # pyright: ignore[reportReturnType]
        given = _picked(op.args, op.schema.inputs, self._index(op))
        if given is None and (attribute := self._attribute(op)):
            return op.attribute(attribute)
        return cast("_T", given)

    def __set__(self, op: OnnxOp, value: _T | Operation) -> None:
        given: Any = value
        index, attribute = self._index(op), self._attribute(op)
        if attribute is not None and not isinstance(value, SSAValue | Operation):
            op.set_attribute(attribute, value)
        elif index is not None:
            is_variadic = op.schema.inputs[index].option == "variadic"
            operands: list[Any] = [*op.args, *[None] * (index - len(op.args))]
            operands[index : None if is_variadic else index + 1] = given if is_variadic else [given]
            set_operands(op, with_absent_values(operands))
        elif value is not None:
            raise Error(Diagnostic.at(op, f"has no operand '{self.name}' at opset {op.opset}"))


def attribute_for(schema: Schema, operand: str) -> str | None:
    """The attribute of an old version that later became this operand."""
    return operand.lower() if operand.lower() in schema.attributes else None


def with_absent_values(operands: Sequence[SSAValue | Operation | None]) -> list[SSAValue]:
    given = list(operands)
    while given and given[-1] is None:
        given.pop()
    return [as_value(NoValue((), [NONE_TYPE]) if x is None else x) for x in given]


def fields_of(schemas: Sequence[Schema]) -> dict[str, Operand[Any] | Result[Any] | Accessor[Any]]:
    """Those of an operator's class, given its versions from the oldest to the newest."""
    fields: dict[str, Any] = {field_name(x.name): Operand(x.name) for x in schemas[-1].inputs}
    for name in sorted({name for schema in schemas for name in schema.attributes}):
        fields.setdefault(field_name(name), Accessor(name))
    for formal in schemas[-1].outputs:
        name = field_name(formal.name)
        fields[f"{name}_out" if name in fields else name] = Result(formal.name)
    return fields
