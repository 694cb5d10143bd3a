"""The `{-# ... #-}` section of a file, where `dense_resource<name>` keeps its bytes."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from .quoting import STRING

if TYPE_CHECKING:
    from xdsl.parser import AttrParser

KEY = rf"[A-Za-z_][\w$.-]*+|{STRING}"
_ITEM = re.compile(rf'(?:[\s{{}}:,]++|//.*+)*+(?:(#-}})|({KEY})\s*+:\s*+"0x|{KEY}|\d++)')


class Section(NamedTuple):
    start: int
    end: int
    blobs: dict[str, slice]
    """Where the hexadecimal digits of each resource are."""


def resource_section(parser: AttrParser) -> Section:
    """Found by looking ahead and kept with the text, so no two modules share a name."""
    known = parser.lexer.input.__dict__
    if "resources" not in known:
        known["resources"] = _scan(parser, parser.lexer.input.content)
    return known["resources"]


def _scan(parser: AttrParser, text: str) -> Section:
    start = len(text)
    while (start := text.rfind("{-#", 0, start)) >= 0:
        line = text.rfind("\n", 0, start) + 1
        if '"' not in text[line:start] and "//" not in text[line:start]:
            break
        start = line
    else:
        return Section(-1, -1, {})
    blobs: dict[str, slice] = {}
    position = start + len("{-#")
    while (item := _ITEM.match(text, position)) and not item[1]:
        position = item.end()
        if item[2] and (end := text.find('"', position)) >= 0:
            blobs[item[2].strip('"')] = slice(position, end)
            position = end + 1
    if item is None:
        parser.raise_error("expected a resource, or '#-}' to end the section", position)
    return Section(start, item.end(), blobs)
