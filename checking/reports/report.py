"""A result as text for people, on one screen."""

from __future__ import annotations

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects.functions import inputs_of, outputs_of
from ...interpreter.values import describe
from ..comparing.diagnosis import Trial
from ..comparing.lockstep import Mismatch
from ..nodes.alone import Finding
from ..results import Amplification, Result
from .listing import listing
from .wording import attributes_of, counted, first_few, gaps_in, operands_of, title

_LONGEST_LINE = 400
_MOST_RUNS, _MOST_OUTPUTS = 3, 3


def as_lines(result: Result) -> list[str]:
    lines = _runs(result)
    if (trial := result.telling) is None or result.verdict == "unchecked":
        return lines
    if result.finding:
        return [*lines, "", *_found_alone(result, result.finding)]
    if trial.fault:
        return [*lines, "", *_found_in_a_run(result, trial, trial.fault)]
    lines += _covered(result)
    if amplified := result.amplification():
        lines += ["", *_rounding(amplified)]
    else:
        runs, nodes = len(result.trials), len(result.coverage().compared)
        compared = f"{counted(runs, 'run')}, {counted(nodes, 'node')} compared"
        lines.append(f"OK: the outputs agree ({compared})")
    return [*lines[:-1], lines[-1] + _nan_caveat(result)]


def _nan_caveat(result: Result) -> str:
    shares = result.nan_outputs().items()
    parts = [f"{'all' if x == 1 else f'{100 * x:.3g}%'} of {name!r}" for name, x in shares]
    return f", but {first_few(parts)} is NaN on both sides"[:_LONGEST_LINE] if parts else ""


def _runs(result: Result) -> list[str]:
    """Of many runs the first ones and the one that shows most, and of many outputs the worst."""
    function, telling, lines = result.comparison.reference.function, result.telling, list[str]()
    if result.is_of_another_function:
        lines.append(f"function @{function.sym_name.data}")
    numbered = list(enumerate(result.trials, 1))
    others = [trial for trial in result.trials if trial is not telling][: _MOST_RUNS - 1]
    for number, trial in numbered:
        if trial is not telling and not any(trial is other for other in others):
            continue
        inputs = [f"{p.name}: {describe(x)}" for p, x in zip(inputs_of(function), trial.inputs)]
        lines.append(f"run {number} ({first_few(inputs) or 'no inputs'})"[:_LONGEST_LINE])
        outputs = list(zip(outputs_of(function), trial.outputs))
        if len(outputs) > _MOST_OUTPUTS:
            outputs.sort(key=lambda each: -each[1].ratio)
        lines += [f"  {port.name}: {x}"[:_LONGEST_LINE] for port, x in outputs[:_MOST_OUTPUTS]]
        if rest := [difference for _, difference in outputs[_MOST_OUTPUTS:]]:
            wrong = sum(difference.is_wrong for difference in rest)
            lines.append(f"  and {counted(len(rest), 'more output')}, of which {wrong} differ")
    return lines


def _covered(result: Result) -> list[str]:
    coverage = result.coverage()
    functions = len(coverage.functions)
    parts = [f"{len(coverage.ran)} of {counted(len(coverage.nodes), 'node')}"]
    parts[0] += f" ({len(coverage.hardened)} alone on hard values)"
    if coverage.branches:
        parts.append(f"{len(coverage.taken)} of {counted(len(coverage.branches), 'branch')}")
    parts.append(f"{functions - len(coverage.skipped)} of {counted(functions, 'function')}")
    if result.odd_trials:
        parts.append(f"{counted(len(result.odd_trials), 'set')} of odd sizes")
    gaps = gaps_in(coverage)
    missed = [f"not covered: {first_few(gaps, '; ')}"[:_LONGEST_LINE]] if gaps else []
    return [f"covered: {', '.join(parts)}", *missed]


def _rounding(amplified: Amplification) -> list[str]:
    lines: list[str] = []
    if amplified.node:
        growth = f"from {amplified.before:.1g} to {amplified.after:.1g} of the largest value"
        lines.append(f"the error grows most at {title(amplified.node)}, {growth}")
    size = f"by {amplified.error:.1g} of their largest value"
    if amplified.is_harmless:
        return [*lines, f"OK: no node is at fault. The outputs differ harmlessly, {size}"]
    return [
        *lines,
        f"ILL-CONDITIONED: no node is at fault, but rounding moves the outputs {size}",
    ]


def _found_alone(result: Result, finding: Finding) -> list[str]:
    node = title(finding.mismatch.op)
    *details, difference = _details(result, finding.mismatch)
    operands = f"  operands: {first_few(operands_of(finding), '; ')}"[:_LONGEST_LINE]
    return [
        f"checked alone: {node}",
        *details,
        operands,
        difference,
        "",
        f"FAULT in {node}: on {finding.probe.kind} it differs by more than rounding",
    ]


def _found_in_a_run(result: Result, trial: Trial, fault: Mismatch) -> list[str]:
    first, lines = trial.divergence, list[str]()
    engine = result.comparison.candidate.engine
    if not trial.is_located:
        cause = "the fault is in reading or converting the whole"
        if engine and engine.is_artifact:
            cause = f"{engine.name} was probably not compiled from this model"
        elif engine and trial.is_compilers:
            cause = f"the fault is in how {engine.name} compiles the whole"
        return [f"FAULT: {fault.difference}", f"  op by op the two sides agree, so {cause}"]
    if first and first.op is not fault.op:
        lines.append(f"first divergence: {title(first.op)}, which agrees when it runs alone")
    heading = "first divergence" if first and first.op is fault.op else "first fault"
    lines += [f"{heading}: {title(fault.op)}", *_details(result, fault), ""]
    if isinstance(fault.op, FuncOp):
        return [*lines, "FAULT: every node agrees, but another value is returned"]
    if trial.is_compilers and engine:
        reason = f"{engine.name} computes it wrongly, though the interpreter does not"
    else:
        reason = "it differs on the reference's own inputs"
        reason += "" if trial.outputs_differ else ", though on these inputs no output shows it"
    return [*lines, f"FAULT in {title(fault.op)}: {reason}"]


def _details(result: Result, mismatch: Mismatch) -> list[str]:
    op, lines = mismatch.op, list[str]()
    if isinstance(op, FuncOp):
        return [f"  {mismatch.difference}"[:_LONGEST_LINE]]
    if attributes := attributes_of(op):
        lines.append("attributes: " + ", ".join(f"{k} = {v!r}" for k, v in attributes.items()))
    lines += [f"inside {title(parent)}" for parent in _parents(op)]
    is_folded = any(value in result.comparison.alignment.folded for value in op.results)
    lines += ["became a constant"] if is_folded else listing(result.ops_of(mismatch))
    index = getattr(mismatch.value, "index", 0)
    subject = "the lowering" if mismatch.value is None else "result"
    subject += f" {index}" if mismatch.value and len(op.results) > 1 else ""
    subject += f" (trip {mismatch.visit})" if mismatch.visit else ""
    lines.append(f"{subject}{': ' if mismatch.difference.worst else ' '}{mismatch.difference}")
    return [f"  {line[:_LONGEST_LINE]}" for line in lines]


def _parents(op: Operation) -> list[Operation]:
    parent = op.parent_op()
    return [] if parent is None or isinstance(parent, FuncOp) else [parent, *_parents(parent)]
