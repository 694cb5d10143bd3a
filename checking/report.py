"""A result as data for scripts, and as text for people."""

from __future__ import annotations

import math
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects.attributes import to_python
from ..dialects.constants import TensorAttr
from ..dialects.diagnostics import file_position, node_name, source_position
from ..dialects.functions import inputs_of, outputs_of
from ..dialects.onnx.base import STORED_TYPES
from ..dialects.specs import spec_of
from ..interpreter.values import describe
from .alignment import Alignment
from .checker import Result
from .diagnosis import Trial
from .graphs import is_constant, short_name
from .listing import listing
from .lockstep import Mismatch
from .slices import lowered_slice
from .tolerance import Difference

Json = dict[str, Any]
_LONGEST_LINE = 400


def title(op: Operation) -> str:
    """Such as `node 'conv1' (onnx.Conv)`. A node without a name goes by its place."""
    if isinstance(op, FuncOp):
        return "the function's return"
    if name := node_name(op):
        return f"node {name!r} ({op.name})"
    if place := file_position(source_position(op)):
        return f"{op.name} at line {place.line.data}"
    return f"node #{_index(op)} ({op.name})"


def _index(op: Operation) -> int:
    """Among the nodes of its graph that are no constants."""
    assert op.parent is not None
    return [other for other in op.parent.ops if other is op or not is_constant(other)].index(op)


def warnings_of(result: Result) -> list[str]:
    """Why the result shows less than it seems to."""
    if result.verdict not in ("agree", "rounding"):
        return []
    found = [
        f"output {name!r} {reason}, so this proves little"
        for name, reason in result.weak_outputs().items()
    ]
    if doubt := next((trial.doubt for trial in result.trials if trial.doubt), None):
        found.append(f"{title(doubt.op)} has another value than in the model, but no output has")
    if any(trial.shared_draws for trial in result.trials):
        found.append("both sides were given the same random numbers: their spread was not checked")
    return found


def as_json(result: Result) -> Json:
    trial, alignment = result.telling, result.comparison.alignment
    divergence, fault = (trial.divergence, trial.fault) if trial else (None, None)
    return {
        "ok": result.verdict in ("agree", "rounding"),
        "verdict": result.verdict,
        "reason": obstacle_of(result),
        "runs": [_run(result, trial) for trial in result.trials],
        "first_divergence": divergence and _mismatch(divergence, alignment),
        "fault": fault and _mismatch(fault, alignment),
        "warnings": warnings_of(result),
    }


def obstacle_of(result: Result) -> str | None:
    if (obstacle := result.obstacle) is None:
        return None
    side = result.comparison.reference if obstacle.is_reference else result.comparison.candidate
    runner = side.engine.name if side.engine else "the interpreter"
    reason = obstacle.error.diagnostics[0].message
    if obstacle.is_reference:
        return f"the reference ({runner}) cannot run the model: {reason}"
    return f"{runner} cannot run the lowered model: {reason}"


def _run(result: Result, trial: Trial) -> Json:
    function = result.comparison.reference.function
    return {
        "inputs": {port.name: describe(x) for port, x in zip(inputs_of(function), trial.inputs)},
        "nodes_compared": len(trial.ratios),
        "outputs": {p.name: _difference(x) for p, x in zip(outputs_of(function), trial.outputs)},
    }


def _plain(value: Any) -> Any:
    """JSON has no NaN, infinity or complex numbers."""
    is_odd = isinstance(value, complex) or (isinstance(value, float) and not math.isfinite(value))
    return str(value) if is_odd else value


def _difference(difference: Difference) -> Json:
    worst = difference.worst
    names = ("index", "expected", "actual", "error", "allowed")
    return {
        "agrees": not difference.is_wrong,
        "summary": str(difference),
        "wrong_elements": difference.wrong,
        "worst": worst and dict(zip(names, map(_plain, worst))),
    }


def _mismatch(mismatch: Mismatch, alignment: Alignment) -> Json:
    op, is_node = mismatch.op, not isinstance(mismatch.op, FuncOp)
    place = file_position(source_position(op))
    return {
        "node": node_name(op) or None if is_node else None,
        "op_type": short_name(op) if is_node else None,
        "index": _index(op) if is_node else None,
        "line": place.line.data if place else None,
        "attributes": attributes_of(op) if is_node else {},
        "visit": mismatch.visit,
        "torch_ops": [x.name for x in lowered_slice(op, alignment).ops if not is_constant(x)],
        **_difference(mismatch.difference),
    }


def attributes_of(op: Operation) -> Json:
    """As Python values, but for types and tensors, which are text."""
    found: Json = {}
    for name, attribute in sorted(op.attributes.items()):
        if name not in (STORED_TYPES, "onnx_node_name"):
            value: Any = to_python(attribute)
            if isinstance(attribute, TensorAttr):
                value = str(spec_of(attribute.type))
            found[name] = _jsonable(value)
    return found


def _jsonable(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]  # pyright: ignore[reportUnknownVariableType]
    return _plain(value) if isinstance(value, int | float | str) else str(value)


def as_lines(result: Result) -> list[str]:
    lines: list[str] = []
    for number, trial in enumerate(result.trials, 1):
        run = _run(result, trial)
        inputs = ", ".join(f"{name}: {type_}" for name, type_ in run["inputs"].items())
        lines.append(f"run {number} ({inputs or 'no inputs'})")
        lines += [f"  {name}: {output['summary']}" for name, output in run["outputs"].items()]
    if (trial := result.telling) is None or result.verdict == "unchecked":
        return lines
    if result.verdict == "agree":
        runs, nodes = len(result.trials), max(len(each.ratios) for each in result.trials)
        return [
            *lines,
            f"OK: the outputs agree ({_count(runs, 'run')}, {_count(nodes, 'node')} compared)",
        ]
    return [*lines, "", *_explanation(result, trial)]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _explanation(result: Result, trial: Trial) -> list[str]:
    first, fault, alignment = trial.divergence, trial.fault, result.comparison.alignment
    lines: list[str] = []
    if first and (fault is None or first.op is not fault.op):
        lines += [f"first divergence: {title(first.op)}", *_details(first, alignment)]
        lines += ["  replayed alone on the reference's inputs, it agrees", ""]
    if fault is None:
        return [
            *lines,
            "OK: no node is at fault. The outputs differ by rounding that the model amplifies",
        ]
    if not trial.is_located:
        return [
            f"FAULT: {fault.difference}",
            "  op by op the two sides agree, so the fault is in reading or converting the whole",
        ]
    if first and first.op is fault.op:
        lines += [f"first divergence: {title(fault.op)}", *_details(fault, alignment)]
    else:
        lines += [f"first fault: {title(fault.op)}", *_details(fault, alignment)]
    hidden = "" if trial.outputs_differ else ", though on these inputs no output shows it"
    if isinstance(fault.op, FuncOp):
        return [*lines, "", "FAULT: every node agrees, but another value is returned"]
    return [
        *lines,
        "",
        f"FAULT in {title(fault.op)}: it differs on the reference's own inputs{hidden}",
    ]


def _details(mismatch: Mismatch, alignment: Alignment) -> list[str]:
    op, lines = mismatch.op, list[str]()
    if not isinstance(op, FuncOp):
        if attributes := attributes_of(op):
            lines.append("attributes: " + ", ".join(f"{k} = {v!r}" for k, v in attributes.items()))
        lines += [f"inside {title(holder)}" for holder in _holders(op)]
        lines += listing(op, alignment)
    index = getattr(mismatch.value, "index", 0)
    subject = "the lowering" if mismatch.value is None else "result"
    subject += f" {index}" if mismatch.value and len(op.results) > 1 else ""
    subject += f" (trip {mismatch.visit})" if mismatch.visit else ""
    separator = ": " if mismatch.difference.worst else " "
    is_bare = isinstance(op, FuncOp)
    lines.append(
        str(mismatch.difference) if is_bare else f"{subject}{separator}{mismatch.difference}"
    )
    return [f"  {line[:_LONGEST_LINE]}" for line in lines]


def _holders(op: Operation) -> list[Operation]:
    holder = op.parent_op()
    return [] if holder is None or isinstance(holder, FuncOp) else [holder, *_holders(holder)]
