"""`Linalg`: what rules build with. It adds broadcasting, reductions and checks to `OpBuilder`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, overload

from xdsl.ir import Attribute, Block, SSAValue

from ....dialects.dtypes import I32, DType
from ...sizes import MAX_SIZE, Flag, Size, Symbol, bounded, equal, high, less, same
from .broadcasting import can_broadcast, joint_shape
from .elements import Element
from .emitter import static_list
from .maps import Axes, Axis
from .ops import Body, OpBuilder
from .types import INDEX, highest, lowest, signless
from .values import Tensor, replaced

E = Element
Reduction = Literal["sum", "prod", "max", "min"]
COMBINERS: dict[Reduction, Callable[[Element, Element], Element]] = {
    "sum": lambda a, b: a + b,
    "prod": lambda a, b: a * b,
    "max": lambda a, b: a.max(b),
    "min": lambda a, b: a.min(b),
}


def neutral(reduction: Reduction, dtype: DType) -> float:
    return {"sum": 0, "prod": 1, "max": lowest(dtype), "min": highest(dtype)}[reduction]


class Linalg(OpBuilder):
    skips_zeros = True
    """Whether a transposed convolution is taken phase by phase."""

    algorithms: Mapping[str, Callable[..., Any]] = {}
    """By name, what a target wants in place of a function that is `replaceable`."""

    def __init__(self, entry: Block) -> None:
        super().__init__(entry)
        self.strict = False
        """Whether the op at hand is known to broadcast no size that only run time knows."""
        self.varying: dict[object, Any] = {}
        """For each loop, what it was found to change."""
        self.input_size: Symbol | None = None
        """A size of one of the function's inputs, of which no compiler can know a bound."""
        self.is_called = False
        self.seed = 0
        """Of the random op that is being lowered."""

    def require_shape(self, x: Tensor, shape: Sequence[Size], message: str) -> None:
        self.require(x.rank == len(shape), message)
        for own, size in zip(x.shape, shape):
            self.require(equal(own, size), message)

    def as_length(self, size: Size) -> Size:
        self.require(less(-1, size), "a size must not be negative")
        return bounded(size, 0)

    def require_all(self, holds: Callable[[E], E], x: Tensor, message: str) -> None:
        """Assert something of every element."""
        if not x.is_empty:
            truth = self.reduce("min", range(x.rank), I32, holds, x)
            self.require(Flag("", truth[[0] * x.rank].ne(0).ssa), message)

    def size_in(self, x: Tensor, most: Size = MAX_SIZE) -> Size:
        """The one element of `x`, which is a size that depends on data."""
        return Symbol("", x[[0] * x.rank].to(INDEX).ssa, low=0, high=high(most))

    def joint_shape(self, *shapes: Sequence[Size]) -> list[Size]:
        return joint_shape(shapes, self.strict)

    def _aligned(self, x: Tensor, shape: Sequence[Size]) -> Axes | None:
        """The loops along `x` when it is broadcast. None if it takes run time to tell."""
        axes: list[Axis] = []
        for loop, size in enumerate(x.shape, len(shape) - x.rank):
            if can_broadcast(size, shape[loop], self.strict):
                if size != 1:
                    return None
                axes.append(None)
                continue
            self.require(equal(size, shape[loop]), "sizes that are broadcast together must agree")
            axes.append(loop)
        return tuple(axes)

    def _broadcast_element(self, x: Tensor, shape: Sequence[Size]) -> Element:
        at: list[Element | Size] = []
        for loop, size in enumerate(x.shape, len(shape) - x.rank):
            is_whole = same(size, shape[loop])
            if not is_whole and size != 1:
                fits = equal((size - 1) * (size - shape[loop]), 0)
                self.require(fits, "sizes that are broadcast together must agree, or be 1")
            position = 0 if size == 1 else self.position(loop)
            at.append(position if is_whole or size == 1 else self.position(loop).min(size - 1))
        return x[at]

    def _reading(
        self, operands: Sequence[Tensor], shape: Sequence[Size], whole: int = 0
    ) -> tuple[list[tuple[Tensor, Axes]], Callable[[list[Element]], list[Element]]]:
        """The inputs of an op on broadcast operands, and how its body gets their elements.

        The first `whole` operands are inputs even if their value is known, to bound the loops.
        """
        aligned = [self._aligned(x, shape) for x in operands]
        inputs = {
            i: (x, axes)
            for i, (x, axes) in enumerate(zip(operands, aligned))
            if axes is not None and (x.splat is None or i < whole)
        }

        def elements(arguments: list[Element]) -> list[Element]:
            given = dict(zip(inputs, arguments))
            return [
                given[i]
                if i in given
                else x[()]
                if x.splat is not None
                else self._broadcast_element(x, shape)
                for i, x in enumerate(operands)
            ]

        return list(inputs.values()), elements

    def map_all(
        self, body: Body, operands: Sequence[Tensor], shape: Sequence[Size] | None = None
    ) -> Tensor:
        """`body` on each element of the operands, which are broadcast to `shape` or together."""
        shape = self.joint_shape(*[x.shape for x in operands]) if shape is None else shape
        inputs, elements = self._reading(operands, shape)
        return self._parallel(shape, inputs, lambda arguments: body(elements(arguments)))

    @overload
    def map(self, body: Callable[[E], E], x: Tensor, /) -> Tensor: ...
    @overload
    def map(self, body: Callable[[E, E], E], x: Tensor, y: Tensor, /) -> Tensor: ...
    @overload
    def map(self, body: Callable[[E, E, E], E], x: Tensor, y: Tensor, z: Tensor, /) -> Tensor: ...
    def map(self, body: Callable[..., Element], *operands: Tensor) -> Tensor:
        return self.map_all(lambda values: body(*values), operands)

    def convert(self, x: Tensor, dtype: DType) -> Tensor:
        if x.dtype is dtype:
            return x
        if x.dtype.is_integer and signless(x.dtype) is signless(dtype) and x.splat is None:
            return Tensor(self, dtype, x.shape, x.ssa)
        return self.map(lambda v: v.to(dtype), x)

    def broadcast(self, x: Tensor, shape: Sequence[Size]) -> Tensor:
        if x.splat is not None:
            return self.full(shape, x.splat, x.dtype)
        axes = self._aligned(x, shape)
        if axes is not None and None not in axes and set(shape[: len(shape) - x.rank]) <= {1}:
            return x.with_shape(shape[len(shape) - x.rank :]).reshape(shape)
        return self.map_all(lambda values: values[0], [x], shape)

    @overload
    def reduce(
        self,
        how: Reduction,
        axes: Sequence[int],
        dtype: DType,
        body: Callable[[E], E],
        x: Tensor,
        /,
    ) -> Tensor: ...
    @overload
    def reduce(
        self,
        how: Reduction,
        axes: Sequence[int],
        dtype: DType,
        body: Callable[[E, E], E],
        x: Tensor,
        y: Tensor,
        /,
    ) -> Tensor: ...
    def reduce(
        self, how: Reduction, axes: Sequence[int], dtype: DType, body: Any, *operands: Tensor
    ) -> Tensor:
        """What `body` gives, combined in `dtype` along `axes`, which keep a size of 1.

        A second operand is broadcast to the shape of the first.
        """
        shape = operands[0].shape
        inputs, elements = self._reading(operands, shape, whole=1)
        own = tuple(None if loop in axes else loop for loop in range(len(shape)))
        kept = [1 if loop is None else shape[loop] for loop in own]
        initial = self.full(kept, neutral(how, dtype), dtype)

        def step(arguments: list[Element]) -> Element:
            return COMBINERS[how](arguments[-1], body(*elements(arguments)).to(dtype))

        return self.accumulate(inputs, initial, own, step)

    def slice(self, x: Tensor, axis: int, start: Size, length: Size, step: Size = 1) -> Tensor:
        if same(length, x.shape[axis]) or 1 in (step, length):
            return x.slice(axis, start, length)
        return self.strided(x, axis, start, length, step)

    def strided(self, x: Tensor, axis: int, start: Size, length: Size, step: Size) -> Tensor:
        shape = replaced(x.shape, axis, length)
        return self.generate(shape, lambda i: x[replaced(i, axis, i[axis] * step + start)])

    def across_regions(self, x: Tensor, declared: Sequence[Size | None]) -> SSAValue:
        """The operand that takes `x` into a loop, or out of a branch or a loop's body."""
        return x.typed(declared)

    def can_count_trips(self, body: Block, yielded: Sequence[SSAValue]) -> bool:
        """Whether `body` may stand in an `scf.for`."""
        return True

    def bitcast(self, ssa: SSAValue, type_: Attribute) -> SSAValue:
        """Between a signless tensor and an unsigned one. Stock xDSL lacks `tensor.bitcast`."""
        return self.value("builtin.unrealized_conversion_cast", [ssa], type_)

    def permute(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        shape = [x.shape[axis] for axis in axes]
        long_axes = [axis for axis in axes if x.shape[axis] != 1]
        if long_axes == sorted(long_axes):
            return x.reshape(shape)
        result, order = Tensor.empty(self, shape, x.dtype), {"permutation": static_list(axes)}
        return self.structured("transpose", [x], result, lambda values: values[0], order)
