"""The operators that a target would refuse, found by lowering the model."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ..dialects.diagnostics import Error, Invalid, Unsupported, handling_warnings
from ..dialects.functions import entry_function
from ..dialects.onnx import OnnxOp
from ..interpreter.planning import plan_op
from ..targets.iree.limits import signature_faults
from ..targets.pipelines import lower_to_linalg, lower_to_torch
from .numbering import numbered_copy

_MESSAGE = re.compile(r"(?:node '(\d+)' \([^)]*\):|'[\w.]+' op) (.*)", re.DOTALL)
_COMPILED = ("native", "torch", "iree")
_UPSTREAM = ("arith.", "builtin.", "linalg.", "math.", "scf.", "tensor.", "torch.")
_Reason = tuple[Operation | None, str]


class Refusal(NamedTuple):
    targets: tuple[str, ...]
    op: Operation | None
    """None if it is about an input or an output."""
    reason: str


def refusals_of(module: ModuleOp, nodes: Sequence[Operation]) -> list[Refusal]:
    numbered = numbered_copy(module, nodes)

    def attempt(lower: Callable[..., ModuleOp], *legal_ops: str) -> ModuleOp | list[_Reason]:
        try:
            with handling_warnings(lambda _: None):
                return lower(numbered, legal_ops=legal_ops, plain=True)
        except Error as error:
            return [_reason(diagnostic.message, nodes) for diagnostic in error.diagnostics]

    in_linalg = attempt(lower_to_linalg)
    lowered = in_linalg if isinstance(in_linalg, ModuleOp) else attempt(lower_to_torch)
    if isinstance(lowered, ModuleOp):
        faults = signature_faults(entry_function(lowered))
        refusals = [Refusal(("iree",), None, fault.message) for fault in faults]
    else:
        refusals = [Refusal(_with_interpreter(op), op, reason) for op, reason in lowered]
        # With these set aside, the next step has its say on the others.
        refused = [op for op, _ in lowered if isinstance(op, OnnxOp)]
        legal = [f"{op.domain or 'ai.onnx'}.{op.op_type}" for op in refused]
        in_linalg = attempt(lower_to_linalg, *legal)
    foreign = (op for op in nodes if not op.name.startswith(("onnx.", "func.", *_UPSTREAM)))
    refusals += [Refusal(_COMPILED, op, "must be lowered by its own passes") for op in foreign]
    known = {refusal.op for refusal in refusals if "native" in refusal.targets}
    later = [] if isinstance(in_linalg, ModuleOp) else in_linalg
    return refusals + [Refusal(("native",), op, why) for op, why in later if op not in known]


def _reason(message: str, nodes: Sequence[Operation]) -> _Reason:
    if (match := _MESSAGE.fullmatch(message)) is None:
        return None, message
    return nodes[int(match[1])] if match[1] else None, match[2]


def _with_interpreter(op: Operation | None) -> tuple[str, ...]:
    try:
        if op is not None:
            plan_op(op)
    except (Invalid, Unsupported):
        return (*_COMPILED, "numpy")
    return _COMPILED
