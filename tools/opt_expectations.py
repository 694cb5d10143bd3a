"""`--verify-diagnostics`: match what was reported against `expected-error {{...}}` comments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr

from ..dialects.diagnostics import Diagnostic, Error, file_position

_DESIGNATOR = re.compile(
    r"expected-(error|warning|note|remark)(-re)? *+(?:@([+-]\d{1,9}|above|below|unknown))? *+"
    r"\{\{(.*)\}\}"
)
_ATTEMPT = re.compile(r"(?://|#)\s*+expected-(?:error|warning|note|remark)\b")
_COMMENT = re.compile(r"//|#")
_POSIX_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


class _Expectation(NamedTuple):
    severity: str
    line: int | None
    """None for a diagnostic that has no line, as those about a model's nodes."""
    text: str
    pattern: re.Pattern[str]
    place: FileLineColLoc


def mismatches(
    reported: Sequence[Diagnostic], text: str, filename: str, first_line: int, only_expected: bool
) -> list[Diagnostic]:
    """An error for each diagnostic that was not expected, and each that was but did not come."""
    expected = list(_expectations(text, filename, first_line))
    unmet = list(expected)
    errors: list[Diagnostic] = []
    for diagnostic in (each for whole in reported for each in (whole, *whole.notes)):
        place = file_position(diagnostic.location)
        key = (diagnostic.severity, place.line.data if place else None)
        fitting = [e for e in expected if e[:2] == key and e.pattern.search(diagnostic.message)]
        if not fitting and not only_expected:
            message = f"unexpected {diagnostic.severity}: {diagnostic.message}"
            errors.append(Diagnostic(message, diagnostic.location))
        elif met := next((e for e in fitting if e in unmet), None):
            unmet.remove(met)
    missing = (
        Diagnostic(f'expected {e.severity} "{e.text}" was not produced', e.place) for e in unmet
    )
    return [*errors, *missing]


def _expectations(text: str, filename: str, first_line: int) -> Iterator[_Expectation]:
    lines = text.split("\n")
    found = {i: _DESIGNATOR.search(line) for i, line in enumerate(lines) if _expects(line)}
    for index, match in found.items():
        column = match.start() if match else lines[index].index("expected-")
        place = FileLineColLoc(
            StringAttr(filename), IntAttr(first_line + index), IntAttr(column + 1)
        )
        if match is None:
            raise Error(Diagnostic("expected the form 'expected-error @+1 {{text}}'", place))
        severity, is_regex, where, wanted = match.groups()
        target = index
        if where in ("above", "below"):
            while target in found:
                target += 1 if where == "below" else -1
        elif where and where != "unknown":
            target += int(where)
        try:
            pattern = re.compile(_with_regexes(wanted) if is_regex else re.escape(wanted))
        except re.error as error:
            raise Error(Diagnostic(f"bad regular expression: {error}", place)) from None
        line = None if where == "unknown" else first_line + target
        yield _Expectation(severity, line, wanted, pattern, place)


def _expects(line: str) -> bool:
    """Whether its comment starts as an expectation, or holds a whole one after other words."""
    comment = _COMMENT.search(line)
    return bool(comment and (_ATTEMPT.search(line) or _DESIGNATOR.search(line, comment.end())))


def _from_posix(pattern: str) -> str:
    return re.sub(r"\[:(\w+):\]", lambda name: _POSIX_CLASSES.get(name[1], name[0]), pattern)


def _with_regexes(text: str) -> str:
    """Under `-re`, what stands in further `{{...}}` is a regular expression."""
    parts = re.split(r"\{\{(.*?)\}\}", text)
    return "".join(
        f"(?:{_from_posix(part)})" if i % 2 else re.escape(part) for i, part in enumerate(parts)
    )
