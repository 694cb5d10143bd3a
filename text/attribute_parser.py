"""Types, attributes and locations: memoised, exact and of bounded depth."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseArrayBase,
    FunctionType,
    FusedLoc,
    LocationAttr,
    ShapedType,
)
from xdsl.ir import Attribute, TypeAttribute
from xdsl.parser import AttrParser, ParserState
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import MLIRTokenKind, PunctuationSpelling

from ..dialects import dtypes
from ..dialects.attributes import NO_ATTRIBUTE, integer
from ..dialects.constants import TensorAttr
from ..dialects.dense_syntax import parse_optional_dense
from ..dialects.quoting import unquote
from ..dialects.specs import TensorSpec, spec_of
from ..dialects.xdsl_internals import OpenParser, new_dense
from ..support.limits import MAX_ALIAS_GROWTH, MAX_EXPANDED_ELEMENTS, MAX_NESTING, MAX_RANK
from .known_types import TYPE, KnownTypes
from .lexer import SUFFIX, LazyToken, Lexer

_T = TypeVar("_T")
_INTEGER = re.compile(r"(-?[0-9]{1,18})(?: : (s?i64))?(?=[,}\]])")
_ENTRY = re.compile(r'[\w.]++ = (?:\[[-\w:., +]*+\]|"[^"\\\n]*+"|[-\w.+]++ : \w++)(?=[,}])')
_LOCATION_ALIAS = re.compile(rf"^[ \t]*+(#{SUFFIX})\s*+=\s*+loc\b", re.MULTILINE)
_FLOAT_ARRAY = re.compile(r"<\s*+[bt]?f\d\w*+\s*+:")
_TOO_PRECISE = ("f80", "f128")
_WIDEST_INTEGER = 1 << 16


class AttributeParser(OpenParser):
    def __init__(self, context: Context, text: str, filename: str) -> None:
        self.state = ParserState(Lexer(Input(text, filename)))
        AttrParser.__init__(self, self.state, context)
        self.blocks, self.forward_block_references = {}, defaultdict(list)
        self.ssa_values, self.forward_ssa_references = {}, {}
        self.text = text
        self.wants_stock_dense = False
        """Whether the op being read is one of xDSL's, which take only their own constants."""
        self._depth = 0
        self.known_types = KnownTypes()
        self._entries: dict[str, tuple[str, Attribute]] = {}
        self._alias_spans: dict[str, tuple[int, int]] = {}
        self._alias_sizes: dict[str, int] = {}
        self._expanded = 0

    @property
    def token(self) -> LazyToken:
        return cast(LazyToken, self.state.current_token)

    @property
    def pos(self) -> int:
        return self.token.start

    def parse_optional_characters(self, text: str) -> str | None:
        state = self.state
        if state.current_token.text != text:
            return None
        state.current_token = state.lexer.lex()
        return text

    def parse_optional_punctuation(
        self, punctuation: PunctuationSpelling
    ) -> PunctuationSpelling | None:
        return punctuation if self.parse_optional_characters(punctuation) else None

    def parse_characters(self, text: str, context_msg: str = "") -> str:
        if self.parse_optional_characters(text) is None:
            self.raise_error(f"expected '{text}'{context_msg}")
        return text

    def parse_punctuation(
        self, punctuation: PunctuationSpelling, context_msg: str = ""
    ) -> PunctuationSpelling:
        self.parse_characters(punctuation, context_msg)
        return punctuation

    def parse_optional_str_literal(self) -> str | None:
        if (token := self.parse_optional_token(MLIRTokenKind.STRING_LIT)) is None:
            return None
        return unquote(token.text).decode() if "\\" in token.text else token.text[1:-1]

    def _nested(self, parse: Callable[[], _T]) -> _T:
        if self._depth > MAX_NESTING:
            self.raise_error(f"types or attributes nest more than {MAX_NESTING} deep")
        self._depth += 1
        parsed = parse()
        self._depth -= 1
        return parsed

    def _just_read(self, match: re.Match[str]) -> bool:
        return self.pos >= match.end() and not self.text[match.end() : self.pos].strip()

    def parse_optional_type(self) -> TypeAttribute | None:
        start = self.pos
        match = TYPE.match(self.text, start)
        if match and (known := self.known_types.find(match[0])):
            self.resume_from(match.end())
            return known
        type_ = self._nested(super().parse_optional_type)
        if type_ and isinstance(spec := spec_of(type_), TensorSpec) and spec.shape:
            if len(spec.shape) > MAX_RANK:
                self.raise_error(f"a tensor has at most {MAX_RANK} axes", start)
            if any(size and size >> 63 for size in spec.shape):
                self.raise_error("a size must fit in 63 bits", start)
        if type_ and match and self._just_read(match):
            self.known_types[match[0]] = type_
        return type_

    def parse_optional_function_type(self) -> FunctionType | None:
        if (known := self.known_types.signature_at(self.text, self.pos)) is None:
            return super().parse_optional_function_type()
        self.resume_from(known[1])
        return known[0]

    def parse_optional_integer_or_float_type(self) -> TypeAttribute | None:
        width = self.builtin_integer_type_regex.match(self.token.text)
        if width and int(width[1]) > _WIDEST_INTEGER:
            self.raise_error(f"an integer type has at most {_WIDEST_INTEGER} bits")
        return super().parse_optional_integer_or_float_type()

    def parse_dimension_list(self) -> list[int]:
        """xDSL's loses the last `x` if a space follows it."""
        sizes: list[int] = []
        end = self.pos
        while self.token.kind in (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.QUESTION):
            sizes.append(self.parse_shape_dimension())
            end = self.pos
            if not self.parse_optional_shape_delimiter():
                break
        self.resume_from(end)
        return sizes

    def parse_optional_builtin_int_or_float_attr(self) -> Any:
        start, number = self.pos, None
        with suppress(NotImplementedError):
            number = super().parse_optional_builtin_int_or_float_attr()
        if self.pos > start:
            self._check_holds_values(number and number.type, start)
        return number

    def _check_holds_values(self, type_: Attribute | None, position: int) -> None:
        if type_ is None or type_.name in _TOO_PRECISE:
            self.raise_error("xDSL cannot hold values of type f80 or f128", position)

    def parse_builtin_densearray_attr(self) -> Any:
        """xDSL's takes no floats in hexadecimal, the only way to write infinity and NaN."""
        if not _FLOAT_ARRAY.match(self.text, start := self.pos):
            return super().parse_builtin_densearray_attr()
        with self.in_angle_brackets():
            type_: Any = self.parse_type()
            self._check_holds_values(type_, start)
            self.parse_punctuation(":")
            items = self.parse_comma_separated_list(
                self.Delimiter.NONE, lambda: self._parse_float_bits(type_)
            )
        return DenseArrayBase(type_, BytesAttr(b"".join(items)))

    def _parse_float_bits(self, type_: Any) -> bytes:
        start = self.pos
        if not self.token.text.startswith("0x"):
            return type_.pack((self.parse_float(),))
        if (bits := self.parse_integer()) >> type_.bitwidth:
            self.raise_error(f"this has more bits than {type_}", start)
        return bits.to_bytes(type_.compile_time_size, "little")

    def parse_optional_attribute(self) -> Attribute | None:
        start = self.pos
        if number := _INTEGER.match(self.text, start):
            self.resume_from(number.end())
            return integer(int(number[1]), signed=number[2] == "si64")
        if self.token.text.startswith("dense") and (dense := parse_optional_dense(self)):
            return self._stock_dense(dense, start) if self.wants_stock_dense else dense
        return self._nested(super().parse_optional_attribute)

    def parse_attribute_entry(self) -> tuple[str, Attribute]:
        match = _ENTRY.match(self.text, self.pos)
        if match and (known := self._entries.get(match[0])):
            self.resume_from(match.end())
            return known
        entry = super().parse_attribute_entry()
        if match and self.pos == match.end():
            self._entries[match[0]] = entry
        return entry

    def _stock_dense(self, dense: TensorAttr, start: int) -> Attribute:
        elements = dense.elements
        if not isinstance(data := elements.data, bytes):
            return dense
        if elements.is_splat:
            self._check_expansion(elements.count, start)
            data *= elements.count
        if elements.dtype is dtypes.BOOL:
            data = data.replace(b"\x01", b"\xff")
        return new_dense(dense.type, data)

    def parse_dense_literal_type(self) -> Any:
        start, type_ = self.pos, super().parse_dense_literal_type()
        self._check_holds_values(cast(Any, type_).get_element_type(), start)
        self._check_expansion(math.prod(cast(ShapedType, type_).get_shape()), start)
        return type_

    def _check_expansion(self, count: int, position: int) -> None:
        if count > max(MAX_EXPANDED_ELEMENTS, len(self.text)):
            self.raise_error(f"xDSL would expand this constant to {count} elements", position)

    def parse_location(self) -> LocationAttr:
        return self._nested(self._parse_one_location)

    def _parse_one_location(self) -> LocationAttr:
        if self.parse_optional_keyword("fused"):
            metadata = NO_ATTRIBUTE
            if self.parse_optional_punctuation("<"):
                metadata = self.parse_attribute()
                self.parse_punctuation(">")
            parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self.parse_location)
            return FusedLoc(tuple(parts), metadata)
        location = super().parse_location()
        if self.parse_optional_keyword("to"):  # Of a range, `1:2 to 3:4` or `1:2 to :4`, the start.
            self.parse_optional_integer()
            self.parse_punctuation(":")
            self.parse_integer()
        return location

    @cached_property
    def _location_aliases(self) -> dict[str, int]:
        return {match[1]: match.start(1) for match in _LOCATION_ALIAS.finditer(self.text)}

    def parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: bool) -> Any:
        alias = ("!" if is_type else "#") + attr_or_dialect_name
        if "." not in alias and self.token.text != "<":
            if alias not in self.attribute_aliases and alias in self._location_aliases:
                # MLIR writes location aliases after their uses.
                resume = self.pos
                self.resume_from(self._location_aliases[alias])
                self.parse_alias_def()
                self.resume_from(resume)
            self._expanded += self._alias_sizes.get(alias, 0)
        return super().parse_extended_type_or_attribute(attr_or_dialect_name, is_type)

    def parse_alias_def(self) -> None:
        alias, start, before = self.token.text, self.pos, self._expanded
        if alias in self._alias_spans and self._alias_spans[alias][0] == start:
            self.resume_from(self._alias_spans[alias][1])
            return
        super().parse_alias_def()
        self._alias_spans[alias] = (start, self.pos)
        self._alias_sizes[alias] = self.pos - start + self._expanded - before
        self._expanded = before
        if self._alias_sizes[alias] > len(self.text) + MAX_ALIAS_GROWTH:
            self.raise_error(f"alias '{alias}' stands for too much text", start)
