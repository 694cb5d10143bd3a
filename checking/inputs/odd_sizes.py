"""Sizes that look for trouble, once ordinary ones are known that the model takes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle

from xdsl.ir import Operation

from ...dialects.functions import Port
from ..arithmetic import COMPARISONS, family, names
from ..graphs import is_constant
from .probes import boundaries_of
from .sizes import declared_shape

Shapes = tuple[tuple[int, ...], ...]
_ODD = (3, 5, 7, 9, 11, 13)
_LONG = (4099, 300, 37)
_MOST_ELEMENTS = 4_000_000
_MOST_SET_TO_ONE = 8
_STEPWISE = names("GRU LSTM RNN Scan Loop LinearAttention NonMaxSuppression")
"""Their time goes by the length of an axis, and not by their elements."""


def odd_shapes(
    ports: Sequence[Port],
    shapes: Shapes,
    given: Iterable[str],
    elements: int,
    functions: Sequence[Operation],
) -> Iterator[Shapes]:
    """Other `shapes` for the inputs, the most telling first. The model may reject any of them.

    `elements` is how many a run on `shapes` makes. Sizes of one name stay equal.
    """
    keys = [_keys(port, shape) for port, shape in zip(ports, shapes)]
    sizes = {key: n for its, shape in zip(keys, shapes) for key, n in zip(its, shape) if key}
    for its_keys in (its for port, its in zip(ports, keys) if port.name in given):
        for key in its_keys:
            sizes.pop(key, None)
    seen = {shapes}
    for change in _changes(sizes, elements, functions) if sizes else ():
        changed = tuple(
            tuple(change.get(key, size) for key, size in zip(its, shape))
            for its, shape in zip(keys, shapes)
        )
        if changed not in seen:
            seen.add(changed)
            yield changed


def _keys(port: Port, shape: tuple[int, ...]) -> list[object]:
    """What names each dynamic size, and None for a static one."""
    declared = declared_shape(port) or (None,) * len(shape)
    return [
        port.shared_names.get(axis) or (port.name, axis) if size is None else None
        for axis, size in enumerate(declared)
    ]


def _changes(
    sizes: Mapping[object, int], elements: int, functions: Sequence[Operation]
) -> Iterator[Mapping[object, int]]:
    # Sizes that were equal may have to be.
    groups = {n: [key for key in sizes if sizes[key] == n] for n in sorted(set(sizes.values()))}

    def regrouped(values: Iterable[int]) -> dict[object, int]:
        return {key: value for keys, value in zip(groups.values(), values) for key in keys}

    yield dict.fromkeys(sizes, 1)
    yield dict.fromkeys(sizes, 3)
    yield from ({key: 1} for key in list(sizes)[:_MOST_SET_TO_ONE])
    yield from (dict.fromkeys(keys, 1) for keys in groups.values())
    yield regrouped(reversed(groups))
    yield dict(zip(sizes, cycle(_ODD)))
    ops = [op for function in functions for op in function.walk()]
    longest = _LONG[-1] if any(family(op) in _STEPWISE for op in ops) else _LONG[0]
    for size, keys in reversed(groups.items()):
        # Attention takes the square of a length.
        most = min(longest, size * (_MOST_ELEMENTS / max(elements, 1)) ** 0.5)
        long = [n for n in _LONG if n <= most][:1]
        yield from (dict.fromkeys(keys, n) for n in (*_compared(ops), *long) if 0 < n <= most)
    yield dict.fromkeys(sizes, 2)


def _compared(ops: Sequence[Operation]) -> list[int]:
    """The integers that a size may be compared with, and their successors."""
    comparisons = (op for op in ops if family(op) in COMPARISONS)
    owners = (value.owner for op in comparisons for value in op.operands)
    constants = [op for op in owners if isinstance(op, Operation) and is_constant(op)]
    found = [n for n in boundaries_of(constants) if isinstance(n, int) and n > 1]
    return [n + step for n in found[:3] for step in (0, 1)]
