"""Diagnostics as a person reads them: located, with a caret, and short however many they are."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ..dialects.diagnostics import Diagnostic, file_position

_ERROR_BUDGET, _WARNING_BUDGET = 1400, 500
"""Characters of each kind for one input, unless the names of the ops alone take more."""
_LONGEST_MESSAGE, _LONGEST_LINE = 400, 160
_SUBJECT = re.compile(r"(?:node .*? \(([\w.]+)\):|'([\w.]+)' op) (.*)", re.DOTALL)
_CUSTOM_OPERATOR = re.compile(r"\w+(?:(?:\.|::)\w+)+|'[^']*'")


class Reporter:
    """Prints the diagnostics about one input. `text` is its content, if it cannot be read again."""

    def __init__(self, filename: str, text: str | None = None) -> None:
        self.filename, self.text = filename, text
        self._warned = 0
        self._seen: set[Diagnostic] = set()

    def warn(self, warning: Diagnostic) -> None:
        if self._warned > _WARNING_BUDGET or warning in self._seen:
            return
        self._seen.add(warning)
        shown = self._render(warning, carets=not self._warned)
        if self._warned and self._warned + len(shown) > _WARNING_BUDGET:
            shown = f"{self.filename}: note: further warnings are not shown\n"
            self._warned = _WARNING_BUDGET
        self._warned += len(shown)
        sys.stderr.write(shown)

    def report(self, errors: Sequence[Diagnostic]) -> None:
        sys.stderr.write(self._summary(errors))

    def _summary(self, errors: Sequence[Diagnostic]) -> str:
        if len(errors) <= _ERROR_BUDGET // 50:
            whole = "".join(self._render(error) for error in errors)
            if len(whole) <= _ERROR_BUDGET or len(errors) == 1:
                return whole
        alike: dict[tuple[str, str], list[Diagnostic]] = {}
        for error in errors:
            alike.setdefault(_op_and_reason(error), []).append(error)
        shown, left = "", dict(alike)
        for key, (first, *others) in alike.items():
            more = f" (and {len(others)} more like it)" if others else ""
            line = self._render(first._replace(notes=()), carets=not shown, suffix=more)
            if shown and len(shown + line) > _ERROR_BUDGET * 2 // 3:
                break
            shown += line
            del left[key]
        if left:
            ops = ", ".join(dict.fromkeys(filter(None, (_operator(*key) for key in left))))
            count = sum(map(len, left.values()))
            shown += f"{self.filename}: error: {count} more errors{ops and ', in '}{ops}\n"
        return shown

    def _render(self, diagnostic: Diagnostic, carets: bool = True, suffix: str = "") -> str:
        message = _shortened(diagnostic.message) + suffix
        if (place := file_position(diagnostic.location)) is None:
            prefix = f"{self.filename}: " if self.filename else ""
            shown = f"{prefix}{diagnostic.severity}: {message}\n"
        else:
            name, line, column = place.filename.data, place.line.data, place.column.data
            shown = f"{_shortened(name)}:{line}:{column}: {diagnostic.severity}: {message}\n"
            if carets and name == self.filename and 0 < line <= len(self._lines):
                shown += _caret(self._lines[line - 1], column - 1)
        return shown + "".join(self._render(note, carets) for note in diagnostic.notes[:2])

    @cached_property
    def _lines(self) -> list[str]:
        if self.text is None and Path(self.filename).is_file():
            return Path(self.filename).read_text("utf-8-sig", "replace").split("\n")
        return self.text.split("\n") if self.text else []


def _op_and_reason(diagnostic: Diagnostic) -> tuple[str, str]:
    match = _SUBJECT.match(diagnostic.message)
    return (match[1] or match[2], match[3]) if match else ("", diagnostic.message)


def _operator(op: str, reason: str) -> str:
    """Ops of other domains share one name, and differ in the operator that the reason gives."""
    if op in ("onnx.Custom", "torch.operator"):
        return " ".join(_CUSTOM_OPERATOR.findall(reason)[:2])[:100] or op
    return op.removeprefix("onnx.")


def _shortened(message: str) -> str:
    if len(message) > _LONGEST_MESSAGE:
        half = _LONGEST_MESSAGE // 2
        message = f"{message[:half]} ... {message[-half:]}"
    return _harmless(message)


def _harmless(text: str) -> str:
    """Control characters from a file must not reach the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text)


def _caret(line: str, column: int) -> str:
    start = max(0, column - _LONGEST_LINE // 2) if len(line) > _LONGEST_LINE else 0
    before = ("..." if start else "") + _harmless(line[start:column])
    after = _harmless(line[column : start + _LONGEST_LINE])
    more = "..." if len(line) > start + _LONGEST_LINE else ""
    return f"{before}{after}{more}\n{''.join(map(_blank, before))}^\n"


def _blank(character: str) -> str:
    if character == "\t":
        return character
    return "  " if unicodedata.east_asian_width(character) in "WF" else " "
