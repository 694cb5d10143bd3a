"""Linalg ops, named or generic. Each operand becomes a view with an axis for every loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineConstantExpr, AffineDimExpr, AffineExpr

from ...dialects.diagnostics import Invalid, Unsupported
from ..resources import CURRENT, reserve
from ..values import Array
from .bodies import Body, Values
from .elements import numpy_type

_FEW_STEPS = 32
"""A reduction this short is quicker a step at a time, over the whole result."""
_REDUCERS: dict[str, np.ufunc] = {
    **dict.fromkeys(("arith.addf", "arith.addi"), np.add),
    **dict.fromkeys(("arith.mulf", "arith.muli"), np.multiply),
    **dict.fromkeys(("arith.maximumf", "arith.maxsi"), np.maximum),
    **dict.fromkeys(("arith.minimumf", "arith.minsi"), np.minimum),
}
_UNSIGNED_REDUCERS: dict[str, np.ufunc] = {"arith.maxui": np.maximum, "arith.minui": np.minimum}


class _Axis(NamedTuple):
    """One result of an indexing map: a sum of multiples of the loops."""

    offset: int
    steps: list[int]
    loop: int | None
    """The loop that it is, if it is one."""

    @staticmethod
    def of(expression: AffineExpr, loops: int) -> _Axis:
        for part in expression.dfs():
            is_sum = isinstance(part, AffineBinaryOpExpr) and part.kind.name in ("Add", "Mul")
            if not is_sum and not isinstance(part, AffineDimExpr | AffineConstantExpr):
                raise Unsupported(f"cannot be run: its indexing map has {part}")
        offset = expression.eval([0] * loops, [])
        steps = [expression.eval(unit, []) - offset for unit in np.eye(loops, dtype=int).tolist()]
        loop = expression.position if isinstance(expression, AffineDimExpr) else None
        return _Axis(offset, steps, loop)


def _loop_sizes(maps: Sequence[list[_Axis]], operands: Sequence[Array], count: int) -> list[int]:
    sizes: dict[int, int] = {}
    for axes, x in zip(maps, operands):
        for axis, size in zip(axes, x.shape):
            if axis.loop is not None and sizes.setdefault(axis.loop, size) != size:
                raise Invalid(f"has sizes {sizes[axis.loop]} and {size} for loop {axis.loop}")
    return [sizes[loop] for loop in range(count)]


def _view(x: Array, axes: list[_Axis], loops: Sequence[int]) -> Array:
    """With a size of 1 for each loop that `x` does not vary along."""
    for (offset, steps, _), size in zip(axes, x.shape):
        ends = [step * (count - 1) for step, count in zip(steps, loops)]
        least, most = (offset + sum(pick(end, 0) for end in ends) for pick in (min, max))
        if least < 0 or most >= size:
            raise Invalid(f"reads from {least} to {most} on an axis of size {size}")
    strides = [
        sum(a.steps[loop] * n for a, n in zip(axes, x.strides)) for loop in range(len(loops))
    ]
    shape = [count if stride else 1 for count, stride in zip(loops, strides)]
    start = x[*[slice(axis.offset, None) for axis in axes], ...]
    # `as_strided` loses the types that NumPy does not have itself.
    return as_strided(start.view(f"V{x.itemsize}"), shape, strides).view(x.dtype)


def _combiner(op: LinalgStructuredOperation) -> tuple[Operation, SSAValue] | None:
    """The op that adds a term to the result so far, if nothing else uses that, and the term."""
    block = op.body.block
    assert block.last_op is not None
    total, last = block.args[-1], block.last_op.operands[0].owner
    if len(op.outputs) != 1 or not total.has_one_use() or not isinstance(last, Operation):
        return None
    is_known = last.name in _REDUCERS or last.name in _UNSIGNED_REDUCERS
    if not is_known or total not in last.operands or not last.results[0].has_one_use():
        return None
    is_bool = numpy_type(total.type).kind == "b" and last.name in _REDUCERS
    return None if is_bool else (last, next(x for x in last.operands if x is not total))


class _Structured:
    def __init__(self, op: LinalgStructuredOperation) -> None:
        self.loops, self.inputs = op.get_num_loops(), len(op.inputs)
        maps = [each.data.results for each in op.get_indexing_maps()]
        self.maps = [[_Axis.of(result, self.loops) for result in results] for results in maps]
        self.types = [numpy_type(value.type) for value in op.operands]
        written = [
            [axis.loop for axis in axes if any(axis.steps)] for axes in self.maps[self.inputs :]
        ]
        if not op.res or any(
            None in x or {*x} != {*written[0]} or len({*x}) < len(x) for x in written
        ):
            raise Unsupported("cannot be run: each result must be a tensor that is written whole")
        self.reduced = tuple(loop for loop in range(self.loops) if loop not in written[0])
        self.body = Body(op)
        combiner = _combiner(op) if self.reduced else None
        self.terms = combiner and Body(op, combiner)
        self.combiner = combiner[0].name if combiner else ""
        factors = combiner[1].owner if combiner else None
        self.is_product = (
            self.combiner.startswith("arith.add")
            and isinstance(factors, Operation)
            and factors.name.startswith("arith.mul")
            and self.inputs == 2
            and {*factors.operands} == {*op.body.block.args[:2]}
        )

    def __call__(self, *given: Any) -> tuple[Array, ...]:
        operands = [*map(np.asarray, given, self.types)]
        loops = _loop_sizes(self.maps, operands, self.loops)
        if 0 in loops:
            return tuple(operands[self.inputs :])
        views = [_view(x, axes, loops) for x, axes in zip(operands, self.maps)]
        values = self.body.bind(given[len(operands) :])
        values.update(((loop,), at) for loop, at in enumerate(np.indices(loops, sparse=True)))
        if not self.reduced:
            self.body.reserve(loops)
            results = self.body.run(views, values)
        elif self.is_product:
            results = [views[2] + self._product(views[0], views[1], loops)]
        elif self.terms and math.prod(loops[loop] for loop in self.reduced) > _FEW_STEPS:
            self.terms.reserve(loops)
            results = [self._total(views[-1], self.terms.run(views, values)[0], loops)]
        else:
            results = self._step_by_step(views, values, loops)
        written = zip(results, self.maps[self.inputs :], operands[self.inputs :])
        return tuple(_laid_out(result, axes, x.shape) for result, axes, x in written)

    def _product(self, x: Array, y: Array, loops: list[int]) -> Array:
        """The sum of products as one batch of matrix products."""
        in_x, in_y = ({a for a, size in enumerate(v.shape) if size > 1} for v in (x, y))
        kept = [loop for loop in range(self.loops) if loop not in self.reduced]
        batch = [loop for loop in kept if loop in in_x and loop in in_y]
        columns = [loop for loop in kept if loop not in in_x]
        rows = [loop for loop in kept if loop not in batch + columns]

        def matrices(v: Array, *groups: Sequence[int]) -> Array:
            v = np.broadcast_to(
                v, [loops[a] if a in self.reduced else n for a, n in enumerate(v.shape)]
            )
            reserve(v.shape, v.itemsize)
            order = [loop for group in groups for loop in group]
            moved = v.transpose(order + [loop for loop in range(self.loops) if loop not in order])
            return moved.reshape([math.prod(v.shape[loop] for loop in group) for group in groups])

        shape = [1 if a in self.reduced else max(n) for a, n in enumerate(zip(x.shape, y.shape))]
        reserve(shape, x.itemsize)
        products = matrices(x, batch, rows, self.reduced) @ matrices(
            y, batch, self.reduced, columns
        )
        order = [*batch, *rows, *columns, *self.reduced]
        return (
            products.reshape([shape[a] for a in order])
            .transpose(np.argsort(order))
            .astype(x.dtype, copy=False)
        )

    def _total(self, initial: Array, terms: Array, loops: list[int]) -> Array:
        dtype = initial.dtype
        is_unsigned = self.combiner in _UNSIGNED_REDUCERS
        read = np.dtype(f"u{dtype.itemsize}") if is_unsigned else dtype
        function = (_UNSIGNED_REDUCERS if is_unsigned else _REDUCERS)[self.combiner]
        # NumPy's sums are pairwise only along contiguous elements.
        wide = np.float64 if self.combiner == "arith.addf" else read
        total = function.reduce(
            np.broadcast_to(terms.view(read), loops), self.reduced, wide, keepdims=True
        )
        return np.asarray(function(initial.view(read), total)).astype(dtype)

    def _step_by_step(self, views: list[Array], values: Values, loops: list[int]) -> list[Array]:
        """The reduction loops in order, each step on the whole result."""
        counts = [loops[loop] for loop in self.reduced]
        CURRENT.get().check_trips(math.prod(counts))
        self.body.reserve([size for loop, size in enumerate(loops) if loop not in self.reduced])
        results = views[self.inputs :]
        for point in np.ndindex(*counts):
            at = dict(zip(self.reduced, point))
            inputs = [
                v[*[_one(at, a, n) for a, n in enumerate(v.shape)]] for v in views[: self.inputs]
            ]
            values.update(((loop,), np.array(position)) for loop, position in at.items())
            results = self.body.run([*inputs, *results], values)
        return results


def _one(at: dict[int, int], loop: int, size: int) -> slice:
    return slice(at[loop], at[loop] + 1) if loop in at and size > 1 else slice(None)


def _laid_out(result: Array, axes: list[_Axis], shape: tuple[int, ...]) -> Array:
    """From an axis for every loop to the result's own axes."""
    if result.ndim:
        order = [axis.loop for axis in axes if axis.loop is not None]
        sizes = [1 if axis.loop is None else result.shape[axis.loop] for axis in axes]
        result = result.transpose(
            order + [a for a in range(result.ndim) if a not in order]
        ).reshape(sizes)
    return result if result.shape == shape else np.broadcast_to(result, shape)


def structured_function(op: Operation) -> Callable[..., Any]:
    if not isinstance(op, LinalgStructuredOperation):
        raise Unsupported("cannot be run: there is no kernel for it")
    return _Structured(op)
