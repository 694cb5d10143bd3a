"""Keep ranks known after an op whose rank depends on a run-time condition.

Compilers need each tensor's rank. After an `If` whose branches differ in rank, or a `Squeeze` of
all axes that are 1, the users are lowered in each branch until the ranks agree again. A branch
that a user rejects becomes an assertion. If they never agree, the ops are lowered one by one.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects.diagnostics import Diagnostic, Invalid
from ...dialects.onnx import OnnxOp
from ...dialects.onnx.base import ConstantBase
from ..sizes import Flag, Size, equal
from .builder import Aten, Tensor, Value
from .builder.control import Side, SubgraphFailed, decided, merge, sides_of

_DEEPEST = 4
_MOST_MOVED_OPS = 1000
_MOST_FAILURES = 50
"""Nested attempts that fail would otherwise take exponential time."""


class _GiveUp(Exception):
    pass


class _Path:
    """One way through the ops so far. While it has `sides`, the ops that need them go in each."""

    def __init__(self, side: Side | None = None, depth: int = 0) -> None:
        self.side, self.depth = side, depth
        self.values: dict[SSAValue, Any] = {}
        self.sides: list[_Path] = []
        self.warnings: list[Diagnostic] = []
        self.settled_loops: dict[object, Any] = {}

    def sides_hold(self, value: SSAValue) -> bool:
        return any(value in side.values or side.sides_hold(value) for side in self.sides)

    def sides_are_needed_by(self, op: Operation) -> bool:
        return any(self.sides_hold(value) for inner in op.walk() for value in inner.operands)


class RankForks:
    """`values` is what each value became, and `lower(op)` gives an op's results or raises."""

    def __init__(
        self,
        function: Operation,
        aten: Aten,
        values: dict[SSAValue, Any],
        lower: Callable[[Operation], Sequence[Any] | None],
    ) -> None:
        self.function, self.aten, self.values, self.lower = function, aten, values, lower
        self.failures = 0

    def remaining(self, block: Block, ops: Iterable[Operation]) -> Iterator[Operation]:
        """The ops that are not lowered here. The caller lowers each before it takes the next."""
        root, moved = _Path(), list[Operation]()
        for op in ops:
            if not root.sides or not (op is block.last_op or root.sides_are_needed_by(op)):
                yield op
                if not self._loses_rank(op, self.values) or self.failures > _MOST_FAILURES:
                    continue
                self._forget(op)
            moved.append(op)
            if op is block.last_op or len(moved) > _MOST_MOVED_OPS or not self._move(root, op):
                self.failures += 1
                _discard(root)
                yield from (x for x in moved if x is block.last_op or not self._is_lowered(x))
                root = _Path()
            if not root.sides:
                moved.clear()

    def _is_lowered(self, op: Operation) -> bool:
        return bool(op.results) and all(result in self.values for result in op.results)

    def _loses_rank(self, op: Operation, values: dict[SSAValue, Any]) -> bool:
        if op.name not in ("onnx.If", "onnx.Squeeze"):
            return False
        results = [values.get(result) for result in op.results]
        if not all(isinstance(x, Tensor) for x in results) or not any(map(_has_no_rank, results)):
            return False
        first, *axes = (self.values.get(operand) for operand in op.operands)
        takes_all_axes = not any(axes) and "axes" not in op.attributes
        return op.name == "onnx.If" or (takes_all_axes and not _has_no_rank(first))

    def _forget(self, op: Operation) -> None:
        for inner in op.walk():
            blocks = (block for region in inner.regions for block in region.blocks)
            for value in (*inner.results, *(x for block in blocks for x in block.args)):
                self.values.pop(value, None)

    def _move(self, root: _Path, op: Operation) -> bool:
        try:
            if root.sides:
                self._in_each_side(root, partial(self._advance, op=op))
            else:
                self._split(root, op)
            self._merge_if_ranks_agree(root, op)
        except (_GiveUp, SubgraphFailed):
            return False
        return True

    def _advance(self, path: _Path, op: Operation) -> None:
        """Lower one more op on this path."""
        results = None if path.sides_are_needed_by(op) else self._lowered(op)
        if results is not None and not self._loses_rank(op, results):
            self._bind(path, results)
        elif path.sides:
            self._in_each_side(path, partial(self._advance, op=op))
        else:
            self._split(path, op)
        self._merge_if_ranks_agree(path, op)

    def _lowered(self, op: Operation) -> dict[SSAValue, Any]:
        is_ready = all(operand in self.values for operand in op.operands)
        if not is_ready or not (isinstance(op, OnnxOp | ConstantBase) or op.name == "onnx.NoValue"):
            raise _GiveUp
        self.aten.location = op.location
        try:
            results = self.lower(op)
        except Invalid as error:
            raise SubgraphFailed({Diagnostic.at(op, str(error)): error}) from None
        except SubgraphFailed:
            raise
        except Exception:  # It is reported if the op also fails when lowered on its own.
            raise _GiveUp from None
        finally:
            self._forget(op)  # What a subgraph's values became differs from path to path.
        return dict(zip(op.results, results or ()))

    def _bind(self, path: _Path, values: dict[SSAValue, Any]) -> None:
        path.values.update(values)
        self.values.update(values)

    def _split(self, path: _Path, op: Operation) -> None:
        self.aten.location = op.location
        operand: Tensor = self.values[op.operands[0]]
        if op.regions:
            then, otherwise = (partial(self._inline, region=region, op=op) for region in op.regions)
            self._choose(path, operand.as_condition(), then, otherwise)
        else:
            self._squeeze(path, op, operand, 0, [])

    def _choose(self, path: _Path, condition: Flag | bool, *ways: Callable[[_Path], None]) -> None:
        condition = decided(self.aten, condition)
        if isinstance(condition, bool):
            ways[0 if condition else 1](path)
            return
        if path.depth >= _DEEPEST:
            raise _GiveUp
        path.sides = [_Path(side, path.depth + 1) for side in sides_of(self.aten, condition)]
        way_of = dict(zip(path.sides, ways))
        self._in_each_side(path, lambda side: way_of[side](side))

    def _inline(self, path: _Path, region: Region, op: Operation) -> None:
        *body, end = region.block.ops
        for inner in body:
            self._advance(path, inner)
        self._bind_results(path, op, end.operands)

    def _bind_results(self, path: _Path, op: Operation, yielded: Sequence[SSAValue]) -> None:
        if any(map(path.sides_hold, yielded)):
            self._in_each_side(path, partial(self._bind_results, op=op, yielded=yielded))
        else:
            self._bind(path, {new: self.values[old] for new, old in zip(op.results, yielded)})

    def _squeeze(self, path: _Path, op: Operation, x: Tensor, axis: int, kept: list[Size]) -> None:
        if axis == x.rank:
            self._bind(path, {op.results[0]: x.reshape(kept)})
            return
        rest, size = partial(self._squeeze, op=op, x=x, axis=axis + 1), x.size(axis)
        dropping, keeping = partial(rest, kept=kept), partial(rest, kept=[*kept, size])
        self._choose(path, equal(size, 1), dropping, keeping)

    def _in_each_side(self, path: _Path, action: Callable[[_Path], None]) -> None:
        failures: dict[_Path, SubgraphFailed] = {}
        for side in path.sides:
            try:
                with self._entered(side):
                    action(side)
            except SubgraphFailed as failure:
                if not failure.is_invalid:
                    raise _GiveUp from None
                failures[side] = failure
        if len(failures) == len(path.sides):
            raise next(iter(failures.values()))
        for invalid, failure in failures.items():
            (valid,) = (side for side in path.sides if side is not invalid)
            _discard(invalid)
            assert valid.side is not None
            valid.side.become_the_only_one(next(iter(failure.errors)).message)
            self._bind(path, valid.values)
            self.aten.warnings += valid.warnings
            path.sides = valid.sides

    @contextmanager
    def _entered(self, path: _Path) -> Generator[None]:
        assert path.side is not None
        aten, outer = self.aten, (self.aten.warnings, self.aten.settled_loops)
        aten.warnings, aten.settled_loops = path.warnings, path.settled_loops
        self.values.update(path.values)
        try:
            with path.side.entered():
                yield
        finally:
            aten.warnings, aten.settled_loops = outer
            for value in path.values:
                self.values.pop(value, None)

    def _merge_if_ranks_agree(self, path: _Path, op: Operation) -> None:
        if not path.sides or any(side.sides for side in path.sides):
            return
        first, second = path.sides
        *_, last = op.walk()
        live = [x for x in first.values if self._last_use(x) > self._positions[last]]
        live = [x for x in live if first.values[x] is not None]
        if not all(_ranks_agree(first.values[x], second.values.get(x)) for x in live):
            return
        sides = [side.side for side in path.sides if side.side]
        if live:
            merged = merge(sides, [[side.values[x] for x in live] for side in path.sides])
            self._bind(path, dict(zip(live, merged)))
        else:
            _discard(first)
            _discard(second)
        self._bind(path, {x: None for x, value in first.values.items() if value is None})
        self.aten.warnings += [*first.warnings, *second.warnings]
        path.sides = []

    @cached_property
    def _positions(self) -> dict[Operation, int]:
        return {op: position for position, op in enumerate(self.function.walk())}

    def _last_use(self, value: SSAValue) -> int:
        return max((self._positions.get(use.operation, -1) for use in value.uses), default=-1)


def _has_no_rank(value: object) -> bool:
    return isinstance(value, Tensor) and value.sizes is None


def _ranks_agree(first: Value, second: Value | None) -> bool:
    if not isinstance(first, Tensor) or not isinstance(second, Tensor):
        return second is not None and first.spec == second.spec
    return first.sizes is not None and second.sizes is not None and first.rank == second.rank


def _discard(path: _Path) -> None:
    for side in path.sides:
        _discard(side)
    if path.side:
        path.side.discard()
