"""Every use of xDSL's private names, and of how it lays out its attributes.

A new release of xDSL that keeps its public interface can break only this module.
"""

# pyright: reportPrivateUsage=false

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from xdsl.context import Context
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Block, Data, Dialect, Operation, SSAValue, SSAValues, Use
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer

_A = TypeVar("_A", bound=Attribute)
_D = TypeVar("_D", bound=Data[Any])
_NONE = builtin.NoneAttr()


def _unchecked(kind: type[_A], **fields: object) -> _A:
    """An attribute whose fields are known to be valid: a tenth of the constructor's cost."""
    attribute = object.__new__(kind)
    vars(attribute).update(fields)
    return attribute


def new_data(kind: type[_D], data: object) -> _D:
    return _unchecked(kind, data=data)


def new_integer(value: int, type_: Attribute) -> Attribute:
    kind: Any = builtin.IntegerAttr
    return _unchecked(kind, value=_unchecked(builtin.IntAttr, data=value), type=type_)


def new_float(value: float, type_: Attribute) -> Attribute:
    kind: Any = builtin.FloatAttr
    return _unchecked(kind, value=_unchecked(builtin.FloatData, data=value), type=type_)


def new_dense(type_: Attribute, data: object) -> Attribute:
    """On the bytes of `data`, which are not copied."""
    kind: Any = builtin.DenseIntOrFPElementsAttr
    return _unchecked(kind, type=type_, data=_unchecked(builtin.BytesAttr, data=data))


def new_tensor_type(element: Attribute, sizes: Iterable[int]) -> Attribute:
    kind: Any = builtin.TensorType
    shape = _new_array(_unchecked(builtin.IntAttr, data=size) for size in sizes)
    return _unchecked(kind, shape=shape, element_type=element, encoding=_NONE)


def new_function_type(
    inputs: Iterable[Attribute], outputs: Iterable[Attribute]
) -> builtin.FunctionType:
    return _unchecked(builtin.FunctionType, inputs=_new_array(inputs), outputs=_new_array(outputs))


def _new_array(items: Iterable[Attribute]) -> Attribute:
    kind: Any = builtin.ArrayAttr
    return _unchecked(kind, data=tuple(items))


def new_name_location(name: builtin.StringAttr, inner: Attribute) -> builtin.NameLoc:
    return _unchecked(builtin.NameLoc, desc=name, location=inner)


def new_file_location(
    filename: builtin.StringAttr, line: builtin.IntAttr, column: builtin.IntAttr
) -> builtin.FileLineColLoc:
    return _unchecked(builtin.FileLineColLoc, filename=filename, line=line, column=column)


def set_type(value: SSAValue, type_: Attribute) -> None:
    """In place. xDSL's rewriter makes a new value, which takes time for each of its uses."""
    value._type = type_


def set_exact_name(value: SSAValue, name: str) -> None:
    """`name_hint` would make `x` of both `x_1` and `x_2`."""
    value._name = name


def operands_of(op: Operation) -> tuple[SSAValue, ...]:
    """Without the view that `operands` builds on each call."""
    return op._operands


def give_first_operands(op: Operation, operands: Sequence[SSAValue]) -> None:
    """For an op that `Operation.__init__`, which is slow, has not seen."""
    uses: list[Use] = []
    for operand in operands:
        following = operand.first_use
        operand.first_use = use = Use(op, len(uses), None, following)
        if following is not None:
            following._prev_use = use
        uses.append(use)
    op._operands = SSAValues(operands)
    op._operand_uses = tuple(uses)


def append_new(block: Block, op: Operation) -> None:
    """`block.add_op` without its checks, for an op that has just been made."""
    op.parent, last = block, block._last_op
    if last is None:
        block._first_op = op
    else:
        last._next_op, op._prev_op = op, last
    block._last_op = op


def resume_from(parser: AttrParser, position: int) -> None:
    parser._resume_from(position)


class _Opened:
    """A base that gives private methods of xDSL a name without the underscore.

    Where a subclass overrides that name, xDSL's own code calls the override too.
    """

    def __init_subclass__(cls) -> None:
        opened = [base for base in cls.__mro__[1:] if _Opened in base.__bases__]
        for name in (name for base in opened for name in vars(base) if name[0] != "_"):
            if name in vars(cls):
                setattr(cls, f"_{name}", vars(cls)[name])


class OpenParser(_Opened, Parser):
    builtin_integer_type_regex = Parser._builtin_integer_type_regex
    parse_alias_def = Parser._parse_alias_def
    parse_attribute_entry = Parser._parse_attribute_entry
    parse_block_body = Parser._parse_block_body
    parse_builtin_densearray_attr = Parser._parse_builtin_densearray_attr
    parse_dense_literal_type = Parser._parse_dense_literal_type
    parse_extended_type_or_attribute = Parser._parse_extended_type_or_attribute
    parse_generic_operation = Parser._parse_generic_operation
    parse_location = Parser._parse_location
    parse_op_result_list = Parser._parse_op_result_list
    parse_optional_integer_or_float_type = Parser._parse_optional_integer_or_float_type
    parse_optional_shape_delimiter = Parser._parse_optional_shape_delimiter
    parse_optional_token = Parser._parse_optional_token
    register_ssa_definition = Parser._register_ssa_definition
    resume_from = Parser._resume_from


class OpenPrinter(_Opened, Printer):
    print_attr_string = Printer._print_attr_string
    print_new_line = Printer._print_new_line
    print_op_properties = Printer._print_op_properties
    write = Printer._write

    @property
    def indentation(self) -> str:
        return " " * (self._indent * self.indent_num_spaces)


class OpenContext(_Opened, Context):
    get_known_op = Context._get_known_op

    def has_dialect(self, name: str) -> bool:
        return name in self._registered_dialects

    def add_missing_dialects(self, dialects: Mapping[str, Callable[[], Dialect]]) -> None:
        self._registered_dialects = {**dialects, **self._registered_dialects}
