"""Write a module as MLIR would, streaming it so that no weight is held as text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from io import StringIO
from typing import IO, Any, TypedDict, Unpack, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    FunctionType,
    IntegerAttr,
    StringAttr,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue, TypeAttribute
from xdsl.traits import IsolatedFromAbove, IsTerminator

from ..dialects.attributes import to_python
from ..dialects.constants import TensorAttr, as_tensor_attr
from ..dialects.dense_printing import ELIDED, print_dense
from ..dialects.dense_syntax import shaped_spec
from ..dialects.quoting import quote
from ..dialects.specs import onnx_type
from ..dialects.xdsl_internals import OpenPrinter, new_dense, operands_of
from ..support.progress import track
from .value_names import ValueNames

_BUFFERED_PIECES = 4096
_LONG_PIECE = 4096
_NUMBERS: tuple[type, ...] = (IntegerAttr, FloatAttr)
_BARE_NAMES = {"func.return": "return", "func.call": "call"}
"""How MLIR spells these directly inside a function."""


class PrintOptions(TypedDict, total=False):
    generic: bool
    debuginfo: bool
    elide_above: int | None
    onnx_names: bool


def to_text(module: Operation, **options: Unpack[PrintOptions]) -> str:
    """The module as MLIR text."""
    print_module(module, stream := StringIO(), **options)
    return stream.getvalue()


def print_module(
    module: Operation,
    stream: IO[str],
    *,
    generic: bool = False,
    debuginfo: bool = False,
    elide_above: int | None = None,
    onnx_names: bool = False,
) -> int:
    """Gives how many constants it left out: those of over `elide_above` elements, but splats."""
    printer = ModulePrinter(
        stream, generic, debuginfo, elide_above, ValueNames(onnx_names=onnx_names)
    )
    printer.print_op(module)
    printer.print_string("\n")
    printer.flush()
    return printer.elided


@lru_cache(maxsize=1024)
def _is_isolated(kind: type[Operation]) -> bool:
    return kind.has_trait(IsolatedFromAbove, value_if_unregistered=False)


class ModulePrinter(OpenPrinter):
    def __init__(
        self,
        stream: IO[str],
        generic: bool,
        debuginfo: bool,
        elide_above: int | None,
        names: ValueNames,
    ) -> None:
        super().__init__(stream, print_generic_format=generic, print_debuginfo=debuginfo)
        self._elide_above, self.elided = elide_above, 0
        self._pieces: list[str] = []
        self._names = names
        # By id, since hashing a type costs more than printing it. Holding it keeps the id its own.
        self._spellings: dict[int, tuple[str, Attribute]] = {}

    def flush(self) -> None:
        self.stream.write("".join(self._pieces))
        self._pieces.clear()

    def write(self, content: str) -> None:
        self._pieces.append(content)

    def print_string(self, text: str, *, indent: int | None = None) -> None:
        if len(text) > _LONG_PIECE:
            self.flush()
            self.stream.write(text)
        elif "\n" in text:
            super().print_string(text, indent=indent)
        else:
            self._pieces.append(text)

    def print_string_literal(self, string: str) -> None:
        self.print_string(quote(string))

    def print_ssa_value(self, value: SSAValue) -> str:
        self._pieces.append(name := self._names.of(value))
        return name[1:]

    def print_list(
        self, elems: Iterable[Any], print_fn: Callable[[Any], Any], delimiter: str = ", "
    ) -> None:
        if print_fn == self.print_operand:
            self._pieces.append(delimiter.join(map(self._names.of, elems)))
        else:
            super().print_list(elems, print_fn, delimiter)

    def print_operands(self, operands: Sequence[SSAValue]) -> None:
        self._pieces.append(f"({', '.join(map(self._names.of, operands))})")

    def _spell_type(self, type_: Attribute) -> str:
        if (known := self._spellings.get(id(type_))) is None:
            known = self._spellings[id(type_)] = (str(type_), type_)
        return known[0]

    def print_function_type(
        self, input_types: Iterable[Attribute], output_types: Iterable[Attribute]
    ) -> None:
        outputs = list(output_types)
        results = ", ".join(map(self._spell_type, outputs))
        if len(outputs) != 1 or type(outputs[0]) is FunctionType:
            results = f"({results})"
        self._pieces.append(f"({', '.join(map(self._spell_type, input_types))}) -> {results}")

    def print_operation_type(self, op: Operation) -> None:
        """xDSL's adds the location, which then stands in the middle of an `scf.while`."""
        self.print_function_type(op.operand_types, op.result_types)

    def print_attribute(self, attribute: Attribute) -> None:
        kind, given = type(attribute), cast(Any, attribute)
        if known := self._spellings.get(id(attribute)):
            self._pieces.append(known[0])
        elif kind is StringAttr:
            self.print_string(quote(to_python(attribute)))
        elif kind is IntegerAttr and (type_ := self._spell_type(given.type)) != "i1":
            self._pieces.append(f"{to_python(attribute)} : {type_}")
        elif kind is ArrayAttr:
            self._pieces.append("[")
            self.print_list(given.data, self._print_array_item)
            self._pieces.append("]")
        elif kind is TensorAttr or kind is DenseIntOrFPElementsAttr:
            self._print_constant(attribute)
        elif isinstance(attribute, TypeAttribute):
            self._pieces.append(self._spell_type(attribute))
        else:
            super().print_attribute(attribute)

    def _print_array_item(self, item: Attribute) -> None:
        """MLIR leaves out the default types here."""
        type_ = self._spell_type(cast(Any, item).type) if type(item) in _NUMBERS else ""
        if type_ == "i64":
            self._pieces.append(str(to_python(item)))
        elif type_ == "f64" and float(short := f"{to_python(item):.6e}") - to_python(item) == 0:
            self._pieces.append(short)
        else:
            self.print_attribute(item)

    def _print_constant(self, attribute: Attribute) -> None:
        if (constant := _exact_constant(attribute)) is None:
            super().print_attribute(attribute)
            return
        elements, limit = constant.elements, self._elide_above
        if limit is not None and elements.count > limit and not elements.is_splat:
            self.elided += 1
            self._pieces.append(f"{ELIDED} : {self._spell_type(constant.type)}")
        else:
            print_dense(self, *constant.data)

    def print_attr_dict(self, attr_dict: Mapping[str, Attribute]) -> None:
        self._pieces.append("{")
        self.print_list(sorted(attr_dict.items()), self.print_attr_string)
        self._pieces.append("}")

    def print_block(
        self, block: Block, print_block_args: bool = True, print_block_terminator: bool = True
    ) -> None:
        if print_block_args:
            self.print_new_line()
            self.print_block_name(block)
            if block.args:
                with self.in_parens():
                    self.print_list(block.args, self.print_block_argument)
            self._pieces.append(":")
        owner = block.parent_op()
        is_function = owner is not None and owner.name == "func.func"
        with self.indented():
            new_line = "\n" + self.indentation
            ops = track(block.ops, "printing", block.ops.__len__) if is_function else block.ops
            for op in ops:
                if print_block_terminator or not op.has_trait(
                    IsTerminator, value_if_unregistered=False
                ):
                    self._pieces.append(new_line)
                    self.print_op(op)
                if len(self._pieces) > _BUFFERED_PIECES:
                    self.flush()

    def print_op(self, op: Operation) -> None:
        if op.results:
            self._pieces.append(f"{self._names.define(op)} = ")
        outer = self._names
        if op.regions and _is_isolated(type(op)):
            self._names = ValueNames(outer)
            self._names.known.update((value, outer.of(value)) for value in op.operands)
        if self.print_generic_format or type(op).print is Operation.print:
            self._print_generic(op)
        elif spelled := getattr(op, "has_plain_syntax", False) and self._plain(op):
            self._pieces.append(spelled)
        else:
            self._pieces.append(_custom_name(op))
            op.print(self)
        self._names = outer
        if self.print_debuginfo:
            self._pieces.append(" ")
            self.print_attribute(op.location)

    def _plain(self, op: Any) -> str | None:
        """What most torch ops print, `name %a, %b : A, B -> C`, in a third of the time."""
        if op.attributes or not (operands := op.args) or len(op.results) != 1:
            return None
        names = ", ".join(map(self._names.of, operands))
        types = ", ".join([self._spell_type(value.type) for value in operands])
        return f"{op.name} {names} : {types} -> {self._spell_type(op.result.type)}"

    def _print_generic(self, op: Operation) -> None:
        name, attributes = op.name, op.attributes
        if name == UnregisteredOp.name:
            attributes = dict(attributes)
            name = to_python(attributes.pop("op_name__"))
        self._pieces.append(quote(name))
        operands = operands_of(op)
        self.print_operands(operands)
        self.print_successors(op.successors)
        self.print_op_properties(op.properties)
        self.print_regions(op.regions)
        self.print_op_attributes(attributes)
        self._pieces.append(" : ")
        self.print_function_type([x.type for x in operands], [x.type for x in op.results])


def _exact_constant(attribute: Attribute) -> TensorAttr | None:
    """xDSL's own constants are printed our way too, if ONNX has their element type."""
    if isinstance(attribute, TensorAttr):
        return attribute
    dense: Any = attribute
    if (spec := shaped_spec(dense.type)) is None or spec.dtype is None:
        return None
    as_tensor = new_dense(onnx_type(spec), dense.data.data)
    return TensorAttr.of(as_tensor_attr(as_tensor).elements, dense.type)


def _custom_name(op: Operation) -> str:
    if op.name in _BARE_NAMES and (owner := op.parent_op()) and owner.name == "func.func":
        return _BARE_NAMES[op.name]
    return "module" if op.name == "builtin.module" else op.name
