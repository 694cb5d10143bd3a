"""Expressions as ops. Each is computed once, in the outermost block where that is safe."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr, TensorType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ....dialects.attributes import string
from ....dialects.upstream import OPS
from ...linalg.builder.emitter import Emitter as Constants
from ...linalg.builder.emitter import segments
from ...linalg.builder.types import INDEX, INDEX_TYPE
from ...polynomials import Polynomial
from ..program.expressions import DIVISIONS, Expr, constant, interned
from ..program.indices import ONE, ZERO, around, of_polynomial, polynomial
from ..program.values import accumulated, is_literal
from .types import PREFETCH_FOR_READING, properties_of, value_type

Known = tuple[SSAValue, int]
"""A value, and the depth of its block."""


@dataclass
class _Scope:
    block: Block
    guard: int
    """The depth of the innermost block that may not run. Nothing that can fail leaves it."""
    floor: int = 0
    """That of the innermost parallel loop, which nothing leaves: it would have to be passed in."""
    nodes: list[Expr] = field(default_factory=list[Expr])


def _without(index: Expr, part: Polynomial) -> Expr:
    """A polynomial, however long it is."""
    return of_polynomial(polynomial(index) - part)


class Emitter:
    """An op with regions is added after they are built, so what they hoist comes before it."""

    def __init__(
        self, entry: Block, literal: Callable[[Emitter, Expr], Operation] | None = None
    ) -> None:
        self.location: LocationAttr = UNKNOWN_LOC
        self._literal = literal
        self._constants = Constants(entry)
        self._scopes = [_Scope(entry, 0)]
        self._known: dict[Expr, Known] = {}
        self._folds: dict[SSAValue, Sequence[SSAValue]] = {}
        self._optional: list[Operation] = []

    def create(
        self,
        name: str,
        operands: Sequence[SSAValue] = (),
        types: Sequence[Attribute] = (),
        properties: Mapping[str, Attribute] = {},
        blocks: Sequence[Block | None] = (),
    ) -> Operation:
        return OPS[name].create(
            operands=operands,
            result_types=types,
            properties=properties,
            regions=[Region(block or []) for block in blocks],
            location=self.location,
        )

    def add(self, op: Operation, depth: int = -1) -> Operation:
        self._scopes[depth].block.add_op(op)
        return op

    def emit(
        self,
        name: str,
        operands: Sequence[SSAValue] = (),
        types: Sequence[Attribute] = (),
        properties: Mapping[str, Attribute] = {},
        blocks: Sequence[Block | None] = (),
    ) -> Sequence[SSAValue]:
        return self.add(self.create(name, operands, types, properties, blocks)).results

    def bind(self, node: Expr, value: SSAValue, depth: int = -1) -> None:
        """Until the block ends."""
        self._known[node] = value, depth % len(self._scopes)
        self._scopes[depth].nodes.append(node)

    def is_bound(self, node: Expr) -> bool:
        return node in self._known

    def bind_if_used(self, node: Expr, op: Operation) -> None:
        self._optional.append(self.add(op))
        self.bind(node, op.results[0])

    def finish(self) -> None:
        for op in self._optional:
            if op.results[0].first_use is None and op.parent:
                op.parent.erase_op(op)

    @contextmanager
    def inside(
        self, block: Block, arguments: Iterable[Expr] = (), always_runs: bool = False
    ) -> Generator[Block]:
        guard = self._scopes[-1].guard if always_runs else len(self._scopes)
        self._scopes.append(scope := _Scope(block, guard, self._scopes[-1].floor))
        for node, argument in zip(arguments, block.args):
            self.bind(node, argument)
        yield block
        self._scopes.pop()
        for node in scope.nodes:
            self._known.pop(node, None)

    @contextmanager
    def loops(self, *loops: Expr, never_empty: bool = False) -> Generator[None]:
        """A nest. A loop that is the constant 0 is left out."""
        if not (loops := tuple(x for x in loops if x is not ZERO)):
            yield
            return
        bounds = self.values((ZERO, extent := loops[0].args[0], ONE))
        block = Block(arg_types=[INDEX_TYPE])
        with self.inside(block, loops[:1], never_empty or extent.low > 0):
            with self.loops(*loops[1:], never_empty=never_empty):
                yield
            self.emit("scf.yield")
        self.emit("scf.for", bounds, blocks=[block])

    @contextmanager
    def parallel(self, loop: Expr) -> Generator[None]:
        bounds = self.values((ZERO, loop.args[0], ONE))
        with self.inside(Block(arg_types=[INDEX_TYPE]), [loop]) as block:
            self._scopes[-1].floor = len(self._scopes) - 1
            yield
            self.emit("scf.reduce")
        self.emit("scf.parallel", bounds, (), segments(1, 1, 1, 0), [block])

    def branch(
        self, condition: Expr, then: Callable[[], None], otherwise: Callable[[], None] | None = None
    ) -> None:
        if condition.known is not None:
            if taken := then if condition.known else otherwise:
                taken()
            return
        flag, blocks = self.value(condition), list[Block | None]()
        for side in (then, otherwise):
            blocks.append(block := side and Block())
            if side and block:
                with self.inside(block):
                    side()
                    self.emit("scf.yield")
        self.emit("scf.if", [flag], blocks=blocks)

    def store(self, value: Expr, target: Expr, indices: Iterable[Expr]) -> None:
        name = "vector.store" if value.lanes else "memref.store"
        self.emit(name, self.values((value, target, *indices)))

    def value(self, node: Expr) -> SSAValue:
        return self._place(node)[0]

    def values(self, nodes: Iterable[Expr]) -> list[SSAValue]:
        return [self._place(node)[0] for node in nodes]

    def dynamic(self, sizes: Iterable[Expr]) -> list[SSAValue]:
        return self.values(size for size in sizes if size.known is None)

    def _place(self, node: Expr) -> Known:
        if (known := self._known.get(node)) is None:
            known = self._known[node] = self._computed(node)
            self._scopes[known[1]].nodes.append(node)
        return known

    def _depth(self, node: Expr) -> int:
        return max((self._known[x][1] for x in node.free if x in self._known), default=0)

    def _computed(self, node: Expr) -> Known:
        op, guard = node.op, self._scopes[-1].guard
        if op == "constant":
            return self._constants.constant(node.known, node.dtype), 0
        if op == "polynomial":
            return self._place(self._outermost_operation(node))
        if op == "size":
            return self._place(node.args[0])
        if op == "reduce":
            return self._place(
                accumulated(node.attr, [node.args[0]], [node.args[1]], node.args[2:])[0]
            )
        if op == "result":
            first, depth = self._place(node.args[0])
            return self._folds[first][int(node.attr)], depth
        if op in ("fold", "if", "check", "prefetch"):
            depth = max(self._depth(node), guard)
            inner, self._scopes = self._scopes, self._scopes[: depth + 1]
            value: SSAValue = getattr(self, f"_{op}")(node)
            self._scopes = inner
            return value, depth
        if is_literal(node) and self._literal:
            return self._constants.hoisted(self._literal(self, node)), 0
        operands = [*map(self._place, node.args)]
        depth = max(self._scopes[-1].floor, *(depth for _, depth in operands))
        may_be_a_call = op.startswith("math.")
        if op == "load" or may_be_a_call or (op in DIVISIONS and node.args[1].low <= 0):
            depth = max(depth, guard)
        if op == "load":
            is_tensor = isinstance(operands[0][0].type, TensorType)
            op = "vector.load" if node.lanes else "tensor.extract" if is_tensor else "memref.load"
        op, type_ = "func.call" if op == "call" else op, value_type(node.dtype, node.lanes)
        made = self.create(op, [value for value, _ in operands], [type_], properties_of(node))
        return self.add(made, depth).results[0], depth

    def _outermost_operation(self, index: Expr) -> Expr:
        """Horner's rule on the innermost unknown. A constant goes last, to join an address."""
        if offset := index.attr[0].terms.get(()):
            name, operands = "addi", (_without(index, Polynomial.of(offset)), constant(offset))
        else:
            unknown = max(index.args, key=lambda x: (self._place(x)[1], x.age))
            factor, rest = around(index, unknown)
            if rest is ZERO:
                name, operands = "muli", (unknown, factor)
            elif factor.known == -1:
                name, operands = "subi", (rest, unknown)
            else:
                name, operands = "addi", (rest, _without(index, polynomial(rest)))
        return interned(f"arith.{name}", INDEX, 0, operands, None)

    def _check(self, node: Expr) -> SSAValue:
        condition = self.value(node.args[1])
        op = self.create("cf.assert", [condition], (), {"msg": string(node.attr.message)})
        self.add(op).location = node.attr.location
        return self.value(node.args[0])

    def _prefetch(self, node: Expr) -> SSAValue:
        self.emit("memref.prefetch", self.values(node.args[1].args), (), PREFETCH_FOR_READING)
        return self.value(node.args[0])

    def _if(self, node: Expr) -> SSAValue:
        flag, blocks = self.value(node.args[0]), [Block(), Block()]
        for block, side in zip(blocks, node.args[1:]):
            with self.inside(block):
                self.emit("scf.yield", [self.value(side)])
        return self.emit("scf.if", [flag], [value_type(node.dtype, node.lanes)], blocks=blocks)[0]

    def _fold(self, node: Expr) -> SSAValue:
        count, (loop, *rest) = node.attr, node.args
        carried, initial, following = (rest[i * count : (i + 1) * count] for i in range(3))
        operands = self.values((ZERO, extent := loop.args[0], ONE, *initial))
        types = [value.type for value in operands[3:]]
        block = Block(arg_types=[INDEX_TYPE, *types])
        with self.inside(block, [loop, *carried], always_runs=extent.low > 0):
            self.emit("scf.yield", self.values(following))
        results = self.emit("scf.for", operands, types, blocks=[block])
        self._folds[results[0]] = results
        return results[0]
