"""Fusion: a tensor is computed inside the steps that read it, where that saves memory traffic.

Steps are visited from last to first, so all that reads a tensor is known when its turn comes.

| The tensor is | It is fused into its readers |
| --- | --- |
| a view: a reshape, slice, transpose, broadcast or constant | always |
| made from constants alone, such as dequantized weights | always |
| elementwise | if each element is then computed once, or it is very cheap |
| a reduction | into one reader that has no reduction yet, as its tail |

A reshape to sizes of which nothing is known is free only on a stored tensor, so it ends a chain.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..linalg.builder.types import INDEX
from .concatenations import look_through_concatenations
from .divisions import DIVISIONS, has_loop, is_irregular
from .program.expressions import Expr, parts, remembered, rewriting, substitution
from .program.indices import ZERO, stride_along, terms, unknowns
from .program.steps import (
    Body,
    Compute,
    Let,
    Opaque,
    Step,
    Update,
    operands_of,
    replace_operands,
)
from .program.values import is_literal, tensors_in, with_checks_of
from .writing.types import fused

_LARGEST_KERNEL, _CHEAP = 160, 2
_WIDENING = ("arith.extsi", "arith.extui", "arith.extf")
_FREE = ("load", "tensor", "constant", "variable", "loop", "size", "arith.index_cast")


@dataclass(eq=False)
class _Kernel:
    """A step that stays."""

    step: Compute | Let
    position: int
    body: Body
    size: int
    has_loops: bool


class _Use(NamedTuple):
    kernel: _Kernel
    load: Expr
    is_once: bool
    """No element is loaded twice."""
    is_nested: bool
    """It is inside a reduction or a branch."""


def fuse(function: Body) -> None:
    _remove_copies(function, {})
    _Fusion(function).run()
    look_through_concatenations(function)


def _remove_copies(body: Body, originals: dict[Expr, Expr]) -> None:
    """Steps that take a tensor whole take its original. Those that load from it see a view."""
    for step in body.steps:
        replace_operands(step, lambda x: originals.get(x, x))
        for region in step.regions if isinstance(step, Opaque) else ():
            _remove_copies(region, originals)
        if isinstance(step, Compute) and _is_copy(step):
            source = step.value.args[0]
            if source.args == step.result.args:
                originals[step.result] = originals.get(source, source)


def _is_copy(step: Compute) -> bool:
    return step.value.op == "load" and list(step.value.args[1:]) == list(step.loops)


def _in_order(body: Body) -> Iterator[tuple[Body, Step]]:
    for step in body.steps:
        yield body, step
        for region in step.regions if isinstance(step, Opaque) else ():
            yield from _in_order(region)


@remembered
def _cost(value: Expr) -> int:
    """How many ops an element takes, other than those on indices."""
    costs = (8 if x.op[:4] == "math" else 1 for x in parts(value) if _is_work(x))
    return sum(costs)


def _is_work(node: Expr) -> bool:
    return node.op not in _FREE and node.dtype is not INDEX


@remembered
def _has_tensors(node: Expr) -> bool:
    return node.op != "tensor" and any(x.op == "tensor" for x in node.free)


def _has_loops(value: Expr) -> bool:
    return any(x.op in ("reduce", "fold") for x in parts(value))


def _loads(value: Expr, loops: Sequence[Expr], is_reshape: bool) -> list[tuple[Expr, bool, bool]]:
    """Each load, whether it reads no element twice, and whether it is nested."""
    found: list[tuple[Expr, bool, bool]] = []
    seen = set[tuple[Expr, int]]()

    def visit(node: Expr, around: tuple[Expr, ...], depth: int) -> None:
        if (node, depth) in seen or not _has_tensors(node):
            return
        seen.add((node, depth))
        if node.op == "load":
            is_once = is_reshape or all(_is_told_apart(x, node.args[1:], around) for x in around)
            found.append((node, is_once, depth > 0))
        for place, arg in enumerate(node.args):
            if node.op == "reduce" and place == 1:
                visit(arg, (*around, *node.args[2:]), depth + 1)
            elif node.op == "fold" and place > 2 * node.attr:
                visit(arg, (*around, node.args[0]), depth + 1)
            else:
                visit(arg, around, depth + (node.op == "if" and place > 0))

    visit(value, tuple(x for x in loops if x is not ZERO), 0)
    return found


def _is_told_apart(loop: Expr, indices: Sequence[Expr], loops: Sequence[Expr]) -> bool:
    """Whether one of `indices` is another for each trip of `loop`, whatever the other loops do."""
    for index in indices:
        if index.op == "arith.minsi" and loop in index.args:  # An axis that is seldom broadcast.
            return True
        if loop in unknowns(index) and (stride := stride_along(index, loop)):
            others = [x for x in loops if x is not loop and x in index.free]
            if not others:
                return True
            if len(others) == 1 and (other := stride_along(index, others[0])):
                return stride is other * others[0].args[0] or other is stride * loop.args[0]
    return False


class _Fusion:
    def __init__(self, function: Body) -> None:
        self._function = function
        self._steps = list(_in_order(function))
        self._uses = defaultdict[Expr, list[_Use]](list)
        self._whole = {x for _, step in self._steps for x in operands_of(step)}
        self._inlined: dict[Expr, Expr] = {}
        self._constants = set[Expr]()
        self._updates = defaultdict[Expr, list[int]](list)
        for position, (_, step) in enumerate(self._steps):
            if isinstance(step, Update):
                self._updates[step.target].append(position)
            elif isinstance(step, Compute) and self._is_constant(step):
                self._constants.add(step.result)

    def _is_constant(self, step: Compute) -> bool:
        sources = tensors_in(step.value)
        is_derived = all(is_literal(x) or x in self._constants for x in sources)
        is_static = all(size.known is not None for size in step.result.args)
        return is_derived and is_static and not _has_loops(step.value) and _cost(step.value) < 8

    def run(self) -> None:
        kept = set[Step]()
        for position, (body, step) in reversed(list(enumerate(self._steps))):
            if isinstance(step, Compute):
                uses = self._uses.pop(step.result, [])
                is_needed = step.result in self._whole
                if self._is_worth_fusing(step, uses, position, body, is_needed):
                    self._inline(step, uses)
                elif uses:
                    is_needed = True
                if not is_needed:
                    continue
            kept.add(step)
            if isinstance(step, Compute | Let):
                kernel = _Kernel(step, position, body, _cost(step.value), _has_loops(step.value))
                self._note_loads(step, _Use(kernel, step.value, True, False), lambda x: x)
        for body in self._function.bodies():
            body.steps = [step for step in body.steps if step in kept]
        expand = rewriting(lambda x: expand(self._inlined[x]) if x in self._inlined else None)
        for _, step in self._steps:
            if isinstance(step, Compute | Let) and step in kept:
                step.value = expand(step.value)

    def _note_loads(self, step: Compute | Let, use: _Use, placed: Callable[[Expr], Expr]) -> None:
        loops, is_reshape = (
            (step.loops, step.is_reshape) if isinstance(step, Compute) else ((), False)
        )
        for load, is_once, is_nested in _loads(step.value, loops, is_reshape):
            if (load := placed(load)).op == "load":
                noted = _Use(use.kernel, load, is_once and use.is_once, is_nested or use.is_nested)
                self._uses[load.args[0]].append(noted)

    def _inline(self, step: Compute, uses: Sequence[_Use]) -> None:
        cost, has_loops = _cost(step.value), _has_loops(step.value)
        for use in dict.fromkeys(uses):
            placed = substitution(step.placed(use.load.args[1:]))
            self._inlined[use.load] = with_checks_of(placed(step.value), use.load.args[1:])
            self._note_loads(step, use, placed)
            use.kernel.size += max(cost, 1)
            use.kernel.has_loops |= has_loops
            if cost:
                use.kernel.step.location = fused([step.location, use.kernel.step.location])

    def _is_worth_fusing(
        self, step: Compute, uses: Sequence[_Use], position: int, body: Body, is_needed: bool
    ) -> bool:
        cost, sources = _cost(step.value), tensors_in(step.value)
        last = max((use.kernel.position for use in uses), default=0)
        if any(position < at < last for x in sources for at in self._updates.get(x, ())):
            return False  # The source could no longer be updated in place.
        if any(use.kernel.size + cost > _LARGEST_KERNEL for use in uses):
            return False
        keeps_order = step.is_reshape or _is_copy(step) or step.result in self._constants
        if (sources or cost) and not keeps_order and any(is_irregular(x.load) for x in uses):
            return False
        is_once = all(use.is_once for use in uses)
        if not cost and len(sources) <= 1:
            return all(x.is_once or not x.is_nested or _is_plain_view(step, x) for x in uses)
        if is_needed:
            return False
        is_widening = cost == 1 and step.value.op in _WIDENING
        if step.result in self._constants or (is_widening and not any(x.is_nested for x in uses)):
            return True
        if not is_once or any(use.kernel.body is not body for use in uses):
            return False
        places = {(use.kernel, use.load) for use in uses}
        if _has_loops(step.value):
            is_tail = all(_can_be_tail(use) for use in uses)
            return len(places) == 1 and is_tail
        streams = [x for x in sources if x.args == step.result.args]
        return len(places) == 1 or (cost <= _CHEAP and len(streams) <= 1 and len(places) <= 2)


def _is_plain_view(step: Compute, use: _Use) -> bool:
    """Any other would cost a reduction its constant strides."""
    if step.is_reshape:
        return not is_irregular(step.at(use.load.args[1:]))
    indices = step.value.args[1:] if step.value.op == "load" else ()
    return all(stride_along(i, x) for i in indices for x in step.loops if x is not ZERO)


def _can_be_tail(use: _Use) -> bool:
    kernel, indices = use.kernel, parts(*use.load.args[1:])
    is_free = not use.is_nested and not kernel.has_loops and isinstance(kernel.step, Compute)
    is_shifted = any(x.op in DIVISIONS and () in terms(x.args[0]) for x in indices)
    may_broadcast = any(x.op == "arith.minsi" and has_loop(x) for x in indices)
    return is_free and not is_shifted and not may_broadcast
