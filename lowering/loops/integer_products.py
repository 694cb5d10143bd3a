"""Products of quantized tensors are taken on their integers, and scaled afterwards.

A tensor that holds `(code - zero) * scale` is stored as the 16-bit `code - zero`. A sum of its
products with quantized weights is then exact in 32 bits, and machines take two terms at a time.
For a machine that takes four, it is stored as bytes, and the zero point comes off after the sum.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Literal, NamedTuple

from ...dialects.dtypes import F32, I8, I32
from .byte_weights import GROUP, ByteWeights, as_byte_weights
from .program.expressions import Expr, constant, load, parts, rewriting, substituted, tensor
from .program.indices import ONE, product, stride_along
from .program.steps import Assemble, Body, Compute, Let, Step, operands_of
from .program.values import factors_of, is_constant_data, reduction
from .quantized import Quantized, Stored, as_byte, as_halfword, largest, quantized

Bytes = Literal["signed", "unsigned", "pairs"]
"""What a machine multiplies by signed bytes. `pairs` are unsigned, and are added in 16 bits."""


class _Product(NamedTuple):
    left: Expr
    weights: Quantized
    loops: Sequence[Expr]

    def loop_in_groups_of(self, count: int) -> Expr | None:
        """Along which the sum meets so many neighbours in the left factor."""
        source, *at = self.left.args
        last = [index for index, size in zip(at, source.args) if size is not ONE][-1:]
        loops = (x for x in self.loops if (x.args[0].known or 1) % count == 0)
        return next((x for x in loops for index in last if stride_along(index, x) is ONE), None)

    def in_bytes(self, bytes_: Bytes | None) -> tuple[Expr, ByteWeights] | None:
        """The weights, and the loop that their groups replace."""
        along = bytes_ and self.loop_in_groups_of(GROUP)
        found = along and as_byte_weights(self.weights.code, self.loops, along, bytes_ == "pairs")
        return (along, found) if along and found else None

    def total(self, left: Expr, zero: Expr, bytes_: Bytes | None) -> Expr:
        """For a `left` from which `zero` has yet to be taken, if it is a byte."""
        if left.args[0].dtype is not I8 or not (found := self.in_bytes(bytes_)):
            return _sum(left, self.weights.code, self.loops)
        along, weights = found
        total = _sum(substituted(left, {along: weights.position}), weights.element, weights.loops)
        return total if zero.known == 0 else total - zero * weights.sums


def _sum(left: Expr, code: Expr, loops: Sequence[Expr]) -> Expr:
    return reduction("arith.addi", constant(0, I32), left * code.cast("extsi", I32), loops)


def multiply_integers(function: Body, bytes_: Bytes | None = None) -> None:
    steps = [step for body in function.bodies() for step in body.steps]
    origins = _padded_copies(steps)
    codes = {x: found for x, step in origins.items() if (found := quantized(step.value))}
    nodes = (x for step in steps if isinstance(step, Compute) for x in parts(step.value))
    products = {node: found for node in nodes if (found := _integer_product(node, codes))}
    uses = defaultdict[Compute, list[_Product]](list)
    for found in products.values():
        uses[origins[found.left.args[0]]].append(found)
    padded = {step for x, step in origins.items() if x is not step.result}
    storage = {x: _storage(codes[x.result].code, uses[x], bytes_, x in padded) for x in uses}
    stored = {x: storage[step] for x, step in origins.items() if step in storage}
    narrow = {x: tensor(how.element.dtype, x.args) for x, how in stored.items()}

    def widened(node: Expr) -> tuple[Expr, Expr]:
        source, *at = node.args
        element = load(narrow[source], map(rewritten, at))
        return element.cast(stored[source].widening, I32), rewritten(stored[source].zero)

    def rule(node: Expr) -> Expr | None:
        if node.op == "load" and node.args[0] in narrow:
            code, zero = widened(node)
            return _scaled(code - zero, node, codes[node.args[0]].scale)
        if not (found := products.get(node)):
            return None
        total = found.total(*widened(found.left), bytes_)
        value = _scaled(total, node, codes[found.left.args[0]].scale, found.weights.scale)
        return value if node.args[0].known == 0 else rewritten(node.args[0]) + value

    rewritten = rewriting(rule)
    for step in steps if narrow else ():
        if isinstance(step, Compute) and step in storage:
            step.value, step.result = rewritten(storage[step].element), narrow[step.result]
        elif isinstance(step, Compute | Let):
            step.value = rewritten(step.value)
        elif isinstance(step, Assemble) and (how := stored.get(step.result)):
            step.parts, step.fill = [narrow[step.parts[0]]], how.element.like(how.zero.known)
            step.result = narrow[step.result]


def _storage(code: Expr, uses: Sequence[_Product], bytes_: Bytes | None, is_padded: bool) -> Stored:
    suits = all(x.in_bytes(bytes_) for x in uses)
    byte = as_byte(code, "extsi" if bytes_ == "signed" else "extui") if suits else None
    fills = range(-128, 128) if bytes_ == "signed" else range(256)
    return byte if byte and (not is_padded or byte.zero.known in fills) else as_halfword(code)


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


def _integer_product(node: Expr, codes: Mapping[Expr, Quantized]) -> _Product | None:
    """The sum must not overflow, and each element on the left must meet many filters."""
    loops = node.args[2:]
    for left, right in permutations(factors_of(node), 2):
        is_candidate = left.op == "load" and left.args[0] in codes and is_constant_data(right)
        if is_candidate and (weights := quantized(right, loops)):
            most = largest(codes[left.args[0]].code) * largest(weights.code)
            fits = node.dtype is I32 or product(x.args[0] for x in loops).high * most < 2**31
            has_filters = any(x.op == "loop" for x in weights.code.free - left.free)
            if (
                fits
                and has_filters
                and (found := _Product(left, weights, loops)).loop_in_groups_of(2)
            ):
                return found
    return None


def _scaled(whole: Expr, like: Expr, *scales: Expr | None) -> Expr:
    value = whole.cast("sitofp", F32) if like.dtype is F32 else whole
    for scale in filter(None, scales):
        value *= scale
    return value
