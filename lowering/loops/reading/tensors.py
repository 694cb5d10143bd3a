"""The ops of the tensor dialect as steps, each with the assertions that make it safe."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation, SSAValue

from ....dialects.attributes import to_python
from ....dialects.diagnostics import Unsupported
from ...linalg.builder.types import INDEX
from ..program.expressions import Expr, constant, load, loop, tensor
from ..program.indices import ONE, ZERO, digits, flattened, product, strides_of
from ..program.steps import Assemble, Compute, Update
from ..program.values import switch
from .assertions import AssertingReader
from .scalars import element_dtype


def mixed(op: Operation, name: str, dynamic: Iterator[Expr]) -> list[Expr]:
    """One of an op's lists of sizes, of which some are operands."""
    listed: list[int] = to_python(op.properties[name])
    return [next(dynamic) if n == DYNAMIC_INDEX else constant(n) for n in listed]


def _shape_of(value: SSAValue) -> Sequence[int]:
    type_: Any = value.type
    return type_.get_shape()


def declared_shape(op: Operation) -> Sequence[int]:
    return _shape_of(op.results[0])


def _computed(
    r: AssertingReader,
    op: Operation,
    shape: Sequence[Expr],
    element: Callable[[list[Expr]], Expr],
    is_reshape: bool = False,
) -> Expr:
    nothing = constant(0, element_dtype(op.results[0].type))
    step = Compute.of(shape, (lambda _: nothing) if ZERO in shape else element, op.location)
    step.is_reshape = is_reshape
    r.add(step)
    return step.result


def elementwise(r: AssertingReader, op: Operation, *args: Expr) -> Expr:
    """An op of `arith` or `math` on whole tensors."""
    shape = [r.agreed(op, sizes) for sizes in zip(*(x.args for x in args if x.op == "tensor"))]

    def element(at: list[Expr]) -> Expr:
        return r.scalar(op, [load(x, at) if x.op == "tensor" else x for x in args])

    return _computed(r, op, shape, element)


def _splat(r: AssertingReader, op: Operation, value: Expr, *sizes: Expr) -> Expr:
    dynamic = iter(sizes)
    shape = [r.size(op, next(dynamic)) if n < 0 else constant(n) for n in declared_shape(op)]
    return _computed(r, op, shape, lambda _: value)


def _empty(r: AssertingReader, op: Operation, *sizes: Expr) -> Expr:
    """Zeros, so that no program can read what the memory held."""
    return _splat(r, op, constant(0, element_dtype(op.results[0].type)), *sizes)


def _from_elements(r: AssertingReader, op: Operation, *values: Expr) -> Expr:
    shape = [*map(constant, declared_shape(op))]
    strides = strides_of(shape)
    return _computed(r, op, shape, lambda at: switch(flattened(at, strides), values))


def _cast(r: AssertingReader, op: Operation, x: Expr) -> Expr:
    shape = [own if n < 0 else constant(n) for own, n in zip(x.args, declared_shape(op))]
    return _with_shape(r, op, x, shape, "a tensor must have the sizes of its type")


def _with_shape(
    r: AssertingReader, op: Operation, x: Expr, shape: Sequence[Expr], message: str
) -> Expr:
    for own, size in zip(x.args, shape):
        r.require_equal(op, own, size, message)
    return _computed(r, op, shape, lambda at: load(x, at))


def _bitcast(r: AssertingReader, op: Operation, x: Expr) -> Expr:
    if (dtype := element_dtype(op.results[0].type)) is x.dtype:
        return x
    return _computed(r, op, x.args, lambda at: load(x, at).cast("bitcast", dtype))


def _groups(op: Operation, items: Sequence[Expr]) -> list[list[Expr]]:
    listed: list[list[int]] = to_python(op.properties["reassociation"])
    return [[items[axis] for axis in group] for group in listed]


def _collapse(r: AssertingReader, op: Operation, x: Expr) -> Expr:
    groups = _groups(op, x.args)

    def element(at: list[Expr]) -> Expr:
        indices = [digit for i, sizes in zip(at, groups) for digit in digits(i, sizes)]
        return load(x, indices or [ZERO] * len(x.args))

    return _computed(r, op, [r.size(op, product(sizes)) for sizes in groups], element, True)


def _expand(r: AssertingReader, op: Operation, x: Expr, *sizes: Expr) -> Expr:
    shape = [r.size(op, n) for n in mixed(op, "static_output_shape", iter(sizes))]
    groups = _groups(op, shape)
    for own, group in zip(x.args, groups):
        message = "a reshape must keep the number of elements"
        r.require_equal(op, own, r.size(op, product(group)), message)

    def element(at: list[Expr]) -> Expr:
        return load(x, map(flattened, _groups(op, at), map(strides_of, groups)))

    return _computed(r, op, shape, element, True)


def _reshape(r: AssertingReader, op: Operation, x: Expr, listed: Expr) -> Expr:
    def size(axis: int) -> Expr:
        value = r.now(op, load(listed, [constant(axis)]))
        return r.size(op, value if value.dtype is INDEX else value.cast("index_cast", INDEX))

    shape = [size(axis) if n < 0 else constant(n) for axis, n in enumerate(declared_shape(op))]
    count = r.size(op, product(shape))
    r.require_equal(op, product(x.args), count, "a reshape must keep the number of elements")
    strides = strides_of(shape)
    return _computed(r, op, shape, lambda at: load(x, digits(flattened(at, strides), x.args)), True)


def _concat(r: AssertingReader, op: Operation, *given: Expr) -> Expr:
    axis: int = to_python(op.properties["dim"])
    before, after = given[0].args[:axis], given[0].args[axis + 1 :]
    message = "joined tensors must agree in their other sizes"
    parts = [_with_shape(r, op, x, [*before, x.args[axis], *after], message) for x in given]
    *starts, end = accumulate((x.args[axis] for x in parts), initial=ZERO)
    result = tensor(given[0].dtype, [*before, r.size(op, end), *after])
    offsets: list[Sequence[Expr]] = [[*[ZERO] * axis, n, *[ZERO] * len(after)] for n in starts]
    r.add(Assemble(result, parts, offsets, op.location, axis))
    return result


def _pad(r: AssertingReader, op: Operation, x: Expr, *widths: Expr) -> Expr:
    dynamic = iter(widths)
    lows, highs = (
        [r.size(op, n) for n in mixed(op, name, dynamic)] for name in ("static_low", "static_high")
    )
    at = [loop(2) for _ in x.args]
    (fill,) = r.block(op.regions[0].block, at)
    if not fill.free.isdisjoint(at):
        raise Unsupported("cannot be compiled: its fill depends on the position")
    shape = [r.size(op, low + own + high) for low, own, high in zip(lows, x.args, highs)]
    part, result = _computed(r, op, x.args, lambda at: load(x, at)), tensor(x.dtype, shape)
    r.add(Assemble(result, [part], [lows], op.location, 0, r.now(op, fill), [*zip(lows, highs)]))
    return result


def _slice(
    r: AssertingReader, op: Operation, x: Expr, operands: Sequence[Expr]
) -> list[list[Expr]]:
    dynamic = iter(operands)
    starts, sizes, steps = (
        mixed(op, f"static_{n}", dynamic) for n in ("offsets", "sizes", "strides")
    )
    sizes = [r.size(op, size) for size in sizes]
    for start, size, step, whole in zip(starts, sizes, steps, x.args):
        last = r.size(op, size * r.size(op, step)) - step + start
        fits = start.compare("ule", r.plain(whole)) & r.plain(last).compare("slt", r.plain(whole))
        r.require(op, fits, "a slice must lie inside its tensor")
    return [starts, sizes, steps]


def _kept_axes(op: Operation, rank: int, declared: Sequence[int]) -> list[int]:
    """A slice of lower rank lacks some axes of size 1."""
    kept: list[int] = []
    for axis, size in enumerate(to_python(op.properties["static_sizes"])):
        if size != 1 or len(declared) == rank or list(declared[len(kept) :][:1]) == [1]:
            kept.append(axis)
    return kept


def _extract_slice(r: AssertingReader, op: Operation, x: Expr, *operands: Expr) -> Expr:
    starts, sizes, steps = _slice(r, op, x, operands)
    kept = _kept_axes(op, len(sizes), declared_shape(op))

    def element(at: list[Expr]) -> Expr:
        own = dict(zip(kept, at))
        return load(x, [start + own.get(a, ZERO) * steps[a] for a, start in enumerate(starts)])

    return _computed(r, op, [sizes[axis] for axis in kept], element)


def _insert_slice(
    r: AssertingReader, op: Operation, source: Expr, x: Expr, *operands: Expr
) -> Expr:
    starts, sizes, steps = _slice(r, op, x, operands)
    if any(step is not ONE for step in steps):
        raise Unsupported("cannot be compiled: it has strides")
    kept = _kept_axes(op, len(sizes), _shape_of(op.operands[0]))
    for axis, own in zip(kept, source.args):
        r.require_equal(op, own, sizes[axis], "a slice and its source must agree")
    part = _computed(r, op, sizes, lambda at: load(source, [at[axis] for axis in kept]))
    r.add(step := Update(tensor(x.dtype, x.args), x, part, starts, op.location))
    return step.result


def _insert(r: AssertingReader, op: Operation, value: Expr, x: Expr, *at: Expr) -> Expr:
    indices = [r.now(op, r.inside(op, index, size)) for index, size in zip(at, x.args)]
    r.add(step := Update(tensor(x.dtype, x.args), x, value, indices, op.location))
    return step.result


TENSOR_OPS: dict[str, Callable[..., Expr]] = {
    "builtin.unrealized_conversion_cast": _bitcast,
    "tensor.bitcast": _bitcast,
    "tensor.cast": _cast,
    "tensor.collapse_shape": _collapse,
    "tensor.concat": _concat,
    "tensor.empty": _empty,
    "tensor.expand_shape": _expand,
    "tensor.extract_slice": _extract_slice,
    "tensor.from_elements": _from_elements,
    "tensor.insert": _insert,
    "tensor.insert_slice": _insert_slice,
    "tensor.pad": _pad,
    "tensor.reshape": _reshape,
    "tensor.splat": _splat,
}
