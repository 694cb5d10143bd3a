"""`dense<...> : type`, written exactly, under our printer or xDSL's own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from xdsl.ir import Attribute

from . import dtypes, element_text
from .elements import Elements
from .quoting import quote

if TYPE_CHECKING:
    from xdsl.printer import Printer

ELIDED = "dense_resource<__elided__>"
_MOST_CAPITALIZED = 4096  # MLIR writes capitals, but making them doubles the time of printing.
_MOST_LISTED = 100
"""Larger constants print as a hexadecimal blob, as in MLIR."""


def nested(words: Sequence[str], shape: Sequence[int], comma: str = ", ") -> Iterator[str]:
    """`words` in brackets, a row at a time."""
    if len(shape) < 2:
        yield f"[{comma.join(words)}]" if shape else words[0]
        return
    step = len(words) // shape[0]
    for start in range(0, len(words), step):
        yield comma if start else "["
        yield from nested(words[start : start + step], shape[1:], comma)
    yield "]"


def print_dense(printer: Printer, elements: Elements, type_: Attribute) -> None:
    if elements.data is None:
        printer.print_string(ELIDED)
    else:
        printer.print_string("dense<")
        for piece in _spelling(elements):
            printer.print_string(piece)
        printer.print_string(">")
    printer.print_string(" : ")
    printer.print_attribute(type_)


def _spelling(elements: Elements) -> Iterator[str]:
    """Decimal where that is short and exact: xDSL misreads MLIR's `0xFF800000` for -inf."""
    data, dtype = elements.data, elements.dtype
    if data is None or not elements.count:
        return
    words = None
    if isinstance(data, tuple):
        words = [quote(item) for item in data]
    elif dtype is dtypes.BOOL:  # Versions of MLIR disagree on the layout of an i1 blob.
        words = ["true" if byte else "false" for byte in bytes(data)]
    elif elements.is_splat or elements.count <= _MOST_LISTED:
        words = element_text.decode(bytes(data), dtype)
    if words is None:
        yield '"0x'
        for chunk in elements.chunks():
            yield chunk.hex().upper() if len(data) <= _MOST_CAPITALIZED else chunk.hex()
        yield '"'
    elif words.count(words[0]) == len(words):
        yield words[0]
    else:
        yield from nested(words, elements.shape)
