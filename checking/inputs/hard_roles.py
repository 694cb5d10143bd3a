"""Indices, shapes, pads and scales at the ends of what is valid, for a node that runs alone."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ...interpreter.values import Array
from .roles import ROLES, Role, Use, axis_size, register_role

HARD_ROLES: dict[tuple[str, int], Role] = {}
"""Each has an ordinary one in `ROLES`, and the two take turns."""
_role = partial(register_role, HARD_ROLES)
_NEGATIVE_SINCE = 11


def _some_from_the_end(use: Use, indices: Any, sizes: Any) -> Array:
    is_allowed = getattr(use.op, "version", 0) >= _NEGATIVE_SINCE
    return indices - np.asarray(sizes) * use.integers(0, int(is_allowed))


@_role("Gather.1 GatherElements.1")
def _indices(use: Use) -> Array:
    size = axis_size(use)
    ends = use.random.choice([0, size - 1], use.shape)
    indices = np.where(use.integers(0, 1), ends, use.integers(0, size - 1))
    return _some_from_the_end(use, indices, size)


def _may_repeat(use: Use) -> bool:
    return use.attribute("reduction") not in (None, "none")


@_role("ScatterElements.1")
def _scattered(use: Use) -> Array:
    if _may_repeat(use):
        return _indices(use)
    return _some_from_the_end(use, ROLES["ScatterElements", 1](use), axis_size(use))


@_role("GatherND.1 ScatterND.1")
def _coordinates(use: Use) -> Array:
    sizes = use.sizes()[use.attribute("batch_dims") or 0 :][: use.shape[-1]]
    if _may_repeat(use):
        return _some_from_the_end(use, use.integers(0, 1) % sizes, sizes)
    return _some_from_the_end(use, ROLES["GatherND", 1](use), sizes)


@_role("Slice.1 Slice.2")
def _slice_bounds(use: Use) -> Array:
    longest = max(use.sizes())
    far = use.random.choice([use.dtype.min, use.dtype.max, -longest - 1, longest, -1, 0], use.shape)
    return np.where(use.integers(0, 2), use.integers(-longest, longest), far)


@_role("Pad.1")
def _pads(use: Use) -> Array:
    """Only a constant or an edge can be had in any width, and only a constant be cropped."""
    mode, least = use.attribute("mode"), min(use.sizes())
    if mode == "constant":
        return use.integers(-(least // 2), 3)
    return use.integers(0, least - 1 if mode == "reflect" else least + 1)


@_role("Reshape.1")
def _copied_sizes(use: Use) -> list[int]:
    sizes, count = use.sizes(), use.count(2)
    kept = 0 if use.attribute("allowzero") else int(use.random.integers(min(count, len(sizes) + 1)))
    rest = use.random.permutation([-1, *[1] * (count - kept - 1)])
    return [*[0] * kept, *rest]


@_role("Expand.1")
def _shape_with_ones(use: Use) -> Array:
    return np.where(use.integers(0, 1), ROLES["Expand", 1](use), 1)


@_role("Resize.2")
def _scales(use: Use) -> Array:
    scales = use.random.choice([0.5, 0.625, 0.75, 1, 1.25, 2, 4], use.shape)
    scales[: _kept_axes(use)] = 1
    return scales


@_role("Resize.3")
def _sizes(use: Use) -> Array:
    sizes = np.take(use.sizes(), use.attribute("axes") or range(len(use.sizes())))
    changed = use.random.integers(1, 2 * sizes + 2)
    return np.where(np.arange(len(sizes)) < _kept_axes(use), sizes, changed)


def _kept_axes(use: Use) -> int:
    """The batch and the channels are seldom resized."""
    return 2 if use.count(0) > 2 and use.random.integers(4) else 0


@_role("NegativeLogLikelihoodLoss.1 SoftmaxCrossEntropyLoss.1")
def _labels(use: Use) -> Array:
    labels, ignored = use.integers(0, use.sizes()[1] - 1), use.attribute("ignore_index")
    return labels if ignored is None else np.where(use.integers(0, 2), labels, ignored)


@_role("SequenceAt.1 SequenceErase.1 SequenceInsert.2")
def _positions(use: Use) -> Array:
    length = len(use.operand(0))
    return use.integers(-length, length - (use.index == 1))


@_role("OneHot.0")
def _classes(use: Use) -> Array:
    return use.integers(-12 if getattr(use.op, "version", 0) >= _NEGATIVE_SINCE else 0, 12)


def _among(*values: float) -> Role:
    return lambda use: use.random.choice(values, use.shape)


_role("Slice.4", _among(-3, -2, -1, -1, 1, 2, 3))
_role("Range.0 Range.1", _among(-7, -2.5, -1, 0, 1, 3.5, 10))
_role("Range.2", _among(-3, -1, 1, 2, 3))
_role("Tile.1", _among(0, 1, 1, 2, 3))
_role("Trilu.1", _among(-100, -3, -2, -1, 0, 1, 2, 3, 100))
_role("BatchNormalization.4", _among(0, 1e-6, 1e-4, 1e-2, 1e3))
_role("NonMaxSuppression.2", _among(0, 1, 3, 100))
_role("NonMaxSuppression.3 NonMaxSuppression.4", _among(0, 0.01, 0.3, 1))
_role("RoiAlign.1", lambda use: np.sort(use.floats(-2, max(use.sizes()[2:]) + 2)))
_role(
    "QuantizeLinear.1 DequantizeLinear.1 QLinearConv.1 QLinearConv.4 QLinearMatMul.1"
    " QLinearMatMul.4",
    _among(0.25, 0.5, 1, 2),
)
_role("QLinearConv.6 QLinearMatMul.6", _among(0.5, 2, 16, 256))
