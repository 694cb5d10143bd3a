"""MLIR's string literals."""

from __future__ import annotations

import re

STRING = r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"'
"""Possessive, so that a string without its closing quote fails in linear time."""

_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_NAMED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


def unquote(literal: str) -> bytes:
    """The content of a literal that `STRING` matches."""
    content = literal[1:-1].encode(errors="surrogateescape")
    return _ESCAPE.sub(lambda m: _NAMED.get(m[1]) or bytes([int(m[1], 16)]), content)


def quote(text: str | bytes) -> str:
    """Printable Unicode stays as it is: MLIR reads that, and xDSL takes escapes for bytes."""
    if isinstance(text, bytes):
        text = text.decode(errors="surrogateescape")
    if not text.isprintable() or '"' in text or "\\" in text:
        text = "".join(map(_escape, text))
    return f'"{text}"'


def _escape(character: str) -> str:
    if character == "\\":
        return "\\\\"
    if character.isprintable() and character != '"':
        return character
    return "".join(f"\\{byte:02X}" for byte in character.encode(errors="surrogateescape"))
