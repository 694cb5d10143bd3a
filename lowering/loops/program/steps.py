"""A function as a list of steps. Reshapes, slices and named ops have all become `Compute`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Operation

from ....dialects.dtypes import DType
from .expressions import Expr, load, loop, substituted, tensor


@dataclass(eq=False)
class Compute:
    """A tensor whose element at `loops` is `value`."""

    result: Expr
    loops: Sequence[Expr]
    value: Expr
    location: LocationAttr
    is_reshape: bool = False

    @staticmethod
    def of(
        shape: Sequence[Expr], element: Callable[[list[Expr]], Expr], location: LocationAttr
    ) -> Compute:
        value = element(loops := [loop(size) for size in shape])
        return Compute(tensor(value.dtype, shape), loops, value, location)

    @staticmethod
    def copy(source: Expr, shape: Sequence[Expr], location: LocationAttr) -> Compute:
        return Compute.of(shape, lambda at: load(source, at), location)

    def at(self, indices: Sequence[Expr]) -> Expr:
        return substituted(self.value, self.placed(indices))

    def placed(self, indices: Sequence[Expr]) -> dict[Expr, Expr]:
        return {x: index for x, index in zip(self.loops, indices) if x.op == "loop"}


@dataclass(eq=False)
class Let:
    """A scalar that is read or checked at this point. An assertion has no result."""

    result: Expr | None
    value: Expr
    location: LocationAttr


@dataclass(eq=False)
class Assemble:
    """Parts that lie side by side along `axis`, or one part with `fill` round it."""

    result: Expr
    parts: list[Expr]
    offsets: list[Sequence[Expr]]
    location: LocationAttr
    axis: int = 0
    fill: Expr | None = None
    widths: Sequence[tuple[Expr, Expr]] = ()
    """Of the fill, before and after each axis."""


@dataclass(eq=False)
class Update:
    """`target` with a tensor or one element written at `offsets`."""

    result: Expr
    target: Expr
    source: Expr
    offsets: Sequence[Expr]
    location: LocationAttr


@dataclass(eq=False)
class Opaque:
    """An op that is kept as it is: control flow, a call or a terminator.

    A tensor that it makes has a new variable for each size that only run time knows.
    """

    op: Operation
    operands: list[Expr]
    results: list[Expr]
    regions: list[Body]

    @property
    def location(self) -> LocationAttr:
        return self.op.location


Step = Compute | Let | Assemble | Update | Opaque


@dataclass(eq=False)
class Body:
    arguments: list[Expr]
    steps: list[Step] = field(default_factory=list[Step])

    def bodies(self) -> Iterator[Body]:
        """This one, and those inside it."""
        yield self
        for step in self.steps:
            for region in step.regions if isinstance(step, Opaque) else ():
                yield from region.bodies()


@dataclass(frozen=True, eq=False)
class Unranked:
    """The identity of a tensor without a rank, which can only be passed on."""


def unranked(dtype: DType) -> Expr:
    return tensor(dtype, (), Unranked())


def results_of(step: Step) -> list[Expr]:
    if isinstance(step, Opaque):
        return step.results
    return [] if step.result is None else [step.result]


def operands_of(step: Step) -> list[Expr]:
    """The tensors that a step takes whole, as opposed to loading from them."""
    if isinstance(step, Assemble):
        given = step.parts
    elif isinstance(step, Update):
        given = [step.target, step.source]
    else:
        given = step.operands if isinstance(step, Opaque) else []
    return [x for x in given if x.op == "tensor"]


def tensors_used(step: Step) -> set[Expr]:
    """Also inside its regions."""
    if isinstance(step, Compute | Let):
        return {x for x in step.value.free if x.op == "tensor"}
    regions = step.regions if isinstance(step, Opaque) else ()
    return set(operands_of(step)).union(*(tensors_used(s) for r in regions for s in r.steps))


def replace_operands(step: Step, replaced: Callable[[Expr], Expr]) -> None:
    if isinstance(step, Assemble):
        step.parts = [*map(replaced, step.parts)]
    elif isinstance(step, Update):
        step.target, step.source = replaced(step.target), replaced(step.source)
    elif isinstance(step, Opaque):
        step.operands = [*map(replaced, step.operands)]
