"""Products of quantized tensors are taken on their integers, and scaled afterwards.

A tensor that holds `(code - zero) * scale` is stored as the 16-bit `code - zero`. A sum of its
products with quantized weights is then exact in 32 bits, and machines take two terms at a time.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ...dialects.dtypes import F32, I8, I16, I32
from .program.expressions import Expr, constant, load, parts, remembered, rewriting, tensor
from .program.indices import ONE, product, stride_along
from .program.steps import Assemble, Body, Compute, Let, Step, operands_of
from .program.values import factors_of, is_constant_data, is_literal, literal, reduction

_WIDENING = {"arith.sitofp": "extsi", "arith.extsi": "extsi"}
_WIDENING |= {"arith.uitofp": "extui", "arith.extui": "extui"}
_LARGEST_CODE = 1 << 10


class _Quantized(NamedTuple):
    code: Expr
    scale: Expr | None


def multiply_integers(function: Body) -> None:
    steps = [step for body in function.bodies() for step in body.steps]
    origins = _padded_copies(steps)
    codes = {x: found for x, step in origins.items() if (found := _quantized(step.value))}
    nodes = (x for step in steps if isinstance(step, Compute) for x in parts(step.value))
    products = {node: found for node in nodes if (found := _integer_factors(node, codes))}
    chosen = {origins[left.args[0]] for left, _ in products.values()}
    narrow = {x: tensor(I16, x.args) for x, step in origins.items() if step in chosen}

    def widened(node: Expr) -> Expr:
        return load(narrow[node.args[0]], map(rewritten, node.args[1:])).cast("extsi", I32)

    def rule(node: Expr) -> Expr | None:
        if node.op == "load" and node.args[0] in narrow:
            return _scaled(widened(node), node, codes[node.args[0]].scale)
        if node not in products:
            return None
        left, weights = products[node]
        term = widened(left) * weights.code.cast("extsi", I32)
        total = reduction("arith.addi", constant(0, I32), term, node.args[2:])
        value = _scaled(total, node, codes[left.args[0]].scale, weights.scale)
        return value if node.args[0].known == 0 else rewritten(node.args[0]) + value

    rewritten = rewriting(rule)
    for step in steps if narrow else ():
        if isinstance(step, Compute) and step in chosen:
            step.value, step.result = rewritten(codes[step.result].code), narrow[step.result]
        elif isinstance(step, Compute | Let):
            step.value = rewritten(step.value)
        elif isinstance(step, Assemble) and step.result in narrow:
            step.parts, step.fill = [narrow[step.parts[0]]], constant(0, I16)
            step.result = narrow[step.result]


def _padded_copies(steps: Sequence[Step]) -> dict[Expr, Compute]:
    """The step behind each tensor that, with its copies padded with zeros, is only loaded from."""
    made = {x.result: x for x in steps if isinstance(x, Compute) and x.result.dtype in (F32, I32)}
    origins, whole = dict(made), set[Expr]()
    for step in steps:
        is_pad = isinstance(step, Assemble) and step.fill and step.fill.known == 0
        if is_pad and isinstance(step, Assemble) and step.parts[0] in made:
            origins[step.result] = made[step.parts[0]]
        else:
            whole.update(operands_of(step))
    stuck = {origins[x] for x in whole if x in origins}
    return {x: step for x, step in origins.items() if step not in stuck}


def _integer_factors(
    node: Expr, codes: Mapping[Expr, _Quantized]
) -> tuple[Expr, _Quantized] | None:
    for left, right in permutations(factors_of(node), 2):
        if left.op == "load" and left.args[0] in codes and is_constant_data(right):
            weights = _quantized(right, node.args[2:])
            if weights and _suits(node, left, codes[left.args[0]].code, weights.code):
                return left, weights
    return None


def _suits(node: Expr, left: Expr, code: Expr, weights: Expr) -> bool:
    """The sum must not overflow, and must run along pairs of neighbours for many filters."""
    loops = node.args[2:]
    count = product(x.args[0] for x in loops).high
    fits = node.dtype is I32 or count * _largest(code) * _largest(weights) < 2**31
    last = [x for x, size in zip(left.args[1:], left.args[0].args) if size is not ONE][-1:]
    pairs = (x for x in loops if (x.args[0].known or 1) % 2 == 0)
    has_pairs = any(stride_along(index, x) is ONE for x in pairs for index in last)
    has_filters = any(x.op == "loop" for x in weights.free - left.free)
    return fits and has_pairs and has_filters


def _scaled(whole: Expr, like: Expr, *scales: Expr | None) -> Expr:
    value = whole.cast("sitofp", F32) if like.dtype is F32 else whole
    for scale in filter(None, scales):
        value *= scale
    return value


def _quantized(x: Expr, reduced: Sequence[Expr] = ()) -> _Quantized | None:
    """The scale is a known number, or else the same for all the `reduced` loops."""
    for value, scale in permutations(x.args) if x.op == "arith.mulf" else ():
        is_known = math.isfinite(scale.known or math.nan)
        if (is_known or (reduced and scale.free.isdisjoint(reduced))) and (code := _code(value)):
            return _Quantized(code, scale)
    code = _code(x)
    return code and _Quantized(code, None)


def _code(x: Expr) -> Expr | None:
    """The same number as an `i16`, if it is a small whole one."""
    if x.known is not None:
        return constant(x.known, I16) if abs(x.known) < _LARGEST_CODE and x.known % 1 == 0 else None
    if x.op in _WIDENING:
        source = x.args[0]
        if source.dtype.bits == 8:
            return source.cast(_WIDENING[x.op], I16)
        is_signed = _WIDENING[x.op] == "extsi"
        return (source if source.dtype is I16 else _code(source)) if is_signed else None
    if x.op == "load" and is_literal(x.args[0]) and (found := _as_bytes(x.args[0])):
        return load(found[0], x.args[1:]).cast(found[1], I16)
    if x.op in ("arith.subf", "arith.subi") and x.dtype.bits >= 32:
        first, second = map(_code, x.args)
        if first and second and _largest(first - second) < _LARGEST_CODE:
            return first - second
    return None


@remembered
def _as_bytes(source: Expr) -> tuple[Expr, str] | None:
    """A constant that was widened while it was folded, as zero points are. Also the way back."""
    array = source.attr.array
    for kind, widening in ((np.int8, "extsi"), (np.uint8, "extui")):
        with np.errstate(invalid="ignore"):
            if np.array_equal(stored := array.astype(kind), array):
                return literal(stored.view(np.int8), I8), widening
    return None


def _largest(code: Expr) -> float:
    return max(-code.low, code.high)
