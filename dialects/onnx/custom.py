"""Operators outside ONNX's default set. Text spells them all `onnx.Custom`, as onnx-mlir does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, ClassVar, Self, cast

from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr
from xdsl.ir import Attribute, Region, SSAValue

from ...support.extensions import load_extensions, register
from ..attributes import string, to_python
from ..base import traits
from ..diagnostics import Invalid
from .base import OnnxOp, decode_attribute
from .fields import fields_of
from .schema import NO_SCHEMA, Key, Schema, declare_schemas, folder_of, newest_opset, schema_of

_CLASSES: dict[Key, type[Custom]] = {}


class _NameAttribute:
    """`domain` or `op_type` of an operator that has no class of its own."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, op: Custom | None, owner: object = None) -> Any:
        return _name_in(op.attributes if op else {}, self.name)


class Custom(OnnxOp):
    """An operator named by `domain_name` and `function_name`.

    It has `domain`, `op_type`, `opset`, and `attribute(name, default)` for a Python value.
    One that has a schema has a subclass, `class Gelu(Custom, domain="com.microsoft")`, and
    `Custom(...)` with its names makes that.
    """

    name = "onnx.Custom"
    traits = traits()
    domain = cast("str", _NameAttribute("domain_name"))
    op_type = cast("str", _NameAttribute("function_name"))
    has_schema: ClassVar[bool] = False
    OWN_ATTRIBUTES = ("domain_name", "function_name", "domain_version", "region_names")

    def __init_subclass__(cls, domain: str | None = None, schemas: Sequence[Schema] = ()) -> None:
        if domain is not None:
            cls.domain, cls.op_type, cls.has_schema = domain, cls.__name__, True
            register(_CLASSES, (domain, cls.op_type), cls, cls.__module__)
            if schemas:
                declare_schemas((domain, cls.op_type), schemas)
                for name, field in fields_of(sorted(schemas, key=lambda x: x.since)).items():
                    if name not in vars(cls):
                        setattr(cls, name, field)

    def __new__(
        cls,
        operands: Sequence[SSAValue] = (),
        result_types: Sequence[Attribute] = (),
        attributes: Mapping[str, Attribute] | None = None,
        *_: Any,
        **__: Any,
    ) -> Self:
        kind: Any = cls
        if cls is Custom and attributes:
            domain, op_type = (_name_in(attributes, name) for name in cls.OWN_ATTRIBUTES[:2])
            kind = custom_class(domain, op_type)
        return object.__new__(kind)

    def __init__(
        self,
        operands: Sequence[SSAValue] = (),
        result_types: Sequence[Attribute] = (),
        attributes: Mapping[str, Attribute] | None = None,
        regions: Sequence[Region] = (),
        location: LocationAttr = UNKNOWN_LOC,
    ) -> None:
        super().__init__(operands, result_types, attributes, regions, location)
        if self.has_schema:
            self.attributes.setdefault("domain_name", string(self.domain))
            self.attributes.setdefault("function_name", string(self.op_type))

    @property
    def title(self) -> str:
        return f"{self.domain or 'onnx'}.{self.op_type}" if self.has_schema else self.name

    @property
    def opset(self) -> int:
        """The version of its domain."""
        if (given := self.attributes.get("domain_version")) is not None:
            return decode_attribute(given)
        return newest_opset(self.op_type, self.domain) if self.has_schema else 1

    @property
    def schema(self) -> Schema:
        return schema_of(self.op_type, self.opset, self.domain) if self.has_schema else NO_SCHEMA

    def attribute(self, name: str, default: Any = None) -> Any:
        """One that is not given is `default`, or else what the schema says."""
        if name in self.attributes or (self.has_schema and default is None):
            return super().attribute(name)
        return default

    def verify_(self) -> None:
        names = [self.attributes.get("function_name"), self.attributes.get("domain_name")]
        if names[0] is None or any(x and not isinstance(to_python(x), str) for x in names):
            raise Invalid("needs strings as its 'function_name' and 'domain_name'")
        if type(self.opset) is not int:
            raise Invalid("needs an integer as its 'domain_version'")
        if self.has_schema:
            super().verify_()


def _name_in(attributes: Mapping[str, Attribute], name: str) -> str:
    given = attributes.get(name)
    return "" if given is None else str(to_python(given))


def custom_class(domain: str, op_type: str) -> type[Custom]:
    """The operator's own class, or `Custom`. A domain's classes are imported on first use."""
    if (domain, op_type) not in _CLASSES and (folder := folder_of(domain)):
        import_module(f".{folder}", __package__)
    if (domain, op_type) not in _CLASSES:
        load_extensions()
    return _CLASSES.get((domain, op_type), Custom)
