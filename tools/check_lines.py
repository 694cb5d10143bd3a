"""Turn a command's output into FileCheck directives, and put them in its test."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..dialects.diagnostics import Error

_FUNCTION = re.compile(r'\s*func\.func\s+(?:\w+\s+)?(@(?:[\w$.-]+|"[^"]*"))')
_NO_NEWS = re.compile(r"module \{|\}|// -----|")
_DEFINITION = re.compile(r'\s*%\d+(?::\d+)? = (?:torch\.operator )?"?([\w.]+)')
_PIECES = r'(?P<data>"0x[0-9A-F]{64,}")|(?P<quote>(?<!\\)")|%(?P<value>\d+)|(?P<meta>\[\[+|\{\{+)'


class _Group(NamedTuple):
    function: str | None
    """The one that these directives check, if any."""
    directives: list[str]


def with_checks(
    text: str, comment: str, outputs: Mapping[str, Sequence[str]], paths: Sequence[str]
) -> str:
    """`text` with new directives for each prefix in `outputs`. `paths` differ from run to run."""
    prefixes = "|".join(map(re.escape, outputs))
    old = rf"[ \t]*{comment}\s*(?:{prefixes})(?:-(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))?"
    old += r"(?:\{LITERAL\})?:.*"
    lines = [re.sub(old, "", x) for x in text.splitlines() if not re.fullmatch(old, x)]
    inserted: dict[int, list[str]] = {}
    for prefix, printed in outputs.items():
        groups, *others = (list(_groups(each, prefix, paths)) for each in printed)
        if not groups:
            raise Error(f"the RUN line of prefix {prefix} prints nothing to check")
        if any(other != groups for other in others):
            raise Error(f"the RUN lines of prefix {prefix} differ: give each a --check-prefix")
        for position, group in zip(_positions(lines, comment, groups), groups):
            inserted.setdefault(position, []).extend(f"{comment} {x}" for x in group.directives)
    merged = (
        x for index, line in enumerate([*lines, ""]) for x in (*inserted.get(index, ()), line)
    )
    return "\n".join(merged)


def _positions(lines: Sequence[str], comment: str, groups: Sequence[_Group]) -> Iterator[int]:
    """Above the function that a group checks, or else with the group before it."""
    position = max(i for i, line in enumerate(lines) if re.match(rf"\s*{comment}\s*RUN:", line)) + 1
    while position < len(lines) and not lines[position].strip():
        position += 1
    functions = [(i, found[1]) for i, line in enumerate(lines) if (found := _FUNCTION.match(line))]
    passed = -1
    for group in groups:
        later = (index for index, name in functions if index > passed and name == group.function)
        if (start := next(later, None)) is not None:
            passed = start
            while start > position and "expected-" in lines[start - 1]:  # It counts lines.
                start -= 1
            position = max(position, start)
        yield position


def _groups(output: str, prefix: str, paths: Sequence[str]) -> Iterator[_Group]:
    group, patterns, follows = _Group(None, []), _Patterns(paths), False
    for line in output.splitlines():
        if _NO_NEWS.fullmatch(line.rstrip()):
            follows = False
            continue
        suffix = "-NEXT" if follows else ""
        if function := _FUNCTION.match(line):
            if group.directives:
                yield group
            group, patterns = _Group(function[1], []), _Patterns(paths)
            suffix = "" if re.search(r"%\d", line) else "-LABEL"  # A label defines no variable.
        group.directives.append(f"{prefix}{suffix}: {patterns.of(line.strip())}")
        follows = True
    if group.directives:
        yield group


class _Patterns:
    """The lines of one function. A numbered value becomes a variable named after its op."""

    def __init__(self, paths: Sequence[str]) -> None:
        longest_first = "|".join(map(re.escape, sorted(paths, key=len, reverse=True)))
        # A line of the test moves as directives are added to it.
        self._pieces = re.compile(rf'(?P<path>(?:{longest_first})(?P<line>"?:\d+:\d+)?)|{_PIECES}')
        self._variables: dict[str, str] = {}
        self._counts = Counter[str]()
        self._stem, self._in_string = "", False

    def of(self, line: str) -> str:
        definition = _DEFINITION.match(line)
        words = definition[1].upper().split(".") if definition else ["VALUE"]
        is_aten = len(words) > 2 and words[1] in ("ATEN", "PRIM")
        self._stem, self._in_string = words[2 if is_aten else -1].strip("_") or "VALUE", False
        return self._pieces.sub(self._piece, line).replace("{{{.*}}", "{{.*}}")

    def _piece(self, found: re.Match[str]) -> str:
        if found["quote"] or (found["line"] or "").startswith('"'):
            self._in_string = not self._in_string
        if found["path"] or found["data"]:
            return "{{.*}}"
        if found["meta"]:
            return "{{" + re.escape(found["meta"]) + "}}"
        if found["quote"] or self._in_string:
            return found[0]
        if known := self._variables.get(found["value"]):
            return f"%[[{known}]]"
        self._counts[self._stem] += 1
        count = self._counts[self._stem]
        name = self._variables[found["value"]] = self._stem + f"_{count}" * (count > 1)
        return f"%[[{name}:[0-9]+]]"
