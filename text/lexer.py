"""xDSL's tokens from one regular expression, in time linear in the text."""

from __future__ import annotations

import re
from typing import Any

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span, Token
from xdsl.utils.mlir_lexer import KIND_BY_PUNCTUATION_SPELLING, MLIRLexer, MLIRTokenKind

from ..dialects.quoting import STRING, unquote

SUFFIX = r"(?:[0-9]++|[a-zA-Z$._-][a-zA-Z0-9$._-]*+)"
"""What follows the `%` of a value's name."""
_IDENTIFIER = r"[a-zA-Z_][a-zA-Z0-9_$.]*+"
_PATTERNS = {
    None: r"\{-#|#-\}|->|\.\.\.|[-:,=<>{}()\[\]+?/*|]",
    MLIRTokenKind.BARE_IDENT: _IDENTIFIER,
    MLIRTokenKind.PERCENT_IDENT: f"%{SUFFIX}",
    MLIRTokenKind.STRING_LIT: STRING,
    MLIRTokenKind.FLOAT_LIT: r"[0-9]++\.[0-9]*+(?:[eE][+-]?[0-9]++)?",
    MLIRTokenKind.INTEGER_LIT: r"0x[0-9a-fA-F]++|[0-9]++",
    MLIRTokenKind.EXCLAMATION_IDENT: f"!{SUFFIX}",
    MLIRTokenKind.HASH_IDENT: f"#{SUFFIX}",
    MLIRTokenKind.CARET_IDENT: rf"\^{SUFFIX}",
    MLIRTokenKind.AT_IDENT: f"@(?:{_IDENTIFIER}|{STRING})",
    MLIRTokenKind.EOF: r"\Z",
}
_KINDS = [None, *_PATTERNS]
_TOKEN = re.compile(
    r"(?:\s++|//.*+)*+(?:" + "|".join(f"({p})" for p in _PATTERNS.values()) + "|(.))", re.ASCII
)


class LazyToken(Token[MLIRTokenKind, str]):
    """Makes its `Span`, which costs more than lexing it, only on demand."""

    text: Any = ""
    """Hides the property, which would slice the input on each use."""

    def __init__(self, kind: MLIRTokenKind, text: str, start: int, source: Input[str]) -> None:
        self.kind, self.text, self.start, self.source = kind, text, start, source

    @property
    def span(self) -> Span[str]:  # pyright: ignore[reportIncompatibleVariableOverride]
        return Span(self.start, self.start + len(self.text), self.source)


class Lexer(MLIRLexer):
    def lex(self) -> LazyToken:
        match = _TOKEN.match(self.input.content, self.pos)
        assert match is not None and match.lastindex is not None
        group = match.lastindex
        text, start = match[group], match.start(group)
        if group == len(_KINDS):
            raise ParseError(Span(start, start + 1, self.input), _complaint(text))
        self.pos = match.end()
        kind = _KINDS[group] or KIND_BY_PUNCTUATION_SPELLING[text]
        if "\\" in text and kind is MLIRTokenKind.STRING_LIT and not _is_utf8(unquote(text)):
            kind = MLIRTokenKind.BYTES_LIT
        return LazyToken(kind, text, start, self.input)


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _complaint(character: str) -> str:
    if character == '"':
        return "this string has a bad escape, or does not end on its line"
    if character in "%#!^@":
        return f"expected a name after '{character}'"
    return f"unexpected character {character!r}"
