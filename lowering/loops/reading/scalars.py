"""Scalar ops, and the bodies of linalg ops, as expressions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS, CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import IndexType
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineConstantExpr, AffineDimExpr, AffineExpr

from ....dialects.attributes import to_python
from ....dialects.diagnostics import Unsupported
from ....dialects.dtypes import DType
from ....dialects.specs import dtype_of
from ...linalg.builder.types import INDEX, signless
from ..program.expressions import Expr, constant, load, loop, make, substitution
from ..program.indices import ONE, ZERO, ceil_div
from ..program.values import (
    COMBINERS,
    Failure,
    branch,
    carrying,
    checked,
    fold,
    reduction,
    with_checks_of,
)

_AFFINE = {"Add": "addi", "Mul": "muli", "FloorDiv": "floordivsi", "CeilDiv": "ceildivsi"}


def element_dtype(type_: Attribute) -> DType:
    """Of a scalar, or of the elements of a tensor, buffer or vector."""
    element: Attribute = getattr(type_, "element_type", type_)
    if isinstance(element, IndexType):
        return INDEX
    if (dtype := dtype_of(element)) is None:
        raise Unsupported(f"has type {type_}, which cannot be compiled")
    return signless(dtype)


def is_scalar_op(op: Operation) -> bool:
    return op.name.startswith(("arith.", "math.")) and not any(
        hasattr(x.type, "element_type") for x in op.results
    )


def scalar_op(op: Operation, args: Sequence[Expr]) -> Expr:
    """What an op of `arith` or `math` computes from `args`."""
    if len(op.results) != 1:
        raise Unsupported("cannot be compiled")
    dtype = element_dtype(op.results[0].type)
    if op.name == "arith.constant":
        return constant(to_python(op.properties["value"]), dtype)
    attr = predicate_of(op) if op.name.startswith("arith.cmp") else None
    return make(op.name, dtype, *args, attr=attr)


def predicate_of(op: Operation) -> str:
    known = CMPF_COMPARISON_OPERATIONS if op.name == "arith.cmpf" else CMPI_COMPARISON_OPERATIONS
    return known[int(to_python(op.properties["predicate"]))]


def affine_index(expression: AffineExpr, loops: Sequence[Expr]) -> Expr:
    if isinstance(expression, AffineDimExpr):
        return loops[expression.position]
    if isinstance(expression, AffineConstantExpr):
        return constant(expression.value)
    if not isinstance(expression, AffineBinaryOpExpr):
        raise Unsupported(f"has {expression} in an indexing map")
    first, second = affine_index(expression.lhs, loops), affine_index(expression.rhs, loops)
    if expression.kind.name == "Mod":
        return first - first.apply("arith.floordivsi", second) * second
    return first.apply(f"arith.{_AFFINE[expression.kind.name]}", second)


def _folded(
    over: Expr, carried: Sequence[Expr], initial: Sequence[Expr], following: Sequence[Expr]
) -> list[Expr]:
    """A loop, as a reduction if it is one."""
    if over.op != "loop":
        return [*map(substitution(dict(zip(carried, initial))), following)]
    if len(carried) == 1:
        total, step = carried[0], following[0]
        if step.op == "reduce" and step.args[0] is total and total not in step.args[1].free:
            inner = step.args[2:]
            if all(over not in x.free and total not in x.free for x in inner):
                return [reduction(step.attr, initial[0], step.args[1], [over, *inner])]
        if step.op in COMBINERS and total in step.args:
            term = step.args[step.args[0] is total]
            if total not in term.free:
                return [reduction(step.op, initial[0], term, [over])]
    return fold(over, carried, initial, following)


class BodyReader:
    """A subclass says what the values from outside are, and how accesses are checked."""

    def __init__(self) -> None:
        self.values: dict[SSAValue, Expr] = {}
        self._loops: Sequence[Expr] = ()

    def value(self, ssa: SSAValue) -> Expr:
        return self.values[ssa]

    def extracted(self, op: Operation, source: Expr, indices: Sequence[Expr]) -> Expr:
        return load(source, indices)

    def mapped(self, op: Operation, source: Expr, indices: Sequence[Expr]) -> Expr:
        """An operand's element, by its indexing map."""
        return load(source, indices)

    def agreed(self, op: Operation, sizes: Sequence[Expr]) -> Expr:
        """The extent of a loop that runs along axes of these sizes."""
        return next((size for size in sizes if size.known is not None), sizes[0])

    def extent(self, trips: Expr) -> Expr:
        """Of a loop, which makes no trip if its end is before its start."""
        return trips.max(0)

    def scalar(self, op: Operation, args: Sequence[Expr]) -> Expr:
        return scalar_op(op, args)

    def structured(self, op: LinalgStructuredOperation) -> list[tuple[list[Expr], Expr]]:
        """For each output, the loops along its axes and its element there."""
        operands = [*map(self.value, op.operands)]
        maps = [each.data.results for each in op.get_indexing_maps()]
        self._loops = loops = [*map(loop, self._extents(op, operands, maps))]
        places = [[affine_index(result, loops) for result in results] for results in maps]
        elements = [
            self.mapped(op, x, at) if x.op == "tensor" else x for x, at in zip(operands, places)
        ]
        inputs, written = len(op.inputs), {x for x in places[-1] if x is not ZERO}
        for output, results, at in list(zip(operands, maps, places))[inputs:]:
            is_whole = all(
                isinstance(result, AffineDimExpr) or (index is ZERO and size is ONE)
                for result, index, size in zip(results, at, output.args)
            )
            if not is_whole or sorted(x for x in at if x is not ZERO) != sorted(written):
                raise Unsupported("cannot be compiled: each result must be written whole")
        reduced = [x for x in loops if x is not ZERO and x not in written]
        initial = elements[inputs:]
        levels = [initial, *(carrying(initial) for _ in reduced)]
        values = self.block(op.body.block, [*elements[:inputs], *levels[-1]])
        for depth in reversed(range(len(reduced))):
            values = _folded(reduced[depth], levels[depth + 1], levels[depth], values)
        return [*zip(places[inputs:], values)]

    def _extents(
        self, op: Operation, operands: Sequence[Expr], maps: Sequence[Sequence[AffineExpr]]
    ) -> list[Expr]:
        sizes = defaultdict[int, list[Expr]](list)
        for operand, results in zip(operands, maps):
            for result, size in zip(results, operand.args):
                if isinstance(result, AffineDimExpr):
                    sizes[result.position].append(size)
        return [self.agreed(op, sizes[number]) for number in range(len(sizes))]

    def block(self, block: Block, arguments: Sequence[Expr]) -> list[Expr]:
        """What a block of scalar ops yields."""
        self.values.update(zip(block.args, arguments))
        *ops, end = block.ops
        unchecked: dict[SSAValue, Expr] = {}
        checks: list[Expr] = []
        for op in ops:
            if op.name != "cf.assert":
                self.values.update(zip(op.results, self._results(op)))
                continue
            failure = Failure(to_python(op.properties["msg"]), op.location)
            test, condition = op.operands[0].owner, self.value(op.operands[0])
            if isinstance(test, Operation) and test.name == "arith.cmpi":
                # What uses the tested value must wait for the test.
                value = self.value(tested := test.operands[0])
                unchecked.setdefault(tested, value)
                self.values[tested] = checked(value, condition, failure)
                checks.append(self.values[tested])
            else:
                checks.append(checked(condition, condition, failure))
        results = [with_checks_of(self.value(x), checks) for x in end.operands]
        self.values.update(unchecked)
        return results

    def _results(self, op: Operation) -> list[Expr]:
        args: list[Any] = [*map(self.value, op.operands)]
        if is_scalar_op(op):
            return [self.scalar(op, args)]
        if op.name == "linalg.index":
            return [self._loops[to_python(op.properties["dim"])]]
        if op.name in ("tensor.extract", "memref.load"):
            return [self.extracted(op, args[0], args[1:])]
        if op.name in ("tensor.dim", "memref.dim") and args[1].known is not None:
            return [args[0].args[args[1].known]]
        if op.name == "scf.if" and op.results:
            sides = (self.block(region.block, ()) for region in op.regions)
            return [branch(args[0], then, otherwise) for then, otherwise in zip(*sides)]
        if op.name == "scf.for" and args[0].dtype is INDEX and args[2].low > 0:
            start, end, step, *initial = args
            trips = self.extent(end - start)
            over = loop(trips if step is ONE else ceil_div(trips, step))
            carried = carrying(initial)
            following = self.block(op.regions[0].block, [start + over * step, *carried])
            return _folded(over, carried, initial, following)
        raise Unsupported(f"cannot be compiled: it has {op.name} in its body")
