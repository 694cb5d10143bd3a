"""Einsum, as matrix products from left to right."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ....dialects.diagnostics import Invalid
from ....dialects.onnx import ops
from ...sizes import Size, equal, product
from ...type_rules.registry import broadcast
from ..builder import Aten, Tensor, aten_of
from .elements import precise
from .registry import lowers
from .widening import Compute

Label = str | int
"""A letter, or an axis of the ellipsis counted from its end: -1, -2, ..."""

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


class _Term(NamedTuple):
    tensor: Tensor
    labels: Sequence[Label]

    def sizes(self, labels: Sequence[Label]) -> list[Size]:
        return [self.tensor.size(self.labels.index(label)) for label in labels]

    def arranged(self, labels: Sequence[Label]) -> Tensor:
        return self.tensor.permute([self.labels.index(label) for label in labels])

    def summed_to(self, needed: Collection[Label]) -> _Term:
        x = self.tensor
        axes = [axis for axis, label in enumerate(self.labels) if label not in needed]
        total = aten_of(x).sum(x, axes).to(x.dtype) if axes else x
        return _Term(total, [label for label in self.labels if label in needed])


def _labels(text: str, spanned: int) -> list[Label]:
    head, ellipsis, tail = text.partition("...")
    return [*head, *range(-spanned if ellipsis else 0, 0), *tail]


def _read_term(text: str, x: Tensor) -> _Term:
    letters = len(text.replace(".", ""))
    x = x if "..." in text and x.rank >= letters else aten_of(x).ranked(x, letters)
    return _diagonals(x, _labels(text, x.rank - letters))


def _diagonals(x: Tensor, labels: list[Label]) -> _Term:
    """One axis for each label that is repeated."""
    aten = aten_of(x)
    while pair := [i for i, label in enumerate(labels) if labels.count(label) > 1]:
        first = pair[0]
        second = labels.index(labels[first], first + 1)
        side, others = x.size(first), [i for i in range(x.rank) if i not in (first, second)]
        aten.require(equal(side, x.size(second)), "axes with one label must have one size")
        flat = x.permute([*others, first, second]).reshape([*map(x.size, others), side * side])
        x = aten.index_select(flat, len(others), aten.iota(side) * (side + 1))
        labels = [labels[i] for i in (*others, first)]
    return _Term(x, labels)


def _contract(a: _Term, b: _Term, needed: Collection[Label]) -> _Term:
    a, b = a.summed_to({*needed, *b.labels}), b.summed_to({*needed, *a.labels})
    batch = [label for label in a.labels if label in b.labels and label in needed]
    inner = [label for label in a.labels if label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    depth = broadcast(a.sizes(inner), b.sizes(inner))

    def matrix(term: _Term, free: list[Label], *, is_left: bool) -> Tensor:
        groups = [(free, term.sizes(free)), (inner, depth)]
        (first, height), (second, width) = groups if is_left else reversed(groups)
        x, outer = term.arranged([*batch, *first, *second]), term.sizes(batch)
        x = aten_of(x).broadcast_to(x, [*outer, *height, *width])
        return x.reshape([*outer, product(height), product(width)])

    left, right = matrix(a, rows, is_left=True), matrix(b, columns, is_left=False)
    y = left @ right if inner else left * right
    y = y.reshape([*y.shape[:-2], *a.sizes(rows), *b.sizes(columns)])
    return _Term(y, [*batch, *rows, *columns])


@lowers(ops.Einsum, compute=Compute.MODULAR)
def einsum(aten: Aten, op: ops.Einsum, *operands: Tensor) -> Tensor:
    inputs, arrow, output = op.equation.replace(" ", "").partition("->")
    texts, counts = inputs.split(","), Counter(filter(str.isalpha, inputs))
    if len(texts) != len(operands) or not all(map(_TERM.fullmatch, [*texts, output])):
        raise Invalid(f"has {op.equation!r}, which is no equation for {len(operands)} operands")
    if not arrow:
        output = "..." + "".join(sorted(letter for letter in counts if counts[letter] == 1))
    dtype, is_one_op = operands[0].dtype, len(operands) < 3
    wide = [precise(x) if dtype.is_float and not is_one_op else x for x in operands]
    terms = list(map(_read_term, texts, wide))
    present = {label for term in terms for label in term.labels}
    wanted = _labels(output, sum(isinstance(label, int) for label in present))
    if len(set(wanted)) < len(wanted) or not present.issuperset(wanted):
        raise Invalid(f"has an output label in {op.equation!r} that is repeated or unknown")
    result, *rest = terms
    while rest:
        term, *rest = rest
        result = _contract(result, term, {*wanted, *(x for later in rest for x in later.labels)})
    return result.summed_to(wanted).arranged(wanted).to(dtype)
