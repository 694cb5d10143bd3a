"""The words that the report, its JSON and the driver's messages share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects.attributes import to_python
from ...dialects.constants import TensorAttr
from ...dialects.diagnostics import file_position, node_name, source_position
from ...dialects.onnx.base import STORED_TYPES
from ...dialects.specs import spec_of
from ...interpreter.values import describe, is_array
from ..graphs import is_constant
from ..nodes.alone import Finding
from ..results import Coverage, Result

Json = dict[str, Any]
_SHOWN = 3
_SHOWN_ELEMENTS = 8


def title(op: Operation) -> str:
    """Such as `node 'conv1' (onnx.Conv)`. A node without a name goes by its place."""
    if isinstance(op, FuncOp):
        return "the function's return"
    if name := node_name(op):
        return f"node {name!r} ({op.name})"
    if place := file_position(source_position(op)):
        return f"{op.name} at line {place.line.data}"
    return f"node #{index_of(op)} ({op.name})"


def index_of(op: Operation) -> int:
    """Among the nodes of its graph that are no constants."""
    assert op.parent is not None
    return [other for other in op.parent.ops if other is op or not is_constant(other)].index(op)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def first_few(texts: Sequence[str], separator: str = ", ") -> str:
    more = [f"and {len(texts) - _SHOWN} more"] if len(texts) > _SHOWN + 1 else texts[_SHOWN:]
    return separator.join([*texts[:_SHOWN], *more])


def obstacle_of(result: Result) -> str | None:
    if (obstacle := result.obstacle) is None:
        return None
    side = result.comparison.reference if obstacle.is_reference else result.comparison.candidate
    runner = side.engine.name if side.engine else "the interpreter"
    reason = obstacle.error.diagnostics[0].message
    if obstacle.is_reference:
        return f"the reference ({runner}) cannot run the model: {reason}"
    return f"{runner} cannot run the lowered model: {reason}"


def operands_of(finding: Finding) -> list[str]:
    """The values that a node failed on: a short one whole, else its type and range."""

    def shown(value: Any) -> str:
        if not is_array(value) or not value.size or value.dtype.kind in "Oc":
            return describe(value)
        if value.size <= _SHOWN_ELEMENTS:
            return f"{describe(value)} {' '.join(map(str, value.flat))}"
        numbers = value[value == value]
        extent = f" from {numbers.min()!s} to {numbers.max()!s}" if numbers.size else ""
        return f"{describe(value)}{extent}{' with NaN' if numbers.size < value.size else ''}"

    return [shown(finding.probe.values[value]) for value in finding.segment.reference.given]


def branch_title(op: Operation, index: int) -> str:
    part = ("the then branch", "the else branch")[index] if len(op.regions) == 2 else "the body"
    return f"{part} of {title(op)}"


def gaps_in(coverage: Coverage) -> list[str]:
    """What never ran. A node in a branch or function that is listed is not listed again."""
    gaps = [f"@{function.sym_name.data} ({why})" for function, why in coverage.skipped.items()]
    reached = [each for each in coverage.branches if each[0] in coverage.ran]
    return gaps + [branch_title(*each) for each in reached if each not in coverage.taken]


def warnings_of(result: Result) -> list[str]:
    """Why the result shows less than it seems to."""
    if not result.is_passing:
        return []
    weak = [f"output {name!r} {reason}" for name, reason in result.weak_outputs().items()]
    found = [f"{each}, so this proves little" for each in weak]
    if len(found) > _SHOWN:
        found = [f"{first_few(weak, '; ')}, so this proves little"]
    if doubt := next((trial.doubt for trial in result.trials if trial.doubt), None):
        found.append(f"{title(doubt.op)} has another value than in the model, but no output has")
    if any(trial.shared_draws for trial in result.trials):
        found.append("both sides were given the same random numbers: their spread was not checked")
    candidate = result.comparison.candidate
    if candidate.is_compiled and all(trial.compiled_outputs is None for trial in result.trials):
        found.append("the model draws random numbers, so its compiled form was not compared")
    if (amplified := result.amplification()) and not amplified.is_harmless:
        found.append("the model is ill-conditioned on these inputs, so its outputs prove little")
    return found


def plain(value: Any) -> Any:
    """JSON has no NaN, infinity or complex numbers."""
    is_odd = isinstance(value, complex) or (isinstance(value, float) and not math.isfinite(value))
    return str(value) if is_odd else value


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
    return plain(value) if isinstance(value, int | float | str) else str(value)
