"""The faulty node as a small lit test that stands alone and fails.

Each form is checked as its RUN line would check it, and the first that still fails is taken.
"""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ..dialects import dtypes
from ..dialects.attributes import integer
from ..dialects.constants import Elements, TensorAttr
from ..dialects.diagnostics import Error, handling_warnings
from ..dialects.onnx import ops
from ..dialects.onnx.base import OPSET, STORED_TYPES, opset_at
from ..dialects.specs import TensorSpec, onnx_type, spec_of, torch_type, without_shape
from ..dialects.torch.literals import TensorLiteral
from ..interpreter.values import arrays_in, is_array, is_list
from ..text import parse_module, to_text
from ..transforms.infer_shapes import set_type
from .checker import Result
from .graphs import is_constant
from .models import Settings, check_model
from .report import title
from .sides import Run, Side
from .slices import Slice, lowered_slice, node_slice

_LARGEST_CONSTANT = 64
"""Elements. A larger constant becomes an input, if the fault stays."""
_LARGEST_LITERAL = 1024
"""Elements of all inputs on the RUN line."""
_SMALL_SIZES = (1, 2, 3, 4, 5, 6, 8, 16)
Values = Mapping[SSAValue, Any]


class _Form(NamedTuple):
    values: Values
    constants: Sequence[SSAValue]
    """The rest are inputs."""
    is_dynamic: bool = False
    has_inputs: bool = False
    """Whether the RUN line gives their values. If not, they are made up."""


def reproducer(result: Result, is_text: bool, settings: Settings, flags: Sequence[str]) -> str:
    """`is_text` says that the fault is in lowered text, which then goes into the test.

    `flags` are those that select `settings`. Raises `Error` if no part fails by itself.
    """
    trial = result.trials[-1]
    assert trial.fault is not None
    node, visit = trial.fault.op, trial.fault.visit
    with handling_warnings(lambda _: None):
        while node is not None:
            if (text := _Reducer(result, node, visit, is_text, settings).test(flags)) is not None:
                return text
            node, visit = None if isinstance(node, FuncOp) else node.parent_op(), 0
    raise Error("no reproducer was written: no part of the model fails by itself")


class _Reducer:
    def __init__(
        self, result: Result, node: Operation, visit: int, is_text: bool, settings: Settings
    ) -> None:
        self.node, self.settings = node, settings
        self.alignment = alignment = result.comparison.alignment
        self.is_crash = _is_crash(result)
        self.lowered: Slice | None = None
        if isinstance(node, FuncOp):
            self.source = _whole(node)
            self.lowered = _whole(result.comparison.candidate.function) if is_text else None
        else:
            self.source = node_slice(node, alignment)
            if is_text:
                paired = [value for value in self.source.results if value in alignment.values]
                self.source = self.source._replace(results=paired)
                self.lowered = lowered_slice(node, alignment)
        sources = {target: source for source, target in reversed(alignment.values.items())}
        sources |= {alignment.values[x]: x for x in self.source.given if x in alignment.values}
        more = [sources.get(target) for target in self.lowered.given] if self.lowered else []
        self.is_possible = None not in more and bool(self.source.results)
        self.given = list(dict.fromkeys([*self.source.given, *filter(None, more)]))
        self.values = _values_at(result, node, visit, self.given)

    def test(self, flags: Sequence[str]) -> str | None:
        if not self.is_possible or any(value not in self.values for value in self.given):
            return None
        for form in self._forms():
            if (text := self._failing_text(form)) is not None:
                return self._header(form, flags) + text
        return None

    def _forms(self) -> Iterator[_Form]:
        """The shortest first."""
        fixed = [x for x in self.given if is_constant(x.owner) or x in self.alignment.folded]
        tensors = [x for x in self.given if is_array(self.values[x])]
        small = [x for x in fixed if np.size(self.values[x]) <= _LARGEST_CONSTANT]
        for constants in (small, fixed) if small != fixed else (fixed,):
            for has_inputs in (False, True):
                for is_dynamic in (False,) if self.lowered else (False, True):
                    form = _Form(self.values, constants, is_dynamic, has_inputs)
                    if not (self.lowered and self.is_crash) and self._fails(form):
                        form = self._shrunk(form)
                    if not has_inputs or _fits_run_line(self._inputs(form).values()):
                        yield form
        yield _Form(self.values, tensors)

    def _shrunk(self, form: _Form) -> _Form:
        """Crop the operands, all axes of one size together, for as long as the fault stays."""
        arrays = [x for x in form.values.values() if is_array(x) and x.size > _LARGEST_CONSTANT]
        for size in sorted({size for array in arrays for size in array.shape}, reverse=True):
            for smaller in (n for n in _SMALL_SIZES[size > 3 :] if n < size):
                values = {key: _cropped(x, size, smaller) for key, x in form.values.items()}
                if self._fails(attempt := form._replace(values=values)):
                    form = attempt
                    break
        return form

    def _inputs(self, form: _Form) -> dict[str, Any]:
        values = (form.values[x] for x in self.given if x not in form.constants)
        return {f"arg{index}": value for index, value in enumerate(values)}

    def _fails(self, form: _Form) -> bool:
        return self._failing_text(form) is not None

    def _failing_text(self, form: _Form) -> str | None:
        try:
            text = to_text(self._module(form))
            lowered = parse_module(text) if self.lowered else None
            given = self._inputs(form) if form.has_inputs else {}
            result = check_model(parse_module(text), lowered, given, self.settings)
        except Error:
            return None
        # Sizes that the ops were not made for may stop them, which is another fault.
        return text if result.verdict == "fault" and _is_crash(result) <= self.is_crash else None

    def _module(self, form: _Form) -> ModuleOp:
        inputs = [value for value in self.given if value not in form.constants]
        specs = [_spec(value, form.values[value], form.is_dynamic) for value in inputs]
        constants = {x: _constant(form.values[x]) for x in form.constants if x in self.source.given}
        arguments = [(x, onnx_type(spec) if spec else x.type) for x, spec in zip(inputs, specs)]
        functions = [self.source.as_function("model", arguments, constants)]
        _forget_shapes(functions[0])
        functions[0].attributes[OPSET] = integer(opset_at(self.node), signed=True)
        if self.lowered:
            functions.append(self._lowered_function(self.lowered, form, inputs, specs))
        return ModuleOp(list(functions))

    def _lowered_function(
        self, cut: Slice, form: _Form, inputs: Sequence[SSAValue], specs: Sequence[Any]
    ) -> FuncOp:
        literals = {op.elements: op.result for op in cut.ops if isinstance(op, TensorLiteral)}
        targets = [self.alignment.values.get(value) for value in inputs]
        for index, value in enumerate(inputs):  # A weight that became an input is one here too.
            if targets[index] is None and is_array(array := form.values[value]):
                targets[index] = literals.get(Elements.from_array(array))
        arguments = [
            (target, target.type if target else torch_type(spec))
            for target, spec in zip(targets, specs)
        ]
        constants = {
            target: _literal(form.values[value], target)
            for value in form.constants
            if (target := self.alignment.values.get(value)) in cut.given and target
        }
        kept = [op for op in cut.ops if not (op.results and op.results[0] in targets)]
        return cut._replace(ops=kept).as_function("lowered", arguments, constants)

    def _header(self, form: _Form, flags: Sequence[str]) -> str:
        words = [*(["--lowered", "%s"] if self.lowered else []), *map(shlex.quote, flags)]
        for name, value in self._inputs(form).items() if form.has_inputs else ():
            words += [
                "--input",
                shlex.quote(f"{name}={json.dumps(_listed(value), separators=(',', ':'))}"),
            ]
        # Only letters and the like: lit would act on a keyword in a node's name.
        name = "".join(c if c.isalnum() or c in " '()#/._-@" else "_" for c in title(self.node))
        return f"// RUN: {' '.join(['xdsl-onnx-check', '%s', *words])}\n// From {name[:200]}\n\n"


def _is_crash(result: Result) -> bool:
    fault = result.trials[-1].fault
    return fault is not None and fault.value is None and not isinstance(fault.op, FuncOp)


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


def _spec(value: SSAValue, content: Any, is_dynamic: bool) -> Any:
    if not is_array(content):
        return spec_of(value.type)
    shape = (
        (None,) * content.ndim if is_dynamic and content.dtype.kind not in "i" else content.shape
    )
    return TensorSpec(dtypes.from_numpy(content.dtype), shape)


def _constant(array: Any) -> Operation:
    value = TensorAttr.of(Elements.from_array(array))
    return ops.Constant((), [value.type], {"value": value})


def _literal(array: Any, target: SSAValue) -> Operation:
    elements = Elements.from_array(array)
    value = TensorAttr.of(elements, onnx_type(TensorSpec(elements.dtype, elements.shape), True))
    return TensorLiteral((), [target.type], {"value": value})


def _forget_shapes(function: FuncOp) -> None:
    """They were those of the whole model."""
    *body, end = function.body.block.ops
    for op in function.walk():
        op.attributes.pop(STORED_TYPES, None)
    for op in body:
        for value in op.results if op.name.startswith("onnx.") and not is_constant(op) else ():
            if spec := spec_of(value.type):
                set_type(value, onnx_type(without_shape(spec)))
    inputs = function.function_type.inputs.data
    function.function_type = FunctionType.from_lists(inputs, end.operand_types)


def _cropped(value: Any, size: int, smaller: int) -> Any:
    if not is_array(value) or size not in value.shape or (value.ndim == 1 and size <= 8):
        return value
    return value[tuple(slice(smaller if n == size else None) for n in value.shape)]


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
