"""If, Loop, Scan and SequenceMap. Each yields a region and its arguments to have it run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...dialects.diagnostics import Diagnostic, Invalid, Unsupported, warn
from ...dialects.onnx import ops
from ...dialects.onnx.base import STORED_TYPES
from ...dialects.onnx.hints import stored_spec
from ...dialects.onnx.loops import IGNORED_CONDITION, keeps_going
from ...dialects.specs import TensorSpec, refined, spec_of
from ..resources import CURRENT, reserve
from ..values import Array, RegionRun, is_list
from .registry import kernel


@kernel(ops.If)
def if_(op: ops.If, condition: Array) -> RegionRun:
    return (yield op.regions[0 if condition.item() else 1], ())


@kernel(ops.Loop)
def loop(
    op: ops.Loop, most: Array | None = None, condition: Array | None = None, *initial: Any
) -> RegionRun:
    body, carried = op.regions[0], list(initial)
    trips = np.inf if most is None else most.item()
    go_on = np.array(True) if condition is None else condition
    if condition is None or (condition.item() and keeps_going(op)):
        CURRENT.get().check_trips(trips)
    scans: list[list[Array]] = [[] for _ in op.results[len(carried) :]]
    trip, is_disputed = 0, False
    while trip < trips and go_on.item():
        verdict, *results = yield body, (_as_declared(op, 0, np.array(trip)), go_on, *carried)
        if condition is not None:  # Without that operand, the specification ignores the body's.
            go_on = verdict
        elif not (is_disputed or verdict.all()) and trip + 1 < trips:
            is_disputed = True
            warn(Diagnostic.at(op, IGNORED_CONDITION))
        carried = results[: len(carried)]
        _collect(scans, results[len(carried) :])
        trip += 1
    stacked = (_stack(op, len(carried) + i, scan, 0) for i, scan in enumerate(scans))
    return (*carried, *stacked)


def _as_declared(op: Operation, index: int, scalar: Array) -> Array:
    """Some exporters declare a body's scalar argument with one element instead."""
    spec = spec_of(op.regions[0].block.args[index].type)
    return scalar.reshape(1) if isinstance(spec, TensorSpec) and spec.shape == (1,) else scalar


def _collect(scans: list[list[Array]], items: Sequence[Array]) -> None:
    for scan, item in zip(scans, items, strict=True):
        reserve((len(scan) + 1,), item.nbytes)
        scan.append(item)


def _stack(op: Operation, index: int, items: Sequence[Array], axis: int) -> Array:
    """Result `index`, from its part of each trip. With no trip, only types can tell its shape."""
    if items:
        return np.stack(items, axis)
    end = op.regions[0].block.last_op
    assert end is not None
    yielded = end.operands[index - len(op.results)]
    item, stored = spec_of(yielded.type), stored_spec(yielded)
    if not isinstance(item, TensorSpec) or item.dtype is None:
        raise Unsupported("makes no trip, and the type of a scan output is not declared")
    item = refined(stored, item) if isinstance(stored, TensorSpec) else item
    assert item.dtype is not None
    shape = _shape_without_trips(op, index, axis) if item.shape is None else item.shape
    return np.moveaxis(np.empty([0, *(n or 0 for n in shape)], item.dtype.numpy), 0, axis)


def _shape_without_trips(op: Operation, index: int, axis: int) -> list[int | None]:
    hints: Any = op.attributes.get(STORED_TYPES)
    for type_ in (op.results[index].type, *(hints.data[index : index + 1] if hints else ())):
        if isinstance(spec := spec_of(type_), TensorSpec) and spec.shape:
            return [n for i, n in enumerate(spec.shape) if i != axis % len(spec.shape)]
    return []


@kernel(ops.Scan)
def scan(op: ops.Scan, *operands: Any) -> RegionRun:
    if op.version == 8:
        return (yield from _batched_scan(op, *operands))
    count = op.attribute("num_scan_inputs")
    axes = op.scan_input_axes or [0] * count
    inputs = [np.moveaxis(x, axis, 0) for x, axis in zip(operands[-count:], axes, strict=True)]
    return (yield from _scan(op, operands[:-count], inputs, op.scan_input_directions))


def _scan(
    op: ops.Scan, state: Sequence[Array], inputs: Sequence[Array], directions: list[int] | None
) -> RegionRun:
    if len({len(x) for x in inputs}) > 1:
        raise Invalid(f"scans inputs of different lengths: {[len(x) for x in inputs]}")
    inputs = [x[::-1] if back else x for x, back in zip(inputs, directions or [0] * len(inputs))]
    scans: list[list[Array]] = [[] for _ in op.results[len(state) :]]
    for trip in range(len(inputs[0])):
        results = yield op.regions[0], (*state, *(x[trip, ...] for x in inputs))
        state = results[: len(state)]
        _collect(scans, results[len(state) :])
    zeros = [0] * len(scans)
    layout = zip(scans, op.scan_output_axes or zeros, op.scan_output_directions or zeros)
    stacked = (
        _stack(op, len(state) + i, items[::-1] if back else items, axis)
        for i, (items, axis, back) in enumerate(layout)
    )
    return (*state, *stacked)


def _batched_scan(op: ops.Scan, lengths: Array | None, *operands: Array) -> RegionRun:
    """Opset 8 scans each item of a batch, and pads its outputs to the longest length."""
    count = op.attribute("num_scan_inputs")
    batch, longest = operands[-1].shape[:2]
    rows: list[list[Array]] = []
    for item in range(batch):
        length = longest if lengths is None else int(lengths[item])
        state = [x[item, ...] for x in operands[:-count]]
        inputs = [x[item, :length] for x in operands[-count:]]
        results = yield from _scan(op, state, inputs, op.directions)
        padded = (
            np.pad(y, [(0, longest - length)] + [(0, 0)] * (y.ndim - 1))
            for y in results[len(state) :]
        )
        rows.append([*results[: len(state)], *padded])
    return [np.stack(column) for column in zip(*rows)]


@kernel(ops.SequenceMap)
def sequence_map(op: ops.SequenceMap, first: list[Array], *others: Any) -> RegionRun:
    if any(is_list(other) and len(other) != len(first) for other in others):
        raise Invalid("maps over sequences of different lengths")
    outputs: list[list[Array]] = [[] for _ in op.results]
    for index, item in enumerate(first):
        rest = (other[index] if is_list(other) else other for other in others)
        _collect(outputs, (yield op.regions[0], (item, *rest)))
    return outputs
