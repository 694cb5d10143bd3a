"""Check a model against our own lowering of it, or against lowered text."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ..dialects.diagnostics import Error, handling_warnings
from ..dialects.functions import entry_function, inputs_of
from ..dialects.onnx.torch_form import adopt_torch_form
from ..dialects.specs import TensorSpec, compatible, is_absent, spec_of
from ..interpreter.values import prepare_inputs
from ..lowering.passes import Origins, holds_onnx
from ..support.limits import SAMPLES
from ..transforms.pipelines import lower_module
from ..transforms.specialize import specialize
from .alignment import Alignment, Trust
from .checker import Result, check
from .diagnosis import diagnose
from .graphs import functions_of, is_constant, needs, upstream
from .lockstep import CannotRun, Comparison
from .matching import Matching
from .sides import Engine, Limits, Side
from .tolerance import Tolerance


class Settings(NamedTuple):
    tolerance: Tolerance = Tolerance()
    limits: Limits = Limits()
    samples: int = SAMPLES
    reference: Engine | None = None
    backend: Callable[[FuncOp], Engine] | None = None
    """Given the lowered function."""


def check_model(
    module: ModuleOp,
    lowered: ModuleOp | None = None,
    given: Mapping[str, Any] = {},
    settings: Settings = Settings(),  # noqa: B008 (a tuple)
) -> Result:
    """Raises `Error` if `module` cannot be lowered, or `lowered` has another signature.

    `module` gets the input sizes that `lowered` fixes.
    """
    adopt_torch_form(module)
    if lowered is None and not any(map(holds_onnx, functions_of(module))):
        if settings.backend is None:
            raise Error("this is lowered already: name its model, and this file with --lowered")
        lowered = module.clone()
    if lowered is not None:
        comparison = _against_text(module, lowered, settings)
        ports = inputs_of(comparison.reference.function)
        prepare_inputs([port for port in ports if port.name in given], given)
        return check(comparison, given, settings.samples)
    result = check(_against_rules(module, settings), given, settings.samples)
    if result.verdict == "fault":
        _look_into_shape_arithmetic(module, result, settings)
    return result


def _comparison(
    reference: FuncOp, candidate: FuncOp, alignment: Alignment, settings: Settings
) -> Comparison:
    backend = settings.backend and settings.backend(candidate)
    sides = Side(reference, settings.reference), Side(candidate, backend)
    return Comparison(*sides, alignment, settings.tolerance, settings.limits)


def _against_rules(module: ModuleOp, settings: Settings) -> Comparison:
    origins: Origins = {}
    functions = entry_function(module), entry_function(lower_module(module, origins))
    return _comparison(*functions, Alignment(*functions, origins, Trust.EXACT), settings)


def _against_text(module: ModuleOp, lowered: ModuleOp, settings: Settings) -> Comparison:
    """The text has only locations, so its ops are matched with those of our own lowering."""
    adopt_torch_form(lowered)
    reference, candidate = entry_function(module), lowered_function(lowered)
    if fault := signature_fault(reference, candidate):
        raise Error(f"the lowered text {fault}")
    # The text may have been lowered for fixed sizes.
    specs = zip(inputs_of(reference), map(spec_of, candidate.function_type.inputs))
    shapes = {
        port.name: spec.shape
        for port, spec in specs
        if isinstance(spec, TensorSpec) and spec.shape is not None and spec != spec_of(port.type)
    }
    specialize(module, shapes, {}, {})
    origins: Origins = {}
    try:
        ours = entry_function(lower_module(module, origins))
    except Error:  # Another tool may lower what we cannot.
        origins = {x: x for op in reference.walk() for x in op.results if not is_constant(op)}
        ours = reference
    alignment = Alignment.through(reference, candidate, origins, Matching(ours, candidate))
    return _comparison(reference, candidate, alignment, settings)


def lowered_function(module: ModuleOp) -> FuncOp:
    """The entry function. A reproducer holds the ONNX one first, and the lowered one after it."""
    entry = entry_function(module)
    others = functions_of(module)
    is_reproducer = holds_onnx(entry) and not any(op.name == "func.call" for op in module.walk())
    return next((op for op in others if not holds_onnx(op)), entry) if is_reproducer else entry


def signature_fault(reference: FuncOp, candidate: FuncOp) -> str | None:
    """Why the two cannot be given the same inputs, or have their outputs paired."""
    ours, theirs = reference.function_type, candidate.function_type
    for verb, kind, wanted, found in (
        ("takes", "inputs", len(ours.inputs), len(theirs.inputs)),
        ("gives", "outputs", len(ours.outputs), len(theirs.outputs)),
    ):
        if wanted != found:
            return f"{verb} {found} {kind} instead of {wanted}"
    for port, type_ in zip(inputs_of(reference), theirs.inputs):
        wanted, found = spec_of(port.type), spec_of(type_)
        if wanted and found and not compatible(wanted, found):
            return f"takes {found} as input {port.name!r} instead of {wanted}"
    return None


def _look_into_shape_arithmetic(module: ModuleOp, result: Result, settings: Settings) -> None:
    """Sizes are no tensors once lowered, so a fault in them shows at the node that uses them.

    Lowering again, with them as the outputs, gives each a value to compare.
    """
    trial, (reference, _, alignment, *_) = result.trials[-1], result.comparison
    assert trial.fault is not None

    def is_hidden(value: SSAValue) -> bool:
        is_paired = value in alignment.values or value in alignment.folded
        return not (is_paired or is_constant(value.owner) or is_absent(value.type))

    body = reference.function.body.block
    found = upstream(needs(trial.fault.op), is_hidden) if trial.fault.op.parent is body else ()
    if not (hidden := [value for op in body.ops for value in op.results if value in found]):
        return
    with _returning(reference.function, hidden), handling_warnings(lambda _: None):
        try:
            comparison = _against_rules(module, settings._replace(reference=None, backend=None))
            fault = diagnose(comparison, trial.inputs).fault
        except (Error, CannotRun):
            return
    if fault and fault.value in hidden:
        if trial.divergence and trial.divergence.op is trial.fault.op:
            trial.divergence = fault
        trial.fault, result.comparison = fault, comparison


@contextmanager
def _returning(function: FuncOp, values: Sequence[SSAValue]) -> Generator[None]:
    end, signature, names = function.body.block.last_op, function.function_type, function.res_attrs
    assert end is not None
    operands = list(end.operands)
    end.operands, function.res_attrs = list(values), None
    function.function_type = FunctionType.from_lists(signature.inputs.data, end.operand_types)
    try:
        yield
    finally:
        end.operands, function.function_type, function.res_attrs = operands, signature, names
