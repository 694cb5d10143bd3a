"""What need not be stored even without fusion: fills, and tensors that nothing reads."""

from __future__ import annotations

from collections.abc import Callable

from .program.expressions import Expr, rewriting
from .program.steps import Body, Compute, Let, Opaque, tensors_used
from .program.values import with_checks_of


def remove_fills(function: Body) -> None:
    """Each empty tensor is a fill, and so is the start of each sum."""
    fills: dict[Expr, Expr] = {}

    def rule(node: Expr) -> Expr | None:
        if node.op == "load" and node.args[0] in fills:
            return with_checks_of(fills[node.args[0]], [*map(inlined, node.args[1:])])
        return None

    inlined = rewriting(rule)
    _inline(function, fills, inlined)
    _remove_unused(function, set())


def _inline(body: Body, fills: dict[Expr, Expr], inlined: Callable[[Expr], Expr]) -> None:
    for step in body.steps:
        if isinstance(step, Compute | Let):
            step.value = inlined(step.value)
        if isinstance(step, Compute) and step.value.op in ("constant", "variable"):
            fills[step.result] = step.value
        for region in step.regions if isinstance(step, Opaque) else ():
            _inline(region, fills, inlined)


def _remove_unused(body: Body, used: set[Expr]) -> None:
    steps, body.steps = body.steps, []
    for step in reversed(steps):
        if isinstance(step, Compute) and step.result not in used:
            continue
        for region in step.regions if isinstance(step, Opaque) else ():
            _remove_unused(region, used)
        used |= tensors_used(step)
        body.steps.append(step)
    body.steps.reverse()
