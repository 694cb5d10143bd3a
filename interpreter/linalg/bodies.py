"""The body of a linalg op, run once for all its elements: each scalar is an array of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.attributes import to_python
from ...dialects.captures import captured_values
from ...dialects.diagnostics import Invalid, Unsupported
from ..resources import CURRENT, reserve
from ..values import Array
from .elements import element_function, numpy_type

Values = dict[Any, Array]
"""By the `id` of their SSA values. The position in loop `n` is under `(n,)`."""
_ACTIVE = "active"
"""The elements for which a loop is still going. The others may compute anything."""


class _Step(NamedTuple):
    function: Callable[..., Any]
    operands: list[Any]
    results: list[int]
    takes_values: bool = False


def extract(x: Array, *at: Array, active: Array | None = None) -> Array:
    positions: list[Array] = []
    for position, size in zip(at, x.shape):
        if position.size and (position.min() < 0 or position.max() >= size):
            is_outside = (position < 0) | (position >= size)
            if (faults := is_outside if active is None else is_outside & active).any():
                first = np.broadcast_to(position, faults.shape)[faults][0]
                raise Invalid(f"index {first} is outside an axis of size {size}")
            position = np.where(is_outside, 0, position)
        positions.append(position)
    return np.asarray(x[*positions])


def _extract(values: Values, x: Array, *at: Array) -> list[Array]:
    return [extract(x, *at, active=values.get(_ACTIVE))]


def _assert(message: str, values: Values, condition: Array) -> list[Array]:
    if (~condition & values.get(_ACTIVE, True)).any():
        raise Invalid(f"failed: {message}")
    return []


def _for(
    body: _Block, values: Values, start: Array, end: Array, step: Array, *initial: Array
) -> list[Array]:
    carried, outer, position = list(initial), values.get(_ACTIVE, np.array(True)), start
    CURRENT.get().check_trips(np.max(np.where(outer, end - start, 0) / step, initial=0))
    while (active := np.asarray(outer & (position < end))).any():
        updated = body.run([position, *carried], values | {_ACTIVE: active})
        is_all = active.all()
        carried = updated if is_all else [*map(partial(np.where, active), updated, carried)]
        position = np.asarray(position + step)
    return carried


def _if(then: _Block, otherwise: _Block, values: Values, condition: Array) -> list[Array]:
    outer = values.get(_ACTIVE, np.array(True))
    first = then.run([], values | {_ACTIVE: outer & condition})
    second = otherwise.run([], values | {_ACTIVE: outer & ~condition})
    return [*map(partial(np.where, condition), first, second)]


def _step(op: Operation) -> _Step:
    operands, results = [*map(id, op.operands)], [*map(id, op.results)]
    if op.name == "linalg.index":
        return _Step(np.asarray, [(to_python(op.properties["dim"]),)], results)
    if op.name == "tensor.extract":
        return _Step(_extract, operands, results, takes_values=True)
    if op.name == "cf.assert":
        check = partial(_assert, to_python(op.properties["msg"]))
        return _Step(check, operands, results, takes_values=True)
    if op.name in ("scf.for", "scf.if") and op.results:
        blocks = [_Block(region.block) for region in op.regions]
        function = partial(_for if op.name == "scf.for" else _if, *blocks)
        return _Step(function, operands, results, takes_values=True)
    if (function := element_function(op)) is None:
        raise Unsupported(f"cannot be run: there is no kernel for {op.name} in its body")
    return _Step(function, operands, results)


class _Block:
    def __init__(self, block: Block, only: Iterable[Operation] | None = None) -> None:
        *ops, end = block.ops
        self.arguments = [*map(id, block.args)]
        self.steps = [_step(op) for op in (ops if only is None else only)]
        self.results = [*map(id, end.operands)]

    def run(self, arguments: Sequence[Array], values: Values) -> list[Array]:
        values.update(zip(self.arguments, arguments))
        for function, keys, results, takes_values in self.steps:
            operands = [values[key] for key in keys]
            if takes_values:
                values.update(zip(results, function(values, *operands)))
            else:
                values[results[0]] = function(*operands)
        return [values[key] for key in self.results]


class Body(_Block):
    """An op's function is given the values that its body captures, after its operands."""

    def __init__(self, op: Operation, until: tuple[Operation, SSAValue] | None = None) -> None:
        """With `until`, it leaves that op out, and gives that value."""
        block = op.regions[0].block
        super().__init__(block, until and [x for x in list(block.ops)[:-1] if x is not until[0]])
        self.captured = [(id(x), numpy_type(x.type)) for x in captured_values(op)]
        if until:
            self.results = [id(until[1])]

    def bind(self, captured: Sequence[Any]) -> Values:
        return {key: np.asarray(x, dtype) for (key, dtype), x in zip(self.captured, captured)}

    def reserve(self, loops: Sequence[int]) -> None:
        """Refuse to work on more elements at once than the memory limit allows."""
        if self.steps:
            reserve(loops, 4)
