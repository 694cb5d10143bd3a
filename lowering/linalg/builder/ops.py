"""The few ways to make a tensor, each taking its body as Python arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence

from xdsl.ir import Attribute, Block, SSAValue

from ....dialects.attributes import integer
from ....dialects.constants import Elements
from ....dialects.dtypes import I64, DType
from ....dialects.upstream import NOT_IN_STOCK_XDSL, dense
from ...sizes import Real, Size
from .elements import Element, Number
from .emitter import Emitter, segments
from .maps import Axes, generic_properties, named_as_generic
from .types import INDEX, INDEX_TYPE, scalar_type, signless, tensor_type
from .values import Tensor

Body = Callable[[list[Element]], Element]


class OpBuilder(Emitter):
    generalized: Container[str] = NOT_IN_STOCK_XDSL
    """The named ops that are written as `linalg.generic`."""

    def __init__(self, entry: Block) -> None:
        super().__init__(entry)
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
