"""`Linalg`: the few ways to make a tensor, each taking its body as Python arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, Literal, overload

from xdsl.ir import Attribute, Block, SSAValue

from ....dialects.attributes import integer
from ....dialects.constants import Elements
from ....dialects.dtypes import I32, I64, DType
from ....dialects.upstream import NOT_IN_STOCK_XDSL, dense
from ...sizes import MAX_SIZE, Flag, Real, Size, Symbol, bounded, equal, high, less, same
from .broadcasting import can_stretch, joint_shape
from .elements import Element, Number
from .emitter import Emitter, segments, static_list
from .maps import Axes, Axis, generic_properties, named_as_generic
from .types import INDEX, INDEX_TYPE, highest, lowest, scalar_type, signless, tensor_type
from .values import Tensor, replaced

E = Element
Body = Callable[[list[Element]], Element]
Reduction = Literal["sum", "prod", "max", "min"]
COMBINERS: dict[Reduction, Callable[[Element, Element], Element]] = {
    "sum": lambda a, b: a + b,
    "prod": lambda a, b: a * b,
    "max": lambda a, b: a.max(b),
    "min": lambda a, b: a.min(b),
}


def neutral(reduction: Reduction, dtype: DType) -> float:
    return {"sum": 0, "prod": 1, "max": lowest(dtype), "min": highest(dtype)}[reduction]


class Linalg(Emitter):
    algorithms: Mapping[str, Callable[..., Any]] = {}
    """By name, what a target wants in place of a function that is `replaceable`."""
    generalized: Container[str] = NOT_IN_STOCK_XDSL
    """The named ops that are written as `linalg.generic`."""

    def __init__(self, entry: Block) -> None:
        super().__init__(entry)
        self.strict = False
        """Whether the op at hand is known to stretch no size that only run time knows."""
        self.varying: dict[object, Any] = {}
        """For each loop, what it was found to change."""
        self.input_size: Symbol | None = None
        """A size of one of the function's inputs, of which no compiler can know a bound."""
        self.is_called = False
        self._body: Block | None = None
        self._positions: dict[int, Element] = {}

    def element(self, value: Element | Number, dtype: DType = INDEX) -> Element:
        return Element.of(self, value, dtype)

    def position(self, loop: int) -> Element:
        """Where the op whose body is being built stands in one of its loops."""
        if loop not in self._positions:
            assert self._body is not None
            op = self.create("linalg.index", [], [INDEX_TYPE], {"dim": integer(loop)})
            self._body.add_op(op)  # Before any loop that is being built, which xDSL demands.
            self._positions[loop] = Element(self, INDEX, op.results[0])
        return self._positions[loop]

    def positions(self, loops: int) -> list[Element]:
        return [self.position(loop) for loop in range(loops)]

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

    def from_numbers(self, numbers: Sequence[Number], dtype: DType) -> Tensor:
        if not numbers:
            return Tensor.empty(self, [0], dtype)
        operands = [self.element(number, dtype).ssa for number in numbers]
        ssa = self.value("tensor.from_elements", operands, tensor_type(dtype, [len(numbers)]))
        return Tensor(self, dtype, [len(numbers)], ssa)

    def literal(self, elements: Elements) -> Tensor:
        dtype, shape = elements.dtype, elements.shape
        if not elements.count or elements.is_splat:
            return self.full(shape, elements.to_array().item(0) if elements.count else 0, dtype)
        value = dense(Elements(signless(dtype), shape, elements.data))
        op = self.create("arith.constant", [], [tensor_type(dtype, shape)], {"value": value})
        return Tensor(self, dtype, shape, self.hoisted(op))

    def full(self, shape: Sequence[Size], value: Number, dtype: DType) -> Tensor:
        if isinstance(value, Real):
            return self.generate(shape, lambda _: self.element(value, dtype))
        result = Tensor.empty(self, shape, dtype)
        if not result.is_empty:
            fill = self.element(value, dtype)
            result = self.structured("fill", [fill], result, lambda values: values[0])
            result.splat = fill.known
        return result

    def _block(self, inputs: Sequence[Tensor | Element], body: Body) -> tuple[Block, DType]:
        block = Block(arg_types=[scalar_type(x.dtype) for x in inputs])
        self._body, self._positions = block, {}
        with self.on_elements(block):
            result = body([Element(self, x.dtype, ssa) for x, ssa in zip(inputs, block.args)])
            result = result.to(I64) if result.dtype is INDEX else result
            self.emit("linalg.yield", [result.ssa])
        return block, result.dtype

    def structured(
        self,
        name: str,
        inputs: Sequence[Tensor | Element],
        initial: Tensor,
        body: Body,
        properties: Mapping[str, Attribute] = {},
    ) -> Tensor:
        """A linalg op by name. Its body takes an element of each input, and then of `initial`."""
        if any(isinstance(x, Tensor) and x.is_empty for x in (*inputs, initial)):
            return initial
        block, _ = self._block([*inputs, initial], body)
        name, operands = f"linalg.{name}", [x.ssa for x in (*inputs, initial)]
        if name in self.generalized:
            name, properties = "linalg.generic", named_as_generic(name, properties)
        if name != "linalg.transpose":
            properties = {**properties, **segments(len(inputs), 1)}
        ssa = self.value(name, operands, initial.ssa.type, properties, [block])
        return Tensor(self, initial.dtype, initial.shape, ssa)

    def accumulate(
        self, inputs: Sequence[tuple[Tensor, Axes]], initial: Tensor, axes: Axes, body: Body
    ) -> Tensor:
        """A `linalg.generic` that updates `initial`, with the given loops along each operand."""
        maps = (*[own for _, own in inputs], axes)
        loops = 1 + max((a for own in maps for a in own if isinstance(a, int)), default=-1)
        properties = generic_properties(loops, maps)
        return self.structured("generic", [x for x, _ in inputs], initial, body, properties)

    def _parallel(
        self, shape: Sequence[Size], inputs: Sequence[tuple[Tensor, Axes]], body: Body
    ) -> Tensor:
        block, dtype = self._block([x for x, _ in inputs], body)
        result = Tensor.empty(self, shape, dtype)
        if result.is_empty:
            block.drop_all_references()
            return result
        block.insert_arg(scalar_type(dtype), len(inputs))
        maps = (*[axes for _, axes in inputs], tuple(range(len(shape))))
        properties = generic_properties(len(shape), maps) | segments(len(inputs), 1)
        operands: list[SSAValue] = [*[x.ssa for x, _ in inputs], result.ssa]
        ssa = self.value("linalg.generic", operands, result.ssa.type, properties, [block])
        return Tensor(self, dtype, shape, ssa)

    def generate(self, shape: Sequence[Size], body: Body) -> Tensor:
        """A tensor whose elements follow from their positions, and from what those look up."""
        return self._parallel(shape, [], lambda _: body(self.positions(len(shape))))

    def joint_shape(self, *shapes: Sequence[Size]) -> list[Size]:
        return joint_shape(shapes, self.strict)

    def _aligned(self, x: Tensor, shape: Sequence[Size]) -> Axes | None:
        """The loops along `x` when it is broadcast. None if it takes run time to tell."""
        axes: list[Axis] = []
        for loop, size in enumerate(x.shape, len(shape) - x.rank):
            if can_stretch(size, shape[loop], self.strict):
                if size != 1:
                    return None
                axes.append(None)
                continue
            self.require(equal(size, shape[loop]), "sizes that are broadcast together must agree")
            axes.append(loop)
        return tuple(axes)

    def _stretched(self, x: Tensor, shape: Sequence[Size]) -> Element:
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
                else self._stretched(x, shape)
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
