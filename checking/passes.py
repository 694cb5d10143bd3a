"""Apply a pass, and see by running each function before and after that no value has changed."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.passes import ModulePass

from ..dialects.diagnostics import Diagnostic, Error, source_position
from ..dialects.functions import Port, inputs_of, is_linalg, is_on_buffers
from ..dialects.onnx.torch_form import adopt_torch_form, has_torch_form
from ..dialects.verification import verify
from ..interpreter.values import describe
from ..lowering.passes import LoweringPass, Origins
from ..support.limits import SAMPLES
from .checker import check
from .comparing.alignment import Alignment, Trust
from .comparing.buffers import compared_natively
from .comparing.lockstep import Comparison, Transformation
from .comparing.matching import Matching
from .comparing.sides import Limits, Side
from .comparing.tolerance import Tolerance
from .graphs import function_pairs, functions_of, is_private, values_in
from .inputs.making import make_inputs
from .inputs.sizes import guesses
from .ports import order_ports_like, signature_fault
from .reports.wording import obstacle_of, operands_of
from .results import Result

LIMITS = Limits(max_memory=2 << 30, max_trips=10_000)
_MOST_GUESSES = 4


class PassCheck(NamedTuple):
    is_strict: bool = False
    """Whether a check that proves little or nothing is an error, and not a warning."""
    is_hard: bool = True
    samples: int = SAMPLES
    tolerance: Tolerance = Tolerance()
    limits: Limits = LIMITS
    given: Callable[[Sequence[Port]], Mapping[str, Any]] = lambda ports: {}
    source: ModuleOp | None = None
    """The module before the first pass. Its ops say which inputs are indices or sizes."""


def apply_checked(
    pass_: ModulePass,
    ctx: Context,
    module: ModuleOp,
    how: PassCheck = PassCheck(),  # noqa: B008 (a tuple)
) -> None:
    """Raises `Error` if the pass changed a value."""
    found = list(_findings(pass_, ctx, module, how))
    if how.is_strict:
        found = [each._replace(severity="error") for each in found]
    for warning in (each for each in found if each.severity == "warning"):
        # Past the handler of warnings, since `--verify-diagnostics` is about the passes' own.
        print(warning, file=sys.stderr)
    if errors := [each for each in found if each.severity == "error"]:
        raise Error(*errors)


def _findings(
    pass_: ModulePass, ctx: Context, module: ModuleOp, how: PassCheck
) -> Iterator[Diagnostic]:
    origins: Origins | None = {} if type(pass_).apply is LoweringPass.apply else None
    if origins is not None:
        adopt_torch_form(module)
    live = list(module.walk())
    before = module.clone()
    copies = dict(zip(live, before.walk()))
    for op, copy in copies.items():
        setattr(copy, "source_position", source_position(op))  # noqa: B010 (no field of an op)
    values = dict(zip(values_in(module), values_in(before)))
    if isinstance(pass_, LoweringPass) and origins is not None:
        pass_.convert(module, origins)
        origins = {values[source]: target for source, target in origins.items() if source in values}
    else:
        pass_.apply(ctx, module)
    if _is_unchanged(before, module):
        return
    try:
        verify(module)
        after, origins = _runnable(module, origins)
        adopt_torch_form(before)
    except Error:  # The driver reports IR that a pass left invalid.
        return
    survivors = {copy: op for op, copy in copies.items()}
    transformation = Transformation(partial(_applied, pass_, ctx))
    if not functions_of(before):
        yield _unproved(pass_, before, "there is no function to run")
    for old, new in function_pairs(before, after):
        if new is None:
            yield _unproved(pass_, old, "the function is gone")
        elif found := _check_function(pass_, old, new, origins, survivors, how, transformation):
            yield found


def _applied(pass_: ModulePass, ctx: Context, module: ModuleOp) -> ModuleOp:
    pass_.apply(ctx, module)
    return module


def _is_unchanged(before: ModuleOp, after: ModuleOp) -> bool:
    types = ([x.type for op in module.walk() for x in op.results] for module in (before, after))
    return before.is_structurally_equivalent(after) and next(types) == next(types)


def _runnable(module: ModuleOp, origins: Origins | None) -> tuple[ModuleOp, Origins | None]:
    """With the operators that a partial conversion left as onnx ops again."""
    if not has_torch_form(module):
        return module, origins
    copies: dict[Any, SSAValue] = {}
    adopted = adopt_torch_form(module := module.clone(copies))
    copies = {old: adopted.get(copy, copy) for old, copy in copies.items()}
    return module, origins and {source: copies.get(x, x) for source, x in origins.items()}


def _check_function(
    pass_: ModulePass,
    old: FuncOp,
    new: FuncOp,
    origins: Origins | None,
    survivors: Mapping[Operation, Operation],
    how: PassCheck,
    transformation: Transformation,
) -> Diagnostic | None:
    order_ports_like(old, new)
    if fault := signature_fault(old, new):
        return _unproved(pass_, old, f"it now {fault}")
    if is_on_buffers(new):
        if is_private(old):
            return None
        try:
            comparison = compared_natively(Side(old), new, how.tolerance, how.limits)
        except Error as error:
            return _unproved(pass_, old, error.diagnostics[0].message)
        return _judged(pass_, old, comparison, how)
    if origins is None:
        matching = Matching(old, new, survivors)
        alignment = Alignment.through(old, new, {x: x for x in values_in(old)}, matching)
    else:
        alignment = Alignment(old, new, origins, Trust.EXACT)
    comparison = Comparison(
        Side(old), Side(new), alignment, how.tolerance, how.limits, transformation
    )
    return _judged(pass_, old, comparison, how)


def _judged(
    pass_: ModulePass, old: FuncOp, comparison: Comparison, how: PassCheck
) -> Diagnostic | None:
    given = how.given(inputs_of(old))
    result = check(comparison, given, how.samples, how.is_hard)
    others = _inputs_of_source(old, given, how)
    while result.obstacle and result.obstacle.is_reference and (inputs := next(others, None)):
        result = check(comparison, inputs, how.samples, how.is_hard)
    if result.verdict == "fault":
        return _blame(pass_, result)
    weak = result.weak_outputs()
    if reason := obstacle_of(result):
        return _unproved(pass_, old, reason)
    if old.args and weak and len(weak) == len(old.function_type.outputs):
        reasons = [f"output {name!r} {why}" for name, why in weak.items() if why != "is constant"]
        if len(reasons) == len(weak):
            return _unproved(pass_, old, reasons[0], "little")
    return None


def _inputs_of_source(
    function: FuncOp, given: Mapping[str, Any], how: PassCheck
) -> Iterator[dict[str, Any]]:
    if how.source is None or not (is_linalg(function) or is_on_buffers(function)):
        return
    ports, seed = inputs_of(function), how.limits.seed
    for source in (x for x in functions_of(how.source) if x.sym_name == function.sym_name):
        for guess in islice(guesses(source, inputs_of(source), seed), _MOST_GUESSES):
            with suppress(Error):
                made = make_inputs(source, given, guess._replace(keeps_names=True), 0, seed)
                yield {port.name: x for port, x in zip(ports, made) if not port.stands_for}


def _blame(pass_: ModulePass, result: Result) -> Diagnostic:
    fault, function = result.fault, result.comparison.reference.function
    assert fault is not None
    subject = "it " if isinstance(fault.value, OpResult) and not fault.difference.worst else ""
    inputs = ", ".join(map(describe, result.trials[-1].inputs))
    change = f"{subject}{fault.difference}, in @{function.sym_name.data}({inputs})"
    if finding := result.finding:
        change += f", alone on {finding.probe.kind} ({'; '.join(operands_of(finding))})"
    return Diagnostic.at(fault.op, f"was changed in value by pass '{pass_.name}': {change}")


def _unproved(pass_: ModulePass, op: Operation, reason: str, proved: str = "nothing") -> Diagnostic:
    subject = f" on @{op.sym_name.data}" if isinstance(op, FuncOp) else ""
    message = f"--check-numerics proved {proved} about pass '{pass_.name}'{subject}: {reason}"
    return Diagnostic(message, source_position(op), "warning")
