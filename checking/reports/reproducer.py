"""The faulty node as a small lit test that stands alone and fails.

Each form is checked as its RUN line would check it, and is cut down for as long as it still fails.
"""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ...dialects.constants import Elements
from ...dialects.diagnostics import Error, handling_warnings
from ...dialects.specs import TensorSpec, spec_of, torch_type
from ...dialects.torch.literals import TensorLiteral
from ...dialects.xdsl_internals import set_type
from ...interpreter.values import arrays_in, is_array, is_list
from ...text import parse_module, to_text
from ..comparing.lockstep import Mismatch
from ..comparing.sides import Run, Side
from ..graphs import is_constant
from ..inputs.probes import boundaries_of
from ..models import Settings, check_model
from ..nodes.slices import Slice, lowered_slice, node_slice
from ..nodes.standalone import literal, spec_for, standalone
from ..results import Result
from .shrinking import Values, shrunk
from .wording import title

_LARGEST_CONSTANT = 64
"""Elements. A larger constant becomes an input, if the fault stays."""
_LARGEST_LITERAL = 1024
"""Elements of all inputs on the RUN line."""
_ATTEMPTS, _COMPILED_ATTEMPTS = 150, 10


class _Case(NamedTuple):
    """What is to be written out."""

    node: Operation
    source: Slice
    lowered: Slice | None
    """If the fault is in text, and not in our rules."""
    targets: Mapping[SSAValue, SSAValue]
    values: Values


class _Form(NamedTuple):
    values: Values
    constants: Sequence[SSAValue]
    """The rest are inputs."""
    is_dynamic: bool = False
    has_inputs: bool = True
    """Whether the RUN line gives their values. If not, they are made up."""


def reproducer(result: Result, is_text: bool, settings: Settings, flags: Sequence[str]) -> str:
    """`is_text` says that the fault is in lowered text, which then goes into the test.

    `flags` are those that select `settings`. Raises `Error` if no part fails by itself.
    """
    with handling_warnings(lambda _: None):
        for case in _cases(result, is_text):
            if (text := _Reducer(result, case, settings).test(flags)) is not None:
                return text
    raise Error("no reproducer was written: no part of the model fails by itself")


def _cases(result: Result, is_text: bool) -> Iterator[_Case]:
    """The node, and then what it is inside of."""
    assert result.fault is not None
    node, visit = result.fault.op, result.fault.visit
    if finding := result.finding:
        segment = finding.segment
        lowered = segment.candidate if is_text else None
        needed = segment.given if is_text else segment.reference.given
        values = {value: finding.probe.values[value] for value in needed}
        yield _Case(node, segment.reference, lowered, segment.targets, values)
        return
    while node is not None:
        if case := _case_at(result, node, visit, is_text):
            yield case
        node, visit = None if isinstance(node, FuncOp) else node.parent_op(), 0


def _case_at(result: Result, node: Operation, visit: int, is_text: bool) -> _Case | None:
    alignment, lowered = result.comparison.alignment, None
    if isinstance(node, FuncOp):
        source = _whole(node)
        lowered = _whole(result.comparison.candidate.function) if is_text else None
    else:
        source = node_slice(node, alignment)
        if is_text:
            source = source._replace(results=[x for x in source.results if x in alignment.values])
            lowered = lowered_slice(node, alignment)
    sources = {target: value for value, target in reversed(alignment.values.items())}
    sources |= {alignment.values[x]: x for x in source.given if x in alignment.values}
    more = [sources.get(target) for target in lowered.given] if lowered else []
    if None in more or not source.results:
        return None
    given = list(dict.fromkeys([*source.given, *filter(None, more)]))
    found = _values_at(result, node, visit, given)
    if len(found) < len(given):
        return None
    return _Case(node, source, lowered, alignment.values, {x: found[x] for x in given})


class _Reducer:
    def __init__(self, result: Result, case: _Case, settings: Settings) -> None:
        self.case, self.settings = case, settings
        self.folded = result.comparison.alignment.folded
        self.is_crash = _is_crash(result.fault)
        self.attempts = _COMPILED_ATTEMPTS if result.comparison.candidate.is_compiled else _ATTEMPTS

    def test(self, flags: Sequence[str]) -> str | None:
        for form in self._forms():
            if (fault := self._fault(form)) is None:
                continue
            if not (self.case.lowered and (self.is_crash or not fault.difference.worst)):
                form = self._shrunk(form, fault)
            if not form.has_inputs or _fits_run_line(self._inputs(form).values()):
                return self._header(form, flags) + to_text(self._module(form))
        return None

    def _forms(self) -> Iterator[_Form]:
        """The best first."""
        values = self.case.values
        fixed = [x for x in values if is_constant(x.owner) or x in self.folded]
        small = [x for x in fixed if np.size(values[x]) <= _LARGEST_CONSTANT]
        for has_inputs in (True, False):
            for constants in (small, fixed) if small != fixed else (fixed,):
                for is_dynamic in (False,) if self.case.lowered else (False, True):
                    yield _Form(values, constants, is_dynamic, has_inputs)
        yield _Form(values, [x for x in values if is_array(values[x])])

    def _shrunk(self, form: _Form, fault: Mismatch) -> _Form:
        def fault_with(values: Values) -> Mismatch | None:
            found = self._fault(form._replace(values=values))
            is_another = self.case.lowered and found and not found.difference.worst
            return None if is_another else found

        # Text may have a size written into it, as the divisor of a mean.
        written = boundaries_of(self.case.lowered.ops) if self.case.lowered else ()
        kept = {round(x if abs(x) >= 1 else 1 / x) for x in written if abs(x) > 1e-9}
        kept = {size for size in kept if not self._is_dynamic_in_text(size)}
        values = shrunk(form.values, form.constants, kept, fault, fault_with, self.attempts)
        return form._replace(values=values)

    def _is_dynamic_in_text(self, size: int) -> bool:
        specs = (spec_of(x.type) for x in (self.case.lowered.given if self.case.lowered else ()))
        return not any(
            isinstance(spec, TensorSpec) and size in (spec.shape or ()) for spec in specs
        )

    def _inputs(self, form: _Form) -> dict[str, Any]:
        values = (content for x, content in form.values.items() if x not in form.constants)
        return {f"arg{index}": value for index, value in enumerate(values)}

    def _fault(self, form: _Form) -> Mismatch | None:
        try:
            text = to_text(self._module(form))
            lowered = parse_module(text) if self.case.lowered else None
            given = self._inputs(form) if form.has_inputs else {}
            fault = check_model(parse_module(text), lowered, given, self.settings).fault
        except Error:
            return None
        # Sizes that the ops were not made for may stop them, which is another fault.
        return fault if _is_crash(fault) <= self.is_crash else None

    def _module(self, form: _Form) -> ModuleOp:
        inputs = [value for value in form.values if value not in form.constants]
        model = standalone(self.case.source, form.values, inputs, form.constants, form.is_dynamic)
        if self.case.lowered is None:
            return ModuleOp([model])
        lowered = self._lowered_function(self.case.lowered, form, inputs)
        if any(np.shape(x) != np.shape(self.case.values[key]) for key, x in _arrays(form.values)):
            _hide_sizes(lowered)
        return ModuleOp([model, lowered])

    def _lowered_function(self, cut: Slice, form: _Form, inputs: Sequence[SSAValue]) -> FuncOp:
        literals = {op.elements: op.result for op in cut.ops if isinstance(op, TensorLiteral)}
        targets = [self.case.targets.get(value) for value in inputs]
        for index, value in enumerate(inputs):  # A weight that became an input is one here too.
            if targets[index] is None and is_array(array := self.case.values[value]):
                targets[index] = literals.get(Elements.from_array(array))
        arguments = [
            (target, target.type if target else torch_type(spec_for(x, form.values[x], False)))
            for x, target in zip(inputs, targets)
        ]
        constants = {
            target: literal(form.values[value], target)
            for value in form.constants
            if (target := self.case.targets.get(value)) in cut.given and target
        }
        kept = [op for op in cut.ops if not (op.results and op.results[0] in targets)]
        return cut._replace(ops=kept).as_function("lowered", arguments, constants)

    def _header(self, form: _Form, flags: Sequence[str]) -> str:
        words = [*(["--lowered", "%s"] if self.case.lowered else []), *map(shlex.quote, flags)]
        for name, value in self._inputs(form).items() if form.has_inputs else ():
            text = json.dumps(_listed(value), separators=(",", ":"))
            words += ["--input", shlex.quote(f"{name}={text}")]
        # Only letters and the like: lit would act on a keyword in a node's name.
        name = "".join(
            c if c.isalnum() or c in " '()#/._-@" else "_" for c in title(self.case.node)
        )
        return f"// RUN: {' '.join(['xdsl-onnx-check', '%s', *words])}\n// From {name[:200]}\n\n"


def _is_crash(fault: Mismatch | None) -> bool:
    return fault is not None and fault.value is None and not isinstance(fault.op, FuncOp)


def _arrays(values: Values) -> Iterator[tuple[SSAValue, Any]]:
    return ((key, value) for key, value in values.items() if is_array(value))


def _hide_sizes(function: FuncOp) -> None:
    """Those in the types were the model's."""
    made = [x for op in function.body.walk() if not is_constant(op) for x in op.results]
    for value in (*function.args, *made):
        spec = spec_of(value.type)
        if value.type.name.startswith("torch.") and isinstance(spec, TensorSpec) and spec.shape:
            set_type(value, torch_type(TensorSpec(spec.dtype, (None,) * len(spec.shape))))
    function.update_function_type()


def _whole(function: FuncOp) -> Slice:
    *body, end = function.body.block.ops
    return Slice(body, list(function.args), list(end.operands))


def _values_at(result: Result, node: Operation, visit: int, wanted: Sequence[SSAValue]) -> Values:
    """What the reference holds when it runs `node` after `visit` earlier times."""
    by_key, found = {id(value): value for value in wanted}, dict[SSAValue, Any]()

    def note(keys: Sequence[int], values: Sequence[Any]) -> None:
        found.update((by_key[key], value) for key, value in zip(keys, values) if key in by_key)

    comparison = result.comparison
    side = Side(comparison.reference.function, comparison.reference.engine)
    for step in Run(side, comparison.limits, note).steps(result.trials[-1].inputs):
        if step.op is node and (visit := visit - 1) < 0:
            break
        note([id(value) for value in step.op.results], step.results)
    return found


def _fits_run_line(values: Any) -> bool:
    arrays = list(arrays_in(values))
    is_plain = all(x.size and x.dtype.kind not in "Oc" for x in arrays)
    return is_plain and sum(x.size for x in arrays) <= _LARGEST_LITERAL


def _listed(value: Any) -> Any:
    if is_list(value):
        return [_listed(item) for item in value]
    if is_array(value) and value.dtype == np.float32:  # The fewest digits that say the same.
        return value.astype(str).astype(float).tolist()
    return value.tolist() if is_array(value) else value
