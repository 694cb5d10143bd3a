"""A kernel fills a box in a buffer. It can be written as linalg, as plain loops, or by a target."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import (
    MemRefType,
    StridedLayoutAttr,
)
from xdsl.ir import SSAValue

from ...linalg.builder.emitter import segments
from ...linalg.builder.types import scalar_type
from ..program.expressions import Expr
from ..program.indices import ONE, ZERO, flattened, strides_of
from ..writing.emitter import Emitter
from ..writing.generics import write_generic
from ..writing.types import slice_properties, static_sizes


@dataclass(frozen=True)
class Kernel:
    """`target[offsets + loops] = value`. Of that box, an element may read only itself."""

    target: Expr
    offsets: Sequence[Expr]
    loops: Sequence[Expr]
    value: Expr

    @property
    def indices(self) -> list[Expr]:
        return [offset + loop for offset, loop in zip(self.offsets, self.loops)]

    @property
    def shape(self) -> list[Expr]:
        return [ONE if loop is ZERO else loop.args[0] for loop in self.loops]


KernelWriter = Callable[[Emitter, Kernel], None]


def write_loops(b: Emitter, kernel: Kernel) -> None:
    """The slow way, which is plainly right."""
    with b.loops(*kernel.loops):
        b.store(kernel.value, kernel.target, kernel.indices)


def write_linalg(b: Emitter, kernel: Kernel) -> None:
    is_whole = tuple(kernel.shape) == kernel.target.args
    box = b.value(kernel.target) if is_whole else _subview(b, kernel)
    write_generic(b, box, kernel.loops, kernel.value)


def _subview(b: Emitter, kernel: Kernel) -> SSAValue:
    target, shape = kernel.target, kernel.shape
    strides = strides_of(target.args)
    layout = StridedLayoutAttr([x.known for x in strides], flattened(kernel.offsets, strides).known)
    type_ = MemRefType(scalar_type(target.dtype), static_sizes(shape), layout)
    starts, sizes = b.dynamic(kernel.offsets), b.dynamic(shape)
    properties = slice_properties(kernel.offsets, shape, [ONE] * len(shape))
    properties |= segments(1, len(starts), len(sizes), 0)
    return b.emit("memref.subview", [b.value(target), *starts, *sizes], [type_], properties)[0]
