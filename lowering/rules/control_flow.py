"""If, Loop and Scan."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Region, SSAValue

from ...dialects.diagnostics import Diagnostic, Invalid
from ...dialects.onnx import ops
from ...dialects.onnx.hints import stored_spec
from ...dialects.specs import TensorSpec, compatible, refined, spec_of
from ..builder import Aten, Tensor, TensorList, Value, lists
from ..builder.control import branch, either, loop
from ..sizes import INT64_MAX, Condition, Size, equal
from .pads import pad_with
from .registry import lowers
from .widening import WIDER, Compute


def tensors(values: Sequence[Value]) -> list[Tensor]:
    checked = [value for value in values if isinstance(value, Tensor)]
    if len(checked) < len(values):
        raise Invalid("needs tensors from its subgraph")
    return checked


def tensor_lists(values: Sequence[Value]) -> list[TensorList]:
    return [value for value in values if isinstance(value, TensorList)]


@lowers(ops.If, compute=Compute.STORED)
def if_(aten: Aten, op: ops.If, condition: Tensor) -> list[Value]:
    then, otherwise = op.regions
    return branch(
        aten,
        condition.as_condition(),
        lambda: aten.lower_region(then, []),
        lambda: aten.lower_region(otherwise, []),
    )


def _yielded(body: Region) -> Sequence[SSAValue]:
    assert body.block.last_op is not None
    return body.block.last_op.operands


def empty_lists(body: Region, first: int) -> list[Value]:
    """One for each of the body's outputs from `first` on."""
    specs = [spec_of(value.type) for value in _yielded(body)[first:]]
    if not all(isinstance(spec, TensorSpec) for spec in specs):
        raise Invalid("can only collect tensors from its subgraph")
    return [
        TensorList(TensorSpec(spec.dtype), []) for spec in specs if isinstance(spec, TensorSpec)
    ]


def appended(aten: Aten, collected: Sequence[Value], items: Sequence[Value]) -> list[Value]:
    pairs = zip(tensor_lists(collected), tensors(items), strict=True)
    return [lists.chained(aten, values, lists.list_of([item])) for values, item in pairs]


def _stacked(
    aten: Aten, values: TensorList, count: Size, axis: int = 0, item: SSAValue | None = None
) -> Tensor:
    """With no trips there is no tensor to take a size from, so an unknown one is that
    stored for the body's `item`, or else 0.
    """
    dtype, shape = values.element
    stored = item and stored_spec(item)
    if isinstance(stored, TensorSpec) and compatible(stored, values.element):
        shape = refined(stored, values.element).shape
    assert dtype is not None

    def nothing() -> Tensor:
        sizes = [size or 0 for size in shape or ()]
        sizes.insert(axis % (len(sizes) + 1), 0)
        return aten.zeros(sizes, WIDER.get(dtype, dtype)).to(dtype)

    y = either(
        aten, equal(count, 0), nothing, lambda: lists.joined(aten, values, axis, new_axis=True)
    )
    if y.sizes is None or not isinstance(count, int):
        return y
    return aten.with_shape(y, [count if i == y.axis(axis) else n for i, n in enumerate(y.shape)])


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
        go_on, *outputs = aten.lower_region(body, [aten.from_sizes(index), going, *values[:count]])
        condition = tensors([go_on])[0].as_condition()
        if start is None and condition is not True:
            message = "has no condition operand, so its body's condition is ignored, as ONNX says"
            aten.warnings.append(Diagnostic.at(op, f"{message}; onnxruntime would obey it"))
            condition = True
        return condition, [*outputs[:count], *appended(aten, values[count:], outputs[count:])]

    trips = INT64_MAX if most is None else most.as_size()
    begins = True if start is None else start.as_condition()
    results = loop(aten, trips, [*initial, *empty_lists(body, 1 + count)], trip, begins, key=body)
    scans = [
        _stacked(aten, values, lists.length(values), item=item)
        for values, item in zip(tensor_lists(results[count:]), _yielded(body)[1 + count :])
    ]
    return [*results[:count], *scans]


def _per_value(given: list[int] | None, count: int, name: str) -> list[int]:
    if given and len(given) != count:
        raise Invalid(f"has {name} {given}, but needs {count} values")
    return given or [0] * count


def scanned(
    aten: Aten,
    body: Region,
    states: Sequence[Tensor],
    inputs: Sequence[tuple[Tensor, int, int]],
    trips: Size,
) -> tuple[list[Tensor], list[TensorList]]:
    """The last states and the collected outputs. Each input has its axis and its direction."""
    count = len(states)

    def trip(index: Size, values: list[Value]) -> tuple[Condition, list[Value]]:
        rows = [
            aten.select(x, axis, trips - 1 - index if back else index) for x, axis, back in inputs
        ]
        outputs = aten.lower_region(body, [*values[:count], *rows])
        return True, [*outputs[:count], *appended(aten, values[count:], outputs[count:])]

    results = loop(aten, trips, [*states, *empty_lists(body, count)], trip, key=body)
    return tensors(results[:count]), tensor_lists(results[count:])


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
    states, collected = scanned(aten, op.regions[0], operands[:-count], inputs, trips)
    axes = _per_value(op.scan_output_axes, len(collected), "scan_output_axes")
    directions = _per_value(op.scan_output_directions, len(collected), "scan_output_directions")
    outputs = [
        _stacked(aten, values, trips, axis, item)
        for values, axis, item in zip(collected, axes, _yielded(op.regions[0])[len(states) :])
    ]
    for y, axis, back in zip(outputs, axes, directions):
        states.append(
            aten.flip(y.to(WIDER.get(y.dtype, y.dtype)), [axis]).to(y.dtype) if back else y
        )
    return states


def batched_scan(
    aten: Aten, op: ops.Scan, lengths: Tensor | None, *operands: Tensor
) -> list[Tensor]:
    """Scan at opset 8: one scan for each row of a batch, padded with zeros past its length."""
    count = op.num_scan_inputs
    directions = _per_value(op.directions, count, "directions")
    batch, longest = operands[-1].size(0), operands[-1].size(1)

    def row(index: Size, collected: list[Value]) -> tuple[Condition, list[Value]]:
        trips = longest if lengths is None else aten.select(lengths, 0, index).as_size()
        rows = [aten.select(x, 0, index) for x in operands]
        inputs = [(x, 0, back) for x, back in zip(rows[-count:], directions)]
        states, scans = scanned(aten, op.regions[0], rows[:-count], inputs, trips)
        for y in (_stacked(aten, values, trips) for values in scans):
            states.append(pad_with(aten, y, [(0, longest - trips), *[(0, 0)] * (y.rank - 1)]))
        return True, appended(aten, collected, states)

    results = loop(aten, batch, empty_lists(op.regions[0], 0), row)
    return [_stacked(aten, values, batch) for values in tensor_lists(results)]
