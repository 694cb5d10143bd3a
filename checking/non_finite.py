"""Find the first node that makes a NaN or an infinity."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from ..dialects import dtypes
from ..dialects.diagnostics import node_name
from ..dialects.functions import entry_function, inputs_of, outputs_of
from ..dialects.names import onnx_name
from ..dialects.onnx.traits import Broadcasting
from ..interpreter import Step, trace
from ..interpreter.values import Array, Inputs, arrays_in, describe, is_array, prepare_inputs
from .comparing.sides import Limits
from .comparing.tolerance import as_numbers, without_repeats
from .graphs import short_name
from .reports.wording import first_few, title

_CARRY_A_MASK = frozenset(
    """Add Sub Mul Div Min Max Sum Where Cast CastLike Identity Reshape Flatten Squeeze Unsqueeze
    Expand Tile Transpose Slice Split Concat Gather Pad Trilu add sub mul div minimum maximum where
    masked_fill to reshape view flatten squeeze unsqueeze expand broadcast_to permute transpose
    slice cat tril triu torch""".split()  # noqa: SIM905
)
_TAKE_A_MASK = ("softmax", "attention", "shape", "size")


class Finding(NamedTuple):
    step: Step
    kinds: Sequence[str]
    """What it made that its operands do not explain."""
    visit: int


class Search(NamedTuple):
    finding: Finding | None
    sources: Sequence[str]
    """The inputs and constants that are not finite themselves."""
    outputs: dict[str, Any]
    """Empty if the run stopped at a finding."""

    @property
    def bad_outputs(self) -> list[str]:
        return [name for name, value in self.outputs.items() if kinds_in([value])]


def search(module: ModuleOp, inputs: Inputs, limits: Limits) -> Search:
    function = entry_function(module)
    given = zip(inputs_of(function), prepare_inputs(inputs_of(function), inputs))
    sources = [f"input {port.name!r}" for port, value in given if kinds_in([value])]
    steps, visits = trace(module, inputs, **limits._asdict()), dict[Operation, int]()
    while True:
        try:
            step = next(steps)
        except StopIteration as stop:
            names = (port.name for port in outputs_of(function))
            return Search(None, sources, dict(zip(names, stop.value)))
        step = _without_empty_operands(step)
        op = step.op
        visits[op] = visit = visits.get(op, -1) + 1
        if _runs_other_ops(op) or short_name(op) == "tensor.empty" or not kinds_in(step.results):
            continue
        if not op.operands or short_name(op) == "ConstantOfShape":
            sources += [] if visit else [f"constant {node_name(op) or _name_of(op.results[0])!r}"]
        elif (kinds := _new_kinds(step)) and not (kinds == ["-inf"] and _is_mask(op)):
            return Search(Finding(step, kinds, visit), sources, {})


def _without_empty_operands(step: Step) -> Step:
    """The interpreter fills the destination of a linalg op with NaN, to catch any read of it."""
    if not step.op.name.startswith("linalg."):
        return step
    makers = enumerate(value.owner for value in step.op.operands)
    empty = {i for i, op in makers if isinstance(op, Operation) and op.name == "tensor.empty"}
    return step._replace(operands=[None if i in empty else x for i, x in enumerate(step.operands)])


def _runs_other_ops(op: Operation) -> bool:
    """Those have had their own steps."""
    return op.name == "func.call" or (bool(op.regions) and not op.name.startswith("linalg."))


def _floats(values: Sequence[Any]) -> Iterator[Array]:
    scalars = (np.asarray(value) for value in values if isinstance(value, float))
    for array in (*arrays_in(values), *scalars):
        if dtypes.from_numpy(array.dtype).kind in ("float", "complex"):
            yield array


def _masks(array: Array) -> dict[str, Array]:
    numbers = as_numbers(array)
    if numbers.dtype.kind == "c":
        return {"NaN": np.isnan(numbers), "inf": np.isinf(numbers)}
    return {"NaN": np.isnan(numbers), "inf": numbers == np.inf, "-inf": numbers == -np.inf}


def kinds_in(values: Sequence[Any]) -> list[str]:
    """Which of NaN, inf and -inf they hold."""
    arrays = (without_repeats(array)[0] for array in _floats(values))
    masks = (_masks(array) for array in arrays if not np.isfinite(array).all())
    return list({kind: None for each in masks for kind, mask in each.items() if mask.any()})


def _new_kinds(step: Step) -> list[str]:
    """A NaN is new unless an operand has one. So is an infinity, unless an operand has either."""
    made, given = kinds_in(step.results), kinds_in(step.operands)
    if not given:
        return made
    if not step.op.has_trait(Broadcasting):
        return ["NaN"] if "NaN" in made and "NaN" not in given else []
    result, operands = step.results[0], list(_floats(step.operands))
    had_nan, was_finite = np.zeros(result.shape, bool), np.ones(result.shape, bool)
    for operand in operands:
        had_nan, was_finite = had_nan | np.isnan(operand), was_finite & np.isfinite(operand)
    masks = _masks(result).items()
    return [kind for kind, x in masks if (x & (~had_nan if kind == "NaN" else was_finite)).any()]


def _is_mask(op: Operation) -> bool:
    """Whether its results lead only to softmaxes, where -inf is a weight of zero."""
    pending, seen = [op], {op}
    is_taken = False
    while pending:
        for use in (use for result in pending.pop().results for use in result.uses):
            name = short_name(user := use.operation)
            if any(word in name.lower() for word in _TAKE_A_MASK):
                is_taken = True
            elif name.partition(".")[0] not in _CARRY_A_MASK:
                return False
            elif user not in seen:
                seen.add(user)
                pending.append(user)
    return is_taken


def as_lines(found: Search) -> list[str]:
    if (finding := found.finding) is not None:
        return _finding_lines(finding)
    if not (bad := found.bad_outputs):
        return ["no node makes a NaN or an infinity from finite values, and the outputs are finite"]
    outputs, sources = first_few(list(map(repr, bad))), first_few(found.sources)
    return [
        "no node makes a NaN or an infinity from finite values",
        f"  outputs that are not finite: {outputs}",
        f"  not finite from the start: {sources or 'a value inside a node'}",
    ]


def _finding_lines(finding: Finding) -> list[str]:
    (op, operands, results), trip = finding.step, finding.visit
    lines = [f"{title(op)} makes {' and '.join(finding.kinds)}{f' on trip {trip}' if trip else ''}"]
    for role, values, arrays in (
        ("operand", op.operands, operands),
        ("result", op.results, results),
    ):
        for index, (value, array) in enumerate(zip(values, arrays)):
            if array is not None:
                name = _name_of(value)
                lines.append(f"  {role} {repr(name) if name else index}: {_range_of(array)}")
    return lines


def _name_of(value: SSAValue) -> str:
    if isinstance(value, BlockArgument) and isinstance(parent := value.block.parent_op(), FuncOp):
        return inputs_of(parent)[value.index].name
    return onnx_name(value) or value.name_hint or ""


def _range_of(value: Any) -> str:
    if not is_array(value):
        return repr(value) if isinstance(value, int | float) else describe(value)
    if not value.size or value.dtype.kind in "Oc":
        return describe(value)
    numbers = as_numbers(value)
    parts = [describe(value)]
    if (finite := numbers[np.isfinite(numbers)]).size:
        parts[0] += f" from {float(finite.min()):.6g} to {float(finite.max()):.6g}"
    if zeros := np.count_nonzero(numbers == 0):
        parts.append(f"{zeros:,} zero")
    for kind, mask in _masks(value).items():
        if mask.any():
            parts.append(
                f"{np.count_nonzero(mask):,} {kind} (first at {np.argwhere(mask)[0].tolist()})"
            )
    return ", ".join(parts)
