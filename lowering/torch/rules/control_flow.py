"""If, Loop and Scan."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Region, SSAValue

from ....dialects.diagnostics import Diagnostic, Invalid
from ....dialects.onnx import ops
from ....dialects.onnx.hints import stored_spec
from ....dialects.onnx.loops import IGNORED_CONDITION
from ...sizes import INT64_MAX, Condition, Size, equal
from ..builder import Aten, Tensor, TensorList, Value, lists
from ..builder.control import branch
from ..builder.joins import Items, Joined
from ..builder.loop_builder import Body, LoopBuilder
from ..builder.scan_outputs import ScanOutput, finish_with_scans
from .pads import pad_with
from .registry import lowers
from .widening import WIDER, Compute

MAX_UNROLLED = 32
"""Items of a sequence for which ops are written one by one."""


def tensors(values: Sequence[Value]) -> list[Tensor]:
    checked = [value for value in values if isinstance(value, Tensor)]
    if len(checked) < len(values):
        raise Invalid("needs tensors from its subgraph")
    return checked


@lowers(ops.If, compute=Compute.STORED)
def if_(aten: Aten, op: ops.If, condition: Tensor) -> list[Value]:
    then, otherwise = op.regions
    return branch(
        aten,
        condition.as_condition(),
        lambda: aten.lower_region(then, []),
        lambda: aten.lower_region(otherwise, []),
    )


def yielded(body: Region) -> Sequence[SSAValue]:
    assert body.block.last_op is not None
    return body.block.last_op.operands


def _scan_outputs(body: Region, first: int, axes: Sequence[int] = ()) -> list[ScanOutput]:
    """For the body's outputs from `first` on."""
    items = yielded(body)[first:]
    return [ScanOutput(axis, stored_spec(x)) for x, axis in zip(items, axes or [0] * len(items))]


def subgraph_loop(
    aten: Aten,
    body: Region,
    trips: Size,
    initial: Sequence[Value],
    trip: Body,
    start: Condition = True,
    scans: Sequence[ScanOutput] = (),
) -> list[Value]:
    """The last values and the scan outputs.

    A short loop that changes the length of a sequence is unrolled, so that the length stays known.
    """
    loop = LoopBuilder(aten, trips, initial, trip, start, key=body)
    count = loop.exact_trips
    loses_length = any(map(_loses_length, initial, loop.known))
    if not (isinstance(count, int) and 0 < count <= MAX_UNROLLED and loses_length):
        return finish_with_scans(loop, scans)
    if any(op.regions and not isinstance(op, ops.If) for op in body.walk()):
        return finish_with_scans(loop, scans)  # Nested loops would multiply.
    loop.discard()
    values, rows = list(initial), list[list[Tensor]]()
    for index in range(count):
        _, outputs = trip(index, values)
        values = list(outputs[: len(initial)])
        rows.append(tensors(outputs[len(initial) :]))
    # The body's values must be left with the types that hold on every trip.
    LoopBuilder(aten, trips, initial, trip, start, key=body).discard()
    columns = [lists.list_of(column) for column in zip(*rows)]
    stacks = [lists.joined(aten, x, scan.axis, new_axis=True) for x, scan in zip(columns, scans)]
    return [*values, *stacks]


def _loses_length(initial: Value, known: Joined) -> bool:
    had_length = isinstance(initial, TensorList) and initial.items is not None
    return had_length and not isinstance(known, Items)


@lowers(ops.Loop, compute=Compute.STORED)
def loop_(
    aten: Aten, op: ops.Loop, most: Tensor | None, start: Tensor | None, *initial: Value
) -> list[Value]:
    (body,), count = op.regions, len(initial)
    if most is None and start is None:
        raise Invalid("has neither a trip count nor a condition, so it never ends")
    is_vector = start is not None and start.sizes == (1,)

    def trip(index: Size, values: list[Value]) -> tuple[Condition, list[Value]]:
        # A trip only starts while the condition holds, so the body sees it true.
        going = aten.constant([True] if is_vector else True)
        go_on, *outputs = aten.lower_region(body, [aten.from_sizes(index), going, *values])
        condition = tensors([go_on])[0].as_condition()
        if start is None and condition is not True:
            aten.warnings.append(Diagnostic.at(op, IGNORED_CONDITION))
            condition = aten.ignored_condition()
        return condition, outputs

    trips = INT64_MAX if most is None else most.as_size()
    begins = True if start is None else start.as_condition()
    return subgraph_loop(aten, body, trips, initial, trip, begins, _scan_outputs(body, 1 + count))


def _per_value(given: list[int] | None, count: int, name: str) -> list[int]:
    if given and len(given) != count:
        raise Invalid(f"has {name} {given}, but needs {count} values")
    return given or [0] * count


def _scanned(
    aten: Aten,
    body: Region,
    states: Sequence[Tensor],
    inputs: Sequence[tuple[Tensor, int, int]],
    trips: Size,
    output_axes: Sequence[int] = (),
) -> list[Tensor]:
    """The last states and the scan outputs. Each input has its axis and its direction."""

    def trip(index: Size, values: list[Value]) -> tuple[Condition, list[Value]]:
        rows = [
            aten.select(x, axis, trips - 1 - index if back else index) for x, axis, back in inputs
        ]
        return True, aten.lower_region(body, [*values, *rows])

    scans = _scan_outputs(body, len(states), output_axes)
    return tensors(subgraph_loop(aten, body, trips, states, trip, scans=scans))


@lowers(ops.Scan, compute=Compute.STORED)
def scan(aten: Aten, op: ops.Scan, *operands: Tensor) -> list[Tensor]:
    count = op.num_scan_inputs
    if not 0 < count <= len(operands):
        raise Invalid(f"has num_scan_inputs = {count} and {len(operands)} operands")
    axes = _per_value(op.scan_input_axes, count, "scan_input_axes")
    directions = _per_value(op.scan_input_directions, count, "scan_input_directions")
    inputs = list(zip(operands[-count:], axes, directions))
    trips = inputs[0][0].size(axes[0])
    for x, axis, _ in inputs[1:]:
        aten.require(equal(x.size(axis), trips), "the scan inputs must be equally long")
    (body,), states = op.regions, operands[:-count]
    collected = len(yielded(body)) - len(states)
    axes = _per_value(op.scan_output_axes, collected, "scan_output_axes")
    directions = _per_value(op.scan_output_directions, collected, "scan_output_directions")
    results = _scanned(aten, body, states, inputs, trips, axes)
    outputs = [
        aten.flip(y.to(WIDER.get(y.dtype, y.dtype)), [axis]).to(y.dtype) if back else y
        for y, axis, back in zip(results[len(states) :], axes, directions)
    ]
    return [*results[: len(states)], *outputs]


def batched_scan(
    aten: Aten, op: ops.Scan, lengths: Tensor | None, *operands: Tensor
) -> list[Tensor]:
    """Scan at opset 8: one scan for each row of a batch, padded with zeros past its length."""
    count = op.num_scan_inputs
    directions = _per_value(op.directions, count, "directions")
    batch, longest = operands[-1].size(0), operands[-1].size(1)

    (body,), states = op.regions, len(operands) - count

    def row(index: Size, _: list[Value]) -> tuple[Condition, list[Tensor]]:
        trips = longest if lengths is None else aten.select(lengths, 0, index).as_size()
        rows = [aten.select(x, 0, index) for x in operands]
        inputs = [(x, 0, back) for x, back in zip(rows[states:], directions)]
        results = _scanned(aten, body, rows[:states], inputs, trips)
        padded = [
            pad_with(aten, y, [(0, longest - trips), *[(0, 0)] * (y.rank - 1)])
            for y in results[states:]
        ]
        return True, [*results[:states], *padded]

    loop = LoopBuilder(aten, batch, [], row)
    return tensors(finish_with_scans(loop, [ScanOutput()] * len(loop.extras)))
