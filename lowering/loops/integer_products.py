"""Products of quantized tensors are taken on their integers, and scaled afterwards.

A tensor that holds `(code - zero) * scale` is stored as the 16-bit `code - zero`. A sum of its
products with quantized weights is then exact in 32 bits, and machines take two terms at a time.
"""

from __future__ import annotations

import math
from itertools import permutations
from typing import NamedTuple

from ...dialects.dtypes import F32, I16, I32
from .program.expressions import Expr, constant, load, parts, rewriting, tensor
from .program.indices import ONE, product, stride_along
from .program.steps import Assemble, Body, Compute, Let, operands_of
from .program.values import factors_of, is_constant_data, reduction

_WIDENING = {
    "arith.sitofp": "extsi",
    "arith.extsi": "extsi",
    "arith.uitofp": "extui",
    "arith.extui": "extui",
}
_LARGEST_CODE = 1 << 10


class _Quantized(NamedTuple):
    code: Expr
    scale: Expr | None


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
    if x.op in ("arith.subf", "arith.subi") and x.dtype.bits >= 32:
        first, second = map(_code, x.args)
        if first and second and _largest(first - second) < _LARGEST_CODE:
            return first - second
    return None


def _largest(code: Expr) -> float:
    return max(-code.low, code.high)


def _quantized(x: Expr, reduced: frozenset[Expr] | None = None) -> _Quantized | None:
    """The scale is a known number, or else the same for all the `reduced` loops."""
    for value, scale in permutations(x.args) if x.op == "arith.mulf" else ():
        is_shared = math.isfinite(scale.known or math.nan) or (
            reduced and reduced.isdisjoint(scale.free)
        )
        if is_shared and (code := _code(value)):
            return _Quantized(code, scale)
    return (code := _code(x)) and _Quantized(code, None)


def _value(code: Expr, scale: Expr | None, like: Expr) -> Expr:
    whole = code if code.dtype is I32 else code.cast("extsi", I32)
    value = whole.cast("sitofp", F32) if like.dtype is F32 else whole
    return value if scale is None else value * scale


def multiply_integers(function: Body) -> None:
    steps = [step for body in function.bodies() for step in body.steps]
    computes = {
        x.result: x for x in steps if isinstance(x, Compute) and x.result.dtype in (F32, I32)
    }
    pads = [x for x in steps if isinstance(x, Assemble) and x.fill and x.fill.known == 0]
    origins = {x: x for x in computes} | {
        x.result: x.parts[0] for x in pads if x.parts[0] in computes
    }
    whole = {x for step in steps if step not in pads for x in operands_of(step)}
    stuck = {origins[x] for x in whole & origins.keys()}
    stuck |= {
        origins[x.parts[0]] for x in pads if x.parts[0] in origins and x.result not in origins
    }
    stored = {x: _quantized(step.value) for x, step in computes.items() if x not in stuck}
    codes = {x: found for x, origin in origins.items() if (found := stored.get(origin))}

    def integer_factors(node: Expr) -> tuple[Expr, _Quantized] | None:
        for left, right in permutations(factors_of(node), 2):
            if left.op == "load" and left.args[0] in codes and is_constant_data(right):
                weights = _quantized(right, frozenset(node.args[2:]))
                if weights and _suits(node, left, codes[left.args[0]].code, weights.code):
                    return left, weights
        return None

    found = (integer_factors(node) for step in computes.values() for node in parts(step.value))
    others = (
        integer_factors(node)
        for x in steps
        if isinstance(x, Compute) and x.result not in computes
        for node in parts(x.value)
    )
    chosen = {origins[each[0].args[0]] for each in (*found, *others) if each}
    narrow = {x: tensor(I16, x.args) for x, origin in origins.items() if origin in chosen}

    def narrowed(node: Expr) -> Expr:
        return load(narrow[node.args[0]], map(rewritten, node.args[1:]))

    def rule(node: Expr) -> Expr | None:
        if node.op == "load" and node.args[0] in narrow:
            return _value(narrowed(node), codes[node.args[0]].scale, node)
        if not (factors := integer_factors(node)):
            return None
        left, weights = factors
        term = narrowed(left).cast("extsi", I32) * weights.code.cast("extsi", I32)
        total = reduction("arith.addi", constant(0, I32), term, node.args[2:])
        scales = [x for x in (codes[left.args[0]].scale, weights.scale) if x]
        value = _value(total, None, node)
        for scale in scales:
            value *= scale
        return rewritten(node.args[0]) + value

    rewritten = rewriting(rule)
    for step in steps if narrow else ():
        if isinstance(step, Compute) and step.result in narrow:
            step.value, step.result = rewritten(codes[step.result].code), narrow[step.result]
        elif isinstance(step, Compute | Let):
            step.value = rewritten(step.value)
        elif isinstance(step, Assemble) and step.result in narrow:
            step.parts, step.fill = [narrow[step.parts[0]]], constant(0, I16)
            step.result = narrow[step.result]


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
