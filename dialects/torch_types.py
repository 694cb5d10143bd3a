"""The torch dialect's types, spelled as torch-mlir spells them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from xdsl.ir import Attribute, Data, TypeAttribute

from .onnx_types import PlainType

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer

_Shape = tuple[int | None, ...]


class IntType(PlainType):
    name = "torch.int"


class FloatType(PlainType):
    name = "torch.float"


class BoolType(PlainType):
    name = "torch.bool"


class StringType(PlainType):
    name = "torch.str"


class NoneType(PlainType):
    name = "torch.none"


class NumberType(PlainType):
    name = "torch.number"


class DeviceType(PlainType):
    name = "torch.Device"


class _Tensor(Data[tuple[_Shape | None, Attribute | None]], TypeAttribute):
    @property
    def shape(self) -> _Shape | None:
        return self.data[0]

    @property
    def element(self) -> Attribute | None:
        return self.data[1]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[_Shape | None, Attribute | None]:
        def size() -> int | None:
            if parser.parse_optional_punctuation("?"):
                return None
            return parser.parse_integer(allow_boolean=False, allow_negative=False)

        if not parser.parse_optional_punctuation("<"):
            return None, None
        shape = None
        if not parser.parse_optional_punctuation("*"):
            shape = tuple(parser.parse_comma_separated_list(parser.Delimiter.SQUARE, size))
        parser.parse_punctuation(",")
        element = None if parser.parse_optional_keyword("unk") else parser.parse_type()
        parser.parse_punctuation(">")
        return shape, element

    def print_parameter(self, printer: Printer) -> None:
        if self.data == (None, None):
            return
        sizes = ",".join("?" if size is None else str(size) for size in self.shape or ())
        printer.print_string("<*," if self.shape is None else f"<[{sizes}],")
        if self.element is None:
            printer.print_string("unk")
        else:
            printer.print_attribute(self.element)
        printer.print_string(">")


class ValueTensorType(_Tensor):
    name = "torch.vtensor"


class MutableTensorType(_Tensor):
    name = "torch.tensor"


def _parse_nested(parser: AttrParser) -> Attribute:
    """A type inside another, which may leave out `!torch.`."""
    if (name := parser.parse_optional_identifier()) is None:
        return parser.parse_type()
    if (found := _BY_NAME.get(f"torch.{name}")) is None:
        parser.raise_error(f"unknown torch type '{name}'")
    return found(found.parse_parameter(parser))


def _print_nested(printer: Printer, type_: Attribute) -> None:
    if type_.name in _BY_NAME:
        printer.print_string(type_.name.removeprefix("torch."))
        cast("Data[Any]", type_).print_parameter(printer)
    else:
        printer.print_attribute(type_)


class _Container(Data[Attribute], TypeAttribute):
    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Attribute:
        with parser.in_angle_brackets():
            return _parse_nested(parser)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            _print_nested(printer, self.data)


class ListType(_Container):
    name = "torch.list"


class OptionalType(_Container):
    name = "torch.optional"


class _Product(Data[tuple[Attribute, ...]], TypeAttribute):
    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Attribute, ...]:
        angle = parser.Delimiter.ANGLE
        return tuple(parser.parse_comma_separated_list(angle, lambda: _parse_nested(parser)))

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_list(self.data, lambda item: _print_nested(printer, item))


def _named(base: type[Data[Any]], *names: str) -> list[type[Data[Any]]]:
    """Types that only the torch ops outside our set use."""
    return [type(name, (base,), {"name": f"torch.{name}"}) for name in names]


TYPES: list[type[Data[Any]]] = [
    *(IntType, FloatType, BoolType, StringType, NoneType, NumberType, DeviceType),
    *(ValueTensorType, MutableTensorType, ListType, OptionalType),
    *_named(_Product, "tuple", "union", "dict"),
    *_named(PlainType, "any", "Generator", "qint8", "quint8", "qint16", "qint32"),
]
_BY_NAME = {type_.name: type_ for type_ in TYPES}

INT, FLOAT, BOOL = IntType(None), FloatType(None), BoolType(None)
STR, NONE = StringType(None), NoneType(None)
ANY_TENSOR = ValueTensorType((None, None))
