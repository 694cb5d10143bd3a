"""A model's facts on one screen, as text for a terminal and as tables for a notebook."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any

from ..checking.reports.wording import counted, first_few
from ..support.tables import aligned, printable, shortened
from .counts import UNKNOWN, ZERO, abbreviated
from .facts import Facts
from .layers import Layer, name_of, operator_of
from .refusals import Refusal

_MOST_PORTS, _MOST_OPERATORS, _MOST_LAYERS = 4, 6, 6
_LONGEST_CELL, _LONGEST_LINE = 44, 200
Row = tuple[str, ...]


class Summary:
    """What `xdsl-onnx-info` prints. A count that depends on open sizes is a formula, as text."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.parameters, self.macs = facts.parameters, facts.macs.as_json()

    def as_json(self) -> dict[str, Any]:
        return self._facts.as_json()

    def __repr__(self) -> str:
        facts = self._facts
        rows = [(label, shortened(text, _LONGEST_LINE)) for label, text in overview(facts)]
        layers = [[shortened(cell, _LONGEST_CELL) for cell in row] for row in _costliest(facts)]
        blocks = aligned(rows), aligned(layers, right=(3, 4, 5)), list(map(printable, notes(facts)))
        return "\n\n".join("\n".join(lines) for lines in blocks if lines)

    def _repr_html_(self) -> str:
        facts = self._facts
        rows = [_cells("th", row[:1]) + _cells("td", row[1:]) for row in overview(facts)]
        layers = [_cells("td" if i else "th", row) for i, row in enumerate(_costliest(facts))]
        tables = ("".join(f"<tr>{row}</tr>" for row in table) for table in (rows, layers) if table)
        paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes(facts))
        # Without the class, Jupyter would read the text between two `$` as mathematics.
        body = "".join(f"<table>{table}</table>" for table in tables) + paragraphs
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(f'<{tag} style="text-align:left">{escape(text)}</{tag}>' for text in texts)


def overview(facts: Facts) -> list[Row]:
    """A label and a text in each row."""
    opsets = ", ".join(f"{domain} {version}" for domain, version in facts.opsets.items())
    size = abbreviated(facts.parameter_bytes, "B")
    return [
        *_labelled("inputs", _ports(facts.inputs)),
        *_labelled("outputs", _ports(facts.outputs)),
        ("opsets", opsets + (f" (written by {facts.producer})" if facts.producer else "")),
        ("nodes", f"{len(facts.layers):,}: {_operators(facts.operators)}".removesuffix(": ")),
        ("parameters", f"{abbreviated(facts.parameters)} ({size})"),
        ("multiply-adds", facts.macs.text()),
        *_labelled("not counted", _uncounted(facts.uncounted)),
        ("activations", f"{facts.peak_bytes.text('B')} at their peak"),
        *_labelled("refused", list(_refused(facts.refusals)) or ["nothing"]),
    ]


def _labelled(label: str, texts: Sequence[str]) -> list[Row]:
    return [("" if index else label, text) for index, text in enumerate(texts)]


def _ports(ports: Mapping[str, str]) -> list[str]:
    texts = [f"{name}: {type_}" for name, type_ in ports.items()]
    if len(texts) > _MOST_PORTS + 1:
        return [*texts[:_MOST_PORTS], f"and {len(texts) - _MOST_PORTS} more"]
    return texts or ["none"]


def _operators(counts: Mapping[str, int]) -> str:
    texts = [f"{count:,} {name}" for name, count in counts.items()]
    more = f", and {counted(len(texts) - _MOST_OPERATORS, 'more kind')}"
    return ", ".join(texts[:_MOST_OPERATORS]) + (more if len(texts) > _MOST_OPERATORS else "")


def _uncounted(layers: Sequence[Layer]) -> list[str]:
    counts = Counter(layer.operator for layer in layers)
    return [f"the multiply-adds of {_operators(counts)}"] if counts else []


def _refused(refusals: Sequence[Refusal]) -> Iterator[str]:
    """One line for each operator, however many of its nodes are refused."""
    alike: dict[tuple[tuple[str, ...], str], list[Refusal]] = {}
    for refusal in refusals:
        operator = operator_of(refusal.op) if refusal.op else ""
        alike.setdefault((refusal.targets, operator), []).append(refusal)
    for (targets, operator), (first, *others) in alike.items():
        nodes = repr(name_of(first.op)) if first.op else ""
        more = f" and {len(others)} more" if others else ""
        text = f"{operator} ({nodes}{more}): {first.reason}" if operator else first.reason + more
        yield f"by {', '.join(targets)}: {text}"


def _costliest(facts: Facts) -> list[Row]:
    if not (layers := facts.costliest()[:_MOST_LAYERS]):
        return []
    is_timed = facts.timed_on is not None
    whole = sum(x.seconds or 0 for x in facts.layers) if is_timed else facts.macs.nominal
    heading = ("costliest layers", "operator", "result", "parameters", "multiply-adds")
    rows: list[Row] = [(*heading, f"time on {facts.timed_on}" if is_timed else "share")]
    for layer in layers:
        macs = layer.macs or ZERO
        share = f"{((layer.seconds or 0) if is_timed else macs.nominal) / (whole or 1):.1%}"
        last = f"{(layer.seconds or 0) * 1000:.3g} ms, {share}" if is_timed else share
        sizes = abbreviated(layer.parameters), macs.text() if layer.macs else UNKNOWN.name
        rows.append((layer.name, layer.operator, facts.results_of(layer), *sizes, last))
    return rows


def notes(facts: Facts) -> list[str]:
    sizes = facts.macs.open_sizes | facts.peak_bytes.open_sizes
    found: list[str] = []
    if letters := [f"{size.letter} is {size.name}" for size in sorted(sizes) if size.letter]:
        found.append(f"{', '.join(letters)}.")
    if named := [f"{x.letter or x.name}={x.nominal}" for x in sorted(sizes - {UNKNOWN})]:
        found.append(f"Shares are for {first_few(named)}. Fix open sizes with --shape or --dim.")
    if UNKNOWN in sizes:
        found.append("A size or trip count of ? depends on values. Give --input to settle it.")
    return found
