"""Work out once per block what each op calls, what it must give, and which values die with it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from xdsl.ir import Block, Operation

from ..dialects.base import Op
from ..dialects.captures import captured_values
from ..dialects.diagnostics import Diagnostic, Error, Invalid, Unsupported
from ..dialects.specs import Spec, spec_of
from . import foreign, torch_ops
from .onnx import registry

_LINALG_STAGE = ("linalg.", "tensor.", "arith.", "math.", "scf.", "cf.", "builtin.")


class Task(NamedTuple):
    """An op, with values as their `id`: SSA values hash in Python, which is slow."""

    op: Operation
    function: Callable[..., Any]
    has_regions: bool
    operands: tuple[int, ...]
    results: tuple[int, ...]
    specs: tuple[Spec | None, ...] | None
    """The types that the results are checked against. Those of onnx ops may be stale."""
    dead: list[int]


class Plan(NamedTuple):
    arguments: tuple[int, ...]
    tasks: list[Task]
    results: tuple[int, ...]
    dead: list[int]
    """The block's own values that outlive its last task."""


def _plan_linalg_op(op: Operation) -> Task:
    """The body of a linalg op is its kernel's business, which is given what that captures too."""
    from .linalg import function_for

    is_control = op.name.startswith("scf.")
    operands = [*op.operands, *([] if is_control else captured_values(op))]
    specs = tuple([spec_of(result.type) for result in op.results])
    keys = tuple(map(id, operands)), tuple(map(id, op.results))
    return Task(op, function_for(op), is_control, *keys, specs, [])


def plan_op(op: Operation) -> Task:
    if (function := foreign.function_for(op)) is not None:
        specs = tuple([spec_of(result.type) for result in op.results])
        keys = tuple(map(id, op.operands)), tuple(map(id, op.results))
        return Task(op, function, False, *keys, specs, [])
    if op.name.startswith(_LINALG_STAGE):
        return _plan_linalg_op(op)
    is_onnx = op.name.startswith("onnx.")
    return Task(
        op,
        registry.function_for(op) if is_onnx else torch_ops.function_for(op),
        bool(op.regions) or op.name == "func.call",
        tuple(map(id, op.args if isinstance(op, Op) else op.operands)),
        tuple(map(id, op.results)),
        None if is_onnx else tuple([spec_of(result.type) for result in op.results]),
        [],
    )


def plan_block(block: Block) -> Plan:
    *body, terminator = block.ops
    tasks: list[Task] = []
    faults: list[Diagnostic] = []
    for op in body:
        try:
            tasks.append(plan_op(op))
        except (Invalid, Unsupported) as error:
            faults.append(Diagnostic.at(op, str(error)))
    if faults:
        raise Error(*faults)
    plan = Plan(tuple(map(id, block.args)), tasks, tuple(map(id, terminator.operands)), [])
    last_use = dict.fromkeys(plan.arguments, plan.dead)
    for task in tasks:
        captured = map(id, captured_values(task.op)) if task.op.regions else ()
        for key in (*task.operands, *captured):
            if key in last_use:
                last_use[key] = task.dead
        for key in task.results:
            last_use[key] = task.dead
    last_use.update((key, plan.dead) for key in plan.results if key in last_use)
    for key, dead in last_use.items():
        dead.append(key)
    return plan


def require_kernels(root: Operation) -> None:
    """Raises `Error` for the onnx ops that have none, in branches that may not be taken too."""
    for op in root.walk():
        if op.name.startswith(("onnx.", "func.")):
            for block in (block for region in op.regions for block in region.blocks):
                plan_block(block)
