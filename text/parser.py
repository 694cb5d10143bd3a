"""Read MLIR text into a module in which every op knows its file, line and column."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, Self

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, UnknownLoc
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from ..dialects.attributes import name_location, string
from ..dialects.diagnostics import Diagnostic, Error
from ..dialects.resources import resource_section
from ..dialects.verification import verify
from ..dialects.xdsl_internals import append_new, new_data, new_file_location, set_exact_name
from ..support.collector import collector_paused
from ..support.limits import MAX_NESTING
from ..support.progress import track
from .attribute_parser import AttributeParser
from .context import new_context
from .repeated_lines import Line, Templates

_ALIAS_TOKENS = (MLIRTokenKind.HASH_IDENT, MLIRTokenKind.EXCLAMATION_IDENT)
_OP_TOKENS = (MLIRTokenKind.PERCENT_IDENT, MLIRTokenKind.BARE_IDENT, MLIRTokenKind.STRING_LIT)
_ABOVE_THE_GRAPH = 2
"""The regions of the module and the function."""


def parse_module(
    text: str, filename: str = "<text>", *, context: Context | None = None, first_line: int = 1
) -> ModuleOp:
    """The verified module. `first_line` is where `text` starts in its file."""
    with collector_paused():
        positions = _Positions(text, filename, first_line)
        parser = None
        try:
            parser = _ModuleParser(context or new_context(), text, filename, positions)
            module = parser.parse_file()
        except ParseError as error:
            raise Error(Diagnostic(error.msg, positions.at(error.span.start))) from None
        except (Error, MemoryError):
            raise
        except Exception as error:  # xDSL's constructors reject bad text with any exception.
            too_deep = isinstance(error, RecursionError)
            reason = "the text nests too deeply" if too_deep else str(error).strip()
            place = positions.at(parser.pos if parser else 0)
            raise Error(Diagnostic(reason.partition("\n")[0] or "malformed text", place)) from error
        verify(module)
        return module


@lru_cache(maxsize=4096)
def _number(value: int) -> IntAttr:
    return new_data(IntAttr, value)


class _Positions:
    """Offsets as lines and columns, counted from the offset asked for last."""

    def __init__(self, text: str, filename: str, first_line: int) -> None:
        self._text, self._filename = text, string(filename)
        self._offset, self._line, self._line_start = 0, first_line, 0

    def at(self, offset: int) -> FileLineColLoc:
        text = self._text
        if offset < self._offset:
            self._line -= text.count("\n", offset, self._offset)
            self._line_start = text.rfind("\n", 0, offset) + 1
        elif lines := text.count("\n", self._offset, offset):
            self._line += lines
            self._line_start = text.rfind("\n", self._offset, offset) + 1
        self._offset = offset
        line, column = _number(self._line), _number(offset - self._line_start + 1)
        return new_file_location(self._filename, line, column)


class _Values(dict[str, tuple[SSAValue, ...]]):
    """xDSL copies its table for each region, which is quadratic. Ours is trimmed instead."""

    def copy(self) -> Self:
        return self


class _ModuleParser(AttributeParser):
    def __init__(self, context: Context, text: str, filename: str, positions: _Positions) -> None:
        super().__init__(context, text, filename)
        self.ssa_values = _Values()
        self._positions = positions
        self._templates = Templates(self.ssa_values, self.known_types)
        self._first_uses: dict[str, int] = {}
        self._region_depth = 0

    def parse_file(self) -> ModuleOp:
        ops: list[Operation] = []
        while (kind := self.token.kind) is not MLIRTokenKind.EOF:
            if kind in _ALIAS_TOKENS:
                self.parse_alias_def()
            elif kind is MLIRTokenKind.FILE_METADATA_BEGIN:
                if (section := resource_section(self)).start != self.pos:
                    self.raise_error("a file has one '{-#' section, on a line of its own")
                self.resume_from(section.end)
            else:
                ops.append(self.expect(self.parse_optional_operation, "expected an operation"))
        for name in self.forward_ssa_references:
            self.raise_error(f"use of undeclared SSA value name '%{name}'", self._first_uses[name])
        for name, (span, *_) in self.forward_block_references.items():
            self.raise_error(f"reference to an undefined block '^{name}'", span)
        if len(ops) == 1 and isinstance(ops[0], ModuleOp):
            return ops[0]
        module = ModuleOp(ops)
        module.location = self._positions.at(0)
        return module

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        if self._region_depth >= MAX_NESTING + _ABOVE_THE_GRAPH and self.token.text == "{":
            self.raise_error(f"regions nest more than {MAX_NESTING} deep")
        outer_values = len(self.ssa_values)
        self._region_depth += 1
        region = super().parse_optional_region(arguments)
        self._region_depth -= 1
        while len(self.ssa_values) > outer_values:
            self.ssa_values.popitem()
        return region

    def parse_block_body(self, block: Block) -> None:
        ops = self._parse_operations()
        is_function = self.state.dialect_stack[-1] == "func"
        for op in track(ops, "parsing") if is_function else ops:
            append_new(block, op)

    def _parse_operations(self) -> Iterator[Operation]:
        templates, text = self._templates, self.text
        while self.token.kind in _OP_TOKENS:
            start = self.pos
            while (line := templates.split(text, start)) and (op := self._repeated_op(line)):
                yield op
                start = line.end
            if start != self.pos:
                self.resume_from(start)
            if self.token.kind not in _OP_TOKENS:
                return
            op = self.parse_operation()
            if line and self.pos == line.end:
                templates.learn(line, op)
            yield op

    def _repeated_op(self, line: Line) -> Operation | None:
        if line.result in self.ssa_values or line.result in self.forward_ssa_references:
            return None
        if (op := self._templates.build(line)) is None:
            return None
        if line.location_name is not None:
            op.location = name_location(line.location_name)
        elif line.location_start is not None:
            self.resume_from(line.location_start)
            op.location = self.parse_optional_location() or op.location
        self._place(op, self._positions.at(line.op_start))
        if line.result is not None:
            self._define(line.result, op.results)
        return op

    def parse_operation(self) -> Operation:
        names = self.parse_op_result_list()
        start, outer_dense = self.pos, self.wants_stock_dense
        position = self._positions.at(start)
        custom_name = self.parse_optional_identifier()
        name = custom_name or self.expect(self.parse_optional_str_literal, "expected an op's name")
        dialects = self.state.dialect_stack
        kind = self.ctx.get_optional_op(name, dialect_stack=dialects if custom_name else ())
        if kind is None:
            self.raise_error(self._unknown_op(name), start)
        dialect = kind.dialect_name()
        is_foreign = dialect not in ("builtin", "func")
        self.wants_stock_dense = is_foreign and issubclass(kind, IRDLOperation)
        if custom_name is None:
            op = self.parse_generic_operation(kind)
        elif kind.parse.__func__ is Operation.parse.__func__:
            self.raise_error(f'this op has only the generic form, "{name}"(...)', start)
        else:
            dialects.append(dialect)
            op = kind.parse(self)
            dialects.pop()
            op.location = self.parse_optional_location() or op.location
        self.wants_stock_dense = outer_dense
        self._place(op, position)
        self._bind_results(op, names, start)
        return op

    def _unknown_op(self, name: str) -> str:
        if self.ctx.get_optional_dialect(name.partition(".")[0]):
            return f"unknown operation {name!r}"
        return f"unregistered operation {name!r}: --allow-unregistered-dialect lets it through"

    @staticmethod
    def _place(op: Operation, position: FileLineColLoc) -> None:
        if type(op.location) is UnknownLoc:
            op.location = position
        else:
            vars(op).update(source_position=position)

    def _bind_results(self, op: Operation, names: list[tuple[Span, int]], start: int) -> None:
        if names and (bound := sum(count for _, count in names)) != len(op.results):
            self.raise_error(f"the op has {len(op.results)} results, but {bound} are named", start)
        first = 0
        for span, count in names:
            self.register_ssa_definition(span.text[1:], op.results[first : first + count], span)
            first += count

    def register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        if name in self.ssa_values:
            self.raise_error(f"redefinition of SSA value '%{name}'", span)
        if name in self.forward_ssa_references:
            super().register_ssa_definition(name, values, span)
        self._define(name, values)

    def _define(self, name: str, values: Sequence[SSAValue]) -> None:
        self.ssa_values[name] = group = tuple(values)
        if len(group) == 1 and not name[0].isdigit():
            set_exact_name(group[0], name)

    def resolve_operand(self, operand: UnresolvedOperand, type: Any) -> SSAValue[Any]:
        name = operand.operand_name
        if (group := self.ssa_values.get(name)) is None:
            self._first_uses[name] = operand.span.start
        elif operand.index < len(group) and group[operand.index].type is type:
            return group[operand.index]
        return super().resolve_operand(operand, type)
