"""An element's expression as a `linalg.generic`, on tensors or on buffers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import AffineMapAttr, TensorType, UnitAttr
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Block, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap

from ....dialects.attributes import array, integer
from ...linalg.builder.emitter import segments
from ...linalg.builder.types import INDEX_TYPE, scalar_type
from ..program.expressions import Expr, variable
from ..program.indices import ZERO, terms
from ..reading.functions import IN_BOUNDS
from .emitter import Emitter


def write_generic(b: Emitter, output: SSAValue, loops: Sequence[Expr], value: Expr) -> SSAValue:
    """A reduction with nothing after it has loops of its own. Any other is an `scf.for`."""
    if value.op == "reduce":
        initial, term, *reduced = value.args
        inputs = _inputs(term, [*loops, *reduced])
        if all(any(x in each.args for each in inputs) for x in reduced):
            output, total = write_generic(b, output, loops, initial), variable(value.dtype)
            return _generic(b, output, loops, reduced, total, total.apply(value.attr, term))
    if value.known is not None:
        block = Block(arg_types=[scalar_type(value.dtype)] * 2)
        block.add_op(b.create("linalg.yield", block.args[:1]))
        types = [output.type] * _is_tensor(output)
        filled = b.emit("linalg.fill", [b.value(value), output], types, segments(1, 1), [block])
        return filled[0] if filled else output
    return _generic(b, output, loops, (), variable(value.dtype), value)


def _is_tensor(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType)


def _generic(
    b: Emitter,
    output: SSAValue,
    parallel: Sequence[Expr],
    reduced: Sequence[Expr],
    total: Expr,
    value: Expr,
) -> SSAValue:
    loops = [*parallel, *reduced]
    inputs = _inputs(value, loops)
    operands = b.values(x.args[0] for x in inputs)
    block = Block(arg_types=[scalar_type(x.dtype) for x in (*inputs, total)])
    with b.inside(block, [*inputs, total]):
        for number, loop in enumerate(loops):
            if loop is not ZERO:
                op = b.create("linalg.index", (), [INDEX_TYPE], {"dim": integer(number)})
                b.bind_if_used(loop, op)
        b.emit("linalg.yield", [b.value(value)])
    results = [[_affine(index, loops) for index in x.args[1:]] for x in inputs]
    results.append([*map(AffineDimExpr, range(len(parallel)))])
    kinds = [IteratorTypeAttr.parallel()] * len(parallel)
    properties = {
        "indexing_maps": array(AffineMapAttr(AffineMap(len(loops), 0, tuple(x))) for x in results),
        "iterator_types": array(kinds + [IteratorTypeAttr.reduction()] * len(reduced)),
        **segments(len(inputs), 1),
    }
    types = [output.type] * _is_tensor(output)
    op = b.add(b.create("linalg.generic", [*operands, output], types, properties, [block]))
    op.attributes[IN_BOUNDS] = UnitAttr()
    return op.results[0] if types else output


def _unconditional_loads(node: Expr, seen: set[Expr]) -> Iterator[Expr]:
    if node not in seen and node.op not in ("if", "reduce", "fold", "tensor", "loop", "size"):
        seen.add(node)
        for arg in node.args:
            yield from _unconditional_loads(arg, seen)
        if node.op == "load":
            yield node


def _inputs(value: Expr, loops: Sequence[Expr]) -> list[Expr]:
    """The loads that an indexing map can express. A loop alone must run along its whole axis."""

    def is_affine(index: Expr, size: Expr) -> bool:
        if index.op == "loop":
            return index in loops and index.args[0] is size
        listed = terms(index).items()
        return all(n > 0 and len(factors) <= 1 and {*factors} <= {*loops} for factors, n in listed)

    loads = _unconditional_loads(value, set())
    return [x for x in loads if all(map(is_affine, x.args[1:], x.args[0].args))]


def _affine(index: Expr, loops: Sequence[Expr]) -> AffineExpr:
    parts: list[AffineExpr] = []
    for factors, n in sorted(terms(index).items(), key=lambda term: not term[0]):
        if not factors:
            parts.append(AffineConstantExpr(n))
        else:
            loop = AffineDimExpr(loops.index(factors[0]))
            parts.append(loop * n if n > 1 else loop)
    return sum(parts[1:], parts[0]) if parts else AffineConstantExpr(0)
