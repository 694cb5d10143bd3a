"""Text in columns for a terminal."""

from __future__ import annotations

from collections.abc import Container, Sequence
from itertools import zip_longest


def printable(text: str) -> str:
    """Control characters from a file must not reach the terminal."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in text)


def shortened(text: str, most: int) -> str:
    """The middle is left out, since names differ at either end."""
    kept = (most - 3) // 2
    return text if len(text) <= most else f"{text[:kept]}...{text[-kept:]}"


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """A line for each row. The columns whose numbers are in `right` are aligned that way."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]

    def padded(column: int, cell: str) -> str:
        return cell.rjust(widths[column]) if column in right else cell.ljust(widths[column])

    return ["  ".join(padded(*each) for each in enumerate(row)).rstrip() for row in rows]
