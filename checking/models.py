"""Check a model against our own lowering of it, or against lowered text."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ..dialects.captures import needed_values
from ..dialects.diagnostics import Error, handling_warnings
from ..dialects.functions import entry_function, inputs_of, is_linalg, is_on_buffers
from ..dialects.onnx.torch_form import adopt_torch_form
from ..dialects.specs import is_absent, spec_of, tensor_spec
from ..interpreter.values import prepare_inputs
from ..lowering.passes import Origins
from ..lowering.torch.passes import holds_onnx
from ..support.limits import SAMPLES
from ..targets.interpreter import Interpreter
from ..targets.pipelines import lower_to_linalg, lower_to_torch
from ..targets.protocol import Options, Stage, Target
from ..transforms.specialize import specialize
from .checker import check
from .comparing.alignment import Alignment, Trust
from .comparing.buffers import compared_natively
from .comparing.diagnosis import diagnose
from .comparing.lockstep import CannotRun, Comparison, Transformation
from .comparing.matching import Matching
from .comparing.sides import Engine, Limits, Side
from .comparing.target_engine import target_engine
from .comparing.tolerance import Tolerance
from .graphs import function_pairs, functions_of, is_constant, upstream, values_in
from .ports import order_ports_like, signature_fault
from .reports.wording import obstacle_of
from .results import Result


class Settings(NamedTuple):
    tolerance: Tolerance = Tolerance()
    limits: Limits = Limits()
    samples: int = SAMPLES
    reference: Engine | None = None
    backend: Callable[[FuncOp], Engine] | None = None
    """Given the lowered function."""
    is_hard: bool = True
    to_linalg: bool = False
    plain: bool = False

    def on(self, target: Target, options: Options, to: Stage | None = None) -> Settings:
        """With the model lowered for `target`, and run there."""
        stage = to or target.stages[0]
        engine = (
            None if isinstance(target, Interpreter) else partial(target_engine, target, options)
        )
        return self._replace(backend=engine, to_linalg=stage == "linalg", plain=target.plain)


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
    is_lowered = not any(map(holds_onnx, functions_of(module)))
    if lowered is None and is_lowered and not settings.to_linalg:
        if settings.backend is None:
            raise Error("this is lowered already: name its model, and this file with --lowered")
        lowered = module.clone()
    pairing = _Pairing(module, lowered, settings)
    comparison = pairing.comparison(*pairing.entries)
    ports = inputs_of(comparison.reference.function)
    prepare_inputs([port for port in ports if port.name in given], given)
    result = check(comparison, given, settings.samples, settings.is_hard)
    if lowered is None and result.fault and not (result.finding or result.trials[-1].is_compilers):
        _look_into_shape_arithmetic(module, result, settings)
    return _with_other_functions(result, pairing) if result.is_passing else result


class _Pairing:
    """The functions of a model, and those of our own lowering of it or of lowered text."""

    def __init__(self, module: ModuleOp, lowered: ModuleOp | None, settings: Settings) -> None:
        self.module, self.settings, self.origins = module, settings, Origins()
        self.ours: ModuleOp | None = None
        reference = entry_function(module)
        to_linalg = settings.to_linalg if lowered is None else is_linalg(lowered_function(lowered))
        # Stored text is most like our default text, whatever runs it.
        plain = settings.plain and lowered is None
        self.lower = partial(lower_to_linalg if to_linalg else lower_to_torch, plain=plain)
        if lowered is None:
            self.lowered = self.ours = self.lower(module, self.origins)
            self.entries = reference, entry_function(self.lowered)
            return
        adopt_torch_form(lowered)
        self.lowered, self.entries = lowered, (reference, lowered_function(lowered))
        order_ports_like(self.entries[1], reference)
        if fault := signature_fault(*self.entries):
            raise Error(f"the lowered text {fault}")
        _take_over_sizes(module, self.entries[1])
        if not holds_onnx(self.entries[1]) and not is_on_buffers(self.entries[1]):
            with suppress(Error):  # Another tool may lower what we cannot.
                self.ours = self.lower(module, self.origins)

    def others(self) -> Iterator[tuple[FuncOp, FuncOp | None]]:
        """A reproducer's lowered function is not a part of its model."""
        entry = self.entries[0]
        for function, counterpart in function_pairs(self.module, self.lowered):
            if function is not entry and holds_onnx(function) == holds_onnx(entry):
                yield function, counterpart

    def comparison(self, reference: FuncOp, candidate: FuncOp) -> Comparison:
        settings, engine = self.settings, self.settings.reference
        if engine and reference is not self.entries[0]:
            engine = engine._replace(run_whole=None)
        if is_on_buffers(candidate):
            side = Side(reference, engine)
            return compared_natively(side, candidate, settings.tolerance, settings.limits)
        backend = settings.backend and settings.backend(candidate)
        sides = Side(reference, engine), Side(candidate, backend)
        alignment, transformation = self._aligned(reference, candidate)
        return Comparison(*sides, alignment, settings.tolerance, settings.limits, transformation)

    def _aligned(
        self, reference: FuncOp, candidate: FuncOp
    ) -> tuple[Alignment, Transformation | None]:
        """Text has only locations, so its ops are matched with those of our own lowering."""
        if self.ours is self.lowered:
            return Alignment(reference, candidate, self.origins, Trust.EXACT), Transformation(
                self.lower
            )
        if self.ours is None:
            same: Origins = {x: x for x in values_in(reference) if not is_constant(x.owner)}
            return Alignment.through(
                reference, candidate, same, Matching(reference, candidate)
            ), None
        is_entry = reference is self.entries[0]
        own = None if is_entry else dict(function_pairs(self.module, self.ours)).get(reference)
        own = own or entry_function(self.ours)
        transformation = Transformation(
            self.lower, Alignment(reference, own, self.origins, Trust.EXACT).values
        )
        return Alignment.through(
            reference, candidate, self.origins, Matching(own, candidate)
        ), transformation


def _take_over_sizes(module: ModuleOp, candidate: FuncOp) -> None:
    """The text may have been lowered for fixed sizes."""
    specs = zip(inputs_of(entry_function(module)), map(tensor_spec, candidate.function_type.inputs))
    shapes = {
        port.name: spec.shape
        for port, spec in specs
        if spec.shape is not None and spec != spec_of(port.type)
    }
    specialize(module, shapes, {}, {})


def _with_other_functions(result: Result, pairing: _Pairing) -> Result:
    """`result` with theirs, or the first of theirs that has a fault."""
    settings, ran = pairing.settings, {op for trial in result.trials for op in trial.ran}
    for function, counterpart in pairing.others():
        reason = "the lowered text lacks it"
        if counterpart and (fault := signature_fault(function, counterpart)):
            reason = f"its lowered form {fault}"
        elif counterpart:
            comparison = pairing.comparison(function, counterpart)
            other = check(comparison, {}, settings.samples, settings.is_hard)
            if other.fault:
                other.is_of_another_function = True
                return other
            if (reason := obstacle_of(other)) is None:
                result.others.append(other)
                continue
        if ran.isdisjoint(function.walk()):  # One that is called may take only its caller's values.
            result.skipped[function] = reason
    return result


def lowered_function(module: ModuleOp) -> FuncOp:
    """The entry function. A reproducer holds the ONNX one first, and the lowered one after it."""
    entry = entry_function(module)
    others = functions_of(module)
    is_reproducer = holds_onnx(entry) and not any(op.name == "func.call" for op in module.walk())
    return next((op for op in others if not holds_onnx(op)), entry) if is_reproducer else entry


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
    found = (
        upstream(needed_values(trial.fault.op), is_hidden) if trial.fault.op.parent is body else ()
    )
    if not (hidden := [value for op in body.ops for value in op.results if value in found]):
        return
    with _returning(reference.function, hidden), handling_warnings(lambda _: None):
        try:
            pairing = _Pairing(module, None, settings._replace(reference=None, backend=None))
            comparison = pairing.comparison(*pairing.entries)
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
    function.update_function_type()
    try:
        yield
    finally:
        end.operands, function.function_type, function.res_attrs = operands, signature, names
