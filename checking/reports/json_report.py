"""A result as data for scripts."""

from __future__ import annotations

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects.diagnostics import file_position, node_name, source_position
from ...dialects.functions import inputs_of, outputs_of
from ...interpreter.values import describe
from ..comparing.diagnosis import Trial
from ..comparing.lockstep import Mismatch
from ..comparing.tolerance import Difference
from ..graphs import is_constant, short_name
from ..results import Result
from .wording import (
    Json,
    attributes_of,
    branch_title,
    index_of,
    obstacle_of,
    operands_of,
    plain,
    title,
    warnings_of,
)


def as_json(result: Result) -> Json:
    trial, fault = result.telling, result.fault
    divergence = (trial and trial.divergence) or fault
    return {
        "ok": result.is_passing,
        "verdict": result.verdict,
        "reason": obstacle_of(result),
        "function": result.comparison.reference.function.sym_name.data,
        "runs": [run_of(result, trial) for trial in result.trials],
        "first_divergence": divergence and _mismatch(result, divergence),
        "fault": fault and _mismatch(result, fault),
        "rounding": _rounding(result),
        "coverage": _coverage(result),
        "nan_outputs": result.nan_outputs(),
        "warnings": warnings_of(result),
    }


def run_of(result: Result, trial: Trial) -> Json:
    function = result.comparison.reference.function
    return {
        "inputs": {port.name: describe(x) for port, x in zip(inputs_of(function), trial.inputs)},
        "nodes_compared": len(trial.ratios),
        "outputs": {p.name: _difference(x) for p, x in zip(outputs_of(function), trial.outputs)},
    }


def _difference(difference: Difference) -> Json:
    worst = difference.worst
    names = ("index", "expected", "actual", "error", "allowed")
    return {
        "agrees": not difference.is_wrong,
        "summary": str(difference),
        "wrong_elements": difference.wrong,
        "worst": worst and dict(zip(names, map(plain, worst))),
    }


def _node(op: Operation | None) -> Json:
    place = file_position(source_position(op)) if op else None
    line = place.line.data if place else None
    if op is None or isinstance(op, FuncOp):
        return {"node": None, "op_type": None, "index": None, "line": line}
    name = node_name(op) or None
    return {"node": name, "op_type": short_name(op), "index": index_of(op), "line": line}


def _mismatch(result: Result, mismatch: Mismatch) -> Json:
    op, finding = mismatch.op, result.finding
    is_alone = finding is not None and finding.mismatch is mismatch
    alone = finding and {"values": finding.probe.kind, "operands": operands_of(finding)}
    return {
        **_node(op),
        "attributes": {} if isinstance(op, FuncOp) else attributes_of(op),
        "visit": mismatch.visit,
        "torch_ops": [x.name for x in result.ops_of(mismatch).ops if not is_constant(x)],
        "alone": alone if is_alone else None,
        **_difference(mismatch.difference),
    }


def _rounding(result: Result) -> Json | None:
    if (amplified := result.amplification()) is None:
        return None
    growth = {"before": plain(amplified.before), "after": plain(amplified.after)}
    return {
        "ill_conditioned": not amplified.is_harmless,
        "error": plain(amplified.error),
        "grows_at": _node(amplified.node) | growth if amplified.node else None,
    }


def _coverage(result: Result) -> Json:
    coverage = result.coverage()
    return {
        "nodes": {
            "total": len(coverage.nodes),
            "run": len(coverage.ran),
            "compared": len(coverage.compared),
            "on_hard_values": len(coverage.hardened),
            "missed": [title(op) for op in coverage.nodes if op not in coverage.ran],
        },
        "branches": {
            "total": len(coverage.branches),
            "run": len(coverage.taken),
            "missed": [branch_title(*x) for x in coverage.branches if x not in coverage.taken],
        },
        "functions": {
            "total": len(coverage.functions),
            "run": len(coverage.functions) - len(coverage.skipped),
            "missed": {function.sym_name.data: why for function, why in coverage.skipped.items()},
        },
        "odd_sizes": [run_of(result, trial)["inputs"] for trial in result.odd_trials],
    }
