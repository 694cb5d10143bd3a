"""New ops are made in no block. They go in one when something that is there comes to use them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import UnknownLoc
from xdsl.ir import Operation, SSAValue

from .base import Op
from .diagnostics import source_position


def in_no_block(values: Sequence[SSAValue | None]) -> Iterator[Operation]:
    """The new ops that `values` need, each after those that it uses."""
    seen: set[Operation] = set()
    pending = [(value.owner, False) for value in reversed(values) if value is not None]
    while pending:
        op, is_ready = pending.pop()
        if not isinstance(op, Operation) or op.parent is not None:
            continue
        if is_ready:
            yield op
        elif op not in seen:
            seen.add(op)
            used = [operand.owner for inner in op.walk() for operand in inner.operands]
            pending += [(op, True), *((owner, False) for owner in reversed(used))]


def settle(new: Operation, cause: Operation) -> None:
    """Finish an op that has just been put in a block for the sake of `cause`."""
    if isinstance(new.location, UnknownLoc):
        new.location = cause.location
        if (position := source_position(cause)) is not cause.location:
            vars(new).update(source_position=position)
    if isinstance(new, Op) and (finish := new.when_placed):
        new.when_placed = None
        finish()


def set_operands(op: Operation, values: Sequence[SSAValue]) -> None:
    """Those that are new go before `op`."""
    if op.parent is not None:
        for new in list(in_no_block(values)):
            op.parent.insert_op_before(new, op)
            settle(new, op)
    op.operands = values


def as_value(given: object) -> SSAValue:
    """An op stands for its first result."""
    if isinstance(given, Operation) and given.results:
        return given.results[0]
    if not isinstance(given, SSAValue):
        kind = type(given).__name__
        raise TypeError(f"an operand is a value or an op, not {kind}: constant(...) makes one")
    return given  # pyright: ignore[reportUnknownVariableType]
