"""Inputs to trace a model with. Their sizes must suit it, and be above 1 to stay dynamic."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations, islice
from typing import Any

import torch

from ..dialects.diagnostics import Error
from ..dialects.functions import Port
from ..dialects.specs import TensorSpec, spec_of
from .tensors import torch_dtype

Sizes = dict[Hashable, int]
_PLAIN_SIZES = ((2, 64), (64, 64), (2, 2), (2, 512), (1, 64), (1, 1))
"""Of each input's first axis, and of its others."""
_SHORT_SIZES = (3, 5, 7, 11, 13, 17)
_MOST_SUMS = 30


def _spec(port: Port) -> TensorSpec:
    spec = spec_of(port.type)
    if not isinstance(spec, TensorSpec) or spec.dtype is None or spec.shape is None:
        raise Error(f"torch.export needs input {port.name!r} to be a tensor of known rank")
    return spec


def input_shape(port: Port) -> Sequence[int | None]:
    return _spec(port).shape or ()


def _dimension(port: Port, axis: int) -> Hashable:
    """Nameless axes in the same place of like inputs, as a cache has them, count as one."""
    return port.shared_names.get(axis) or (axis, _spec(port))


def _unknown_axes(ports: Sequence[Port]) -> dict[Hashable, int]:
    axes = [(p, axis) for p in ports for axis, size in enumerate(input_shape(p)) if size is None]
    return {_dimension(port, axis): axis for port, axis in reversed(axes)}


def _plain(axes: dict[Hashable, int], first: int, others: int) -> Sizes:
    return {dimension: others if axis else first for dimension, axis in axes.items()}


def _with_sums(axes: dict[Hashable, int]) -> Iterator[Sizes]:
    """A decoder's mask is as long as its cache and its new tokens, or its one token, together."""
    lengths = [dimension for dimension, axis in axes.items() if axis]
    apart = _plain(axes, 2, 3) | dict(zip(lengths, _SHORT_SIZES))
    for total in lengths:
        others = [dimension for dimension in lengths if dimension != total]
        for first, second in combinations(others, 2):
            yield apart | {total: apart[first] + apart[second]}
    alike = _plain(axes, 2, 4)
    for total in lengths if len(lengths) > 1 else ():
        yield from (alike | {total: 8}, alike | {total: 5})


def _inputs(ports: Sequence[Port], sizes: Sizes) -> tuple[torch.Tensor, ...]:
    inputs: list[torch.Tensor] = []
    for port in ports:
        declared, dtype = enumerate(input_shape(port)), _spec(port).dtype
        shape = [sizes[_dimension(port, axis)] if n is None else n for axis, n in declared]
        assert dtype is not None
        inputs.append(torch.ones(shape, dtype=torch_dtype(dtype)))
    return tuple(inputs)


def _runs(module: Any, inputs: tuple[torch.Tensor, ...]) -> bool:
    try:
        with torch.no_grad():
            module(*inputs)
    except Exception:
        return False
    return True


def examples_for(module: Any, ports: Sequence[Port]) -> Iterator[tuple[torch.Tensor, ...]]:
    """The best first. Running the module is a far quicker test of a guess than exporting it."""
    axes = _unknown_axes(ports)
    plain: list[Sizes] = []
    for sizes in (_plain(axes, *pair) for pair in _PLAIN_SIZES):
        plain += [] if sizes in plain else [sizes]
    yield _inputs(ports, plain[0])
    sums = (_inputs(ports, sizes) for sizes in islice(_with_sums(axes), _MOST_SUMS))
    yield from islice((inputs for inputs in sums if _runs(module, inputs)), 1)
    yield from (_inputs(ports, sizes) for sizes in plain[1:])
