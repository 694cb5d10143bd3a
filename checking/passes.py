"""Apply a pass, and see by running each function before and after that no value has changed."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Mapping

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.passes import ModulePass

from ..dialects.diagnostics import Diagnostic, Error, source_position
from ..dialects.onnx.torch_form import adopt_torch_form, has_torch_form
from ..dialects.verification import verify
from ..interpreter.values import describe
from ..lowering.passes import ConvertOnnxToTorch, Origins
from .alignment import Alignment, Trust
from .checker import Result, check
from .graphs import functions_of
from .lockstep import Comparison
from .matching import Matching
from .models import signature_fault
from .report import obstacle_of
from .sides import Limits, Side

_LIMITS = Limits(max_memory=2 << 30, max_trips=10_000)


def apply_checked(pass_: ModulePass, ctx: Context, module: ModuleOp) -> None:
    """Raises `Error` if the pass changed a value. What cannot be run gets a warning."""
    origins: Origins | None = {} if type(pass_).apply is ConvertOnnxToTorch.apply else None
    if origins is not None:
        adopt_torch_form(module)
    live = list(module.walk())
    before = module.clone()
    copies = dict(zip(live, before.walk()))
    for op, copy in copies.items():
        setattr(copy, "source_position", source_position(op))  # noqa: B010 (no field of an op)
    values: dict[SSAValue, SSAValue] = {
        x: y for op, copy in copies.items() for x, y in zip(op.results, copy.results)
    }
    if isinstance(pass_, ConvertOnnxToTorch) and origins is not None:
        pass_.convert(module, origins)
        origins = {values[source]: target for source, target in origins.items() if source in values}
    else:
        pass_.apply(ctx, module)
    if _is_unchanged(before, module):
        return
    try:
        verify(module)
        after = _runnable(module)
        adopt_torch_form(before)
    except Error:  # The driver reports IR that a pass left invalid.
        _warn(pass_, module, "the IR is not valid")
        return
    survivors = {copy: op for op, copy in copies.items()}
    faults = [
        fault
        for old, new in _function_pairs(pass_, before, after)
        if (fault := _check_function(pass_, old, new, origins, survivors))
    ]
    if faults:
        raise Error(*faults)


def _is_unchanged(before: ModuleOp, after: ModuleOp) -> bool:
    types = ([x.type for op in module.walk() for x in op.results] for module in (before, after))
    return before.is_structurally_equivalent(after) and next(types) == next(types)


def _runnable(module: ModuleOp) -> ModuleOp:
    if has_torch_form(module):
        adopt_torch_form(module := module.clone())
    return module


def _functions(module: ModuleOp) -> dict[tuple[str, int], FuncOp]:
    """By name. Nested modules may repeat one."""
    found: dict[tuple[str, int], FuncOp] = {}
    seen = Counter[str]()
    for function in functions_of(module):
        name = function.sym_name.data
        found[name, seen[name]] = function
        seen[name] += 1
    return found


def _function_pairs(
    pass_: ModulePass, before: ModuleOp, after: ModuleOp
) -> Iterator[tuple[FuncOp, FuncOp]]:
    old, new = _functions(before), _functions(after)
    if not old:
        _warn(pass_, before, "there is no function to run")
    renamed = [function for key, function in new.items() if key not in old]
    for key, function in old.items():
        if key in new or (renamed and len(old) == len(new)):
            yield function, new[key] if key in new else renamed.pop(0)
        elif function.sym_visibility is None or function.sym_visibility.data != "private":
            _warn(pass_, function, "the function is gone")


def _check_function(
    pass_: ModulePass,
    old: FuncOp,
    new: FuncOp,
    origins: Origins | None,
    survivors: Mapping[Operation, Operation],
) -> Diagnostic | None:
    if fault := signature_fault(old, new):
        _warn(pass_, old, f"it now {fault}")
        return None
    if origins is None:
        made: list[SSAValue] = [x for op in old.walk() for x in op.results]
        matching = Matching(old, new, survivors)
        alignment = Alignment.through(old, new, {x: x for x in made}, matching)
    else:
        alignment = Alignment(old, new, origins, Trust.EXACT)
    result = check(Comparison(Side(old), Side(new), alignment, limits=_LIMITS))
    if result.verdict == "fault":
        return _blame(pass_, result)
    weak = result.weak_outputs()
    if reason := obstacle_of(result):
        _warn(pass_, old, reason)
    elif old.args and weak and len(weak) == len(old.function_type.outputs):
        reasons = [f"output {name!r} {why}" for name, why in weak.items() if why != "is constant"]
        if len(reasons) == len(weak):
            _warn(pass_, old, reasons[0], "little")
    return None


def _blame(pass_: ModulePass, result: Result) -> Diagnostic:
    fault, function = result.trials[-1].fault, result.comparison.reference.function
    assert fault is not None
    subject = "it " if isinstance(fault.value, OpResult) and not fault.difference.worst else ""
    inputs = ", ".join(map(describe, result.trials[-1].inputs))
    change = f"{subject}{fault.difference}, in @{function.sym_name.data}({inputs})"
    return Diagnostic.at(fault.op, f"was changed in value by pass '{pass_.name}': {change}")


def _warn(pass_: ModulePass, op: Operation, reason: str, proved: str = "nothing") -> None:
    """Past the handler of warnings, since `--verify-diagnostics` is about the passes' own."""
    subject = f" on @{op.sym_name.data}" if isinstance(op, FuncOp) else ""
    message = f"--check-numerics proved {proved} about pass '{pass_.name}'{subject}: {reason}"
    print(Diagnostic(message, source_position(op), "warning"), file=sys.stderr)
