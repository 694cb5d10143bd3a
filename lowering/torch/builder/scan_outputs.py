"""Stack what each trip of a loop gives, without a list, which linalg lacks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import I64
from ....dialects.specs import Spec, TensorSpec, compatible, refined
from ...sizes import MAX_SIZE, Size, bounded, equal, is_static, less, low, normalized_axis
from ...type_rules.registry import Shape
from .aten import aten_of
from .control import either
from .joins import Single, is_local
from .loop_builder import LoopBuilder
from .values import Tensor, Value, static_spec

_S = TypeVar("_S", bound=Size | None)


class ScanOutput(NamedTuple):
    axis: int = 0
    stored: Spec | None = None
    """With no trips there is no item to take a size from, so an unknown one is this one's, or 0."""


def finish_with_scans(loop: LoopBuilder, outputs: Sequence[ScanOutput]) -> list[Value]:
    """The loop's last values, and then each of its `extras`, stacked over the trips."""
    items = [item for item in loop.extras if isinstance(item, Tensor)]
    if len(items) != len(outputs) or len(items) != len(loop.extras):
        raise Invalid("can only collect tensors from its subgraph")
    carried = len(loop.known)
    has_outer_sizes = [_collect(loop, item, output) for item, output in zip(items, outputs)]
    aten, has_room = loop.aten, bool(items) and _doubles_its_room(loop)
    if has_room:
        count = Single(TensorSpec(I64, ()), ())
        loop.carry(aten.from_sizes(0), count, lambda _: aten.from_sizes(loop.trip + 1))
    results = loop.finish()
    trips = results.pop() if has_room else None
    for index, (item, output) in enumerate(zip(items, outputs)):
        stacked = results[carried + index]
        if isinstance(trips, Tensor) and isinstance(stacked, Tensor):
            end = bounded(trips.as_size(), 0)
            stacked = results[carried + index] = aten.slice(stacked, output.axis, 0, end)
        if has_outer_sizes[index] and isinstance(stacked, Tensor):
            results[carried + index] = _emptied_if_no_trips(loop, stacked, item, output)
    return results


def _is_counted(loop: LoopBuilder) -> bool:
    return (trips := loop.exact_trips) is not None and low(trips) <= MAX_SIZE


def _doubles_its_room(loop: LoopBuilder) -> bool:
    """Appending takes quadratic time, which only a target that writes in place can avoid."""
    return not _is_counted(loop) and bool(loop.aten.decomposed("updates_in_place"))


def _with_count(shape: Sequence[_S], axis: int, count: _S) -> list[_S]:
    axis = normalized_axis(axis, len(shape) + 1)
    return [*shape[:axis], count, *shape[axis:]]


def _nothing(item: Tensor, output: ScanOutput) -> Tensor:
    spec, stored = item.spec, output.stored
    if isinstance(stored, TensorSpec) and compatible(stored, spec):
        spec = refined(stored, spec)
    shape = [0] if spec.shape is None else _with_count(spec.shape, output.axis, 0)
    return aten_of(item).zeros([size if isinstance(size, int) else 0 for size in shape], item.dtype)


def _collect(loop: LoopBuilder, item: Tensor, output: ScanOutput) -> bool:
    """Says whether the stack starts with run-time sizes that were known before the loop."""
    aten, axis, trips = loop.aten, output.axis, loop.exact_trips

    def carry(initial: Tensor, shape: Shape | None, step: Callable[[Tensor], Tensor]) -> None:
        loop.carry(initial, Single(static_spec(item.dtype, shape), shape), step)

    def appended(so_far: Tensor) -> Tensor:
        return aten.cat([so_far, aten.unsqueeze(item, axis)], axis)

    def first_or_appended(so_far: Tensor) -> Tensor:
        is_first = equal(loop.trip, 0)
        return either(aten, is_first, lambda: aten.unsqueeze(item, axis), lambda: appended(so_far))

    def written(so_far: Tensor) -> Tensor:
        return aten.select_scatter(so_far, item, axis, loop.trip)

    def written_with_room(so_far: Tensor) -> Tensor:
        def doubled() -> Tensor:
            more = aten.zeros(_with_count(item.shape, axis, loop.trip + 1), item.dtype)
            return aten.cat([so_far, more], axis)

        return written(either(aten, less(loop.trip, so_far.size(axis)), lambda: so_far, doubled))

    if item.sizes is None or any(is_local(aten, size, [loop.block]) for size in item.sizes):
        known = item.spec.shape
        shape = None if known is None else _with_count(known, axis, None)
        carry(_nothing(item, output), shape, first_or_appended)
        return False
    shape = _with_count(item.sizes, axis, trips if _is_counted(loop) else None)
    growing = written_with_room if _doubles_its_room(loop) else appended
    initial = aten.zeros([0 if size is None else size for size in shape], item.dtype)
    carry(initial, shape, written if _is_counted(loop) else growing)
    return not is_static(item.sizes)


def _emptied_if_no_trips(
    loop: LoopBuilder, stacked: Tensor, item: Tensor, output: ScanOutput
) -> Tensor:
    has_no_trips = equal(stacked.size(output.axis), 0)
    return either(loop.aten, has_no_trips, lambda: _nothing(item, output), lambda: stacked)
