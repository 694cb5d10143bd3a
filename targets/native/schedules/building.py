"""What a schedule writes with: parameters, packed constants, scratch memory and threads."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import Block

from ....dialects.dtypes import DType
from ....lowering.linalg.builder.types import INDEX, scalar_type
from ....lowering.loops.buffers.bufferization import allocate
from ....lowering.loops.program.expressions import Expr, constant, loop, parts, tensor, variable
from ....lowering.loops.program.indices import ZERO, ceil_div, digits, product, terms
from ....lowering.loops.writing.emitter import Emitter
from ....lowering.loops.writing.types import buffer_type
from ..machine import Machine
from .nests import extent

OPEN = variable(INDEX)
"""A size that a type leaves open."""
_GRAIN = 8192
"""About how many cycles of work are worth waking a thread for."""
_MOST_TASKS = 64
_LARGEST_ON_STACK = 32 << 10
_ON_ARRAYS: dict[str, Any] = {
    "arith.divui": np.floor_divide,
    "arith.remui": np.remainder,
    "arith.minsi": np.minimum,
    "arith.maxsi": np.maximum,
}


@dataclass(frozen=True)
class Packing:
    """A constant in the order in which a kernel reads it: `source[index]` for all `loops`."""

    source: Expr
    index: Expr
    loops: tuple[Expr, ...]

    @staticmethod
    def is_possible(index: Expr) -> bool:
        def is_known(x: Expr) -> bool:
            is_static = x.op == "loop" and extent(x).known is not None
            return is_static or x.op in ("constant", "polynomial", *_ON_ARRAYS)

        return all(map(is_known, parts(index)))

    def applied(self, array: NDArray[Any]) -> NDArray[Any]:
        shape = [extent(x).known for x in self.loops]
        ranges: list[NDArray[np.int64]] = [np.arange(int(n)) for n in shape]
        grid = dict(zip(self.loops, np.ix_(*ranges)))

        def evaluated(node: Expr) -> Any:
            if node.op == "loop":
                return grid[node]
            if node.op in _ON_ARRAYS:
                return _ON_ARRAYS[node.op](*map(evaluated, node.args))
            listed = [reduce(np.multiply, map(evaluated, x), n) for x, n in terms(node).items()]
            return sum(sorted(listed, key=np.size))

        return array.ravel().take(np.broadcast_to(evaluated(self.index), shape)).ravel()


class KernelBuilder(Emitter):
    def __init__(self, entry: Block, machine: Machine) -> None:
        super().__init__(entry)
        self.machine, self._entry = machine, entry
        self.parameters: list[Expr | Packing] = []

    def add_parameter(self, node: Expr, packing: Packing | None = None) -> Expr:
        type_ = buffer_type(node.dtype, [OPEN]) if node.op == "tensor" else scalar_type(node.dtype)
        self.bind(node, self._entry.insert_arg(type_, len(self.parameters)), depth=0)
        self.parameters.append(packing or node)
        return node

    def packed(self, packing: Packing) -> Expr:
        return self.add_parameter(tensor(packing.source.dtype, ()), packing)

    @contextmanager
    def scratch(self, dtype: DType, count: Expr) -> Generator[Expr]:
        is_small = count.high * dtype.itemsize <= _LARGEST_ON_STACK and count.known
        buffer = allocate(
            self, tensor(dtype, [count]), "memref.alloca" if is_small else "memref.alloc"
        )
        yield buffer
        if not is_small:
            self.emit("memref.dealloc", [self.value(buffer)])

    def written(self, buffer: Expr, view: Expr | None = None) -> Expr:
        """`buffer` as it is now. No load from the result is moved before this point."""
        self.bind(view := view or tensor(buffer.dtype, ()), self.value(buffer))
        return view

    @contextmanager
    def shared_out(self, loops: Sequence[Expr], work: Expr) -> Generator[None]:
        """Loops that threads share, of which each trip takes about `work` cycles. None is empty."""
        loops = [x for x in loops if x is not ZERO]
        count = product(map(extent, loops))
        chunk = ceil_div(count, _MOST_TASKS).max(constant(_GRAIN) // work.max(1))
        if (
            not loops
            or (count * work).high <= 2 * _GRAIN
            or (task := loop(ceil_div(count, chunk))) is ZERO
        ):
            with self.loops(*loops, never_empty=True):
                yield
            return
        first = task * chunk
        item = loop(chunk.min(count - first))
        with self.parallel(task), self.loops(item, never_empty=True):
            for each, position in zip(loops, digits(first + item, [*map(extent, loops)])):
                self.bind(each, self.value(position))
            yield

    @contextmanager
    def parallel_nest(self, loops: Sequence[Expr], work: Expr) -> Generator[None]:
        """As `shared_out`, for trips that are too short to be handed out one by one."""
        outer, inner = [x for x in loops if x is not ZERO], list[Expr]()
        while outer and (work * extent(outer[-1])).high <= _GRAIN:
            inner.insert(0, outer.pop())
            work *= extent(inner[0])
        if not outer or work.known is None or (size := _GRAIN // work.known) < 4:
            with self.shared_out(outer, work), self.loops(*inner, never_empty=True):
                yield
            return
        whole = extent(cut := outer.pop())
        block = loop(ceil_div(whole, size))
        offset = loop((whole - block * size).min(size))
        with (
            self.shared_out([*outer, block], work * whole.min(size)),
            self.loops(offset, never_empty=True),
        ):
            self.bind(cut, self.value(block * size + offset))
            with self.loops(*inner, never_empty=True):
                yield
