"""A model's text at each stage, and the lines that each of its nodes became there."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from ..dialects.diagnostics import Error, handling_warnings
from ..lowering.loops.passes import to_loops
from ..targets.pipelines import lower_to_linalg, lower_to_torch
from ..targets.registry import target_named
from ..text.op_lines import Lines, text_with_lines
from ..transforms.infer_shapes import infer_shapes
from .numbering import numbered_copy, numbers_of, without_number

_MOST_ELEMENTS = 8
_SHARED = ("memref.global", "memref.get_global")


class Stage(NamedTuple):
    title: str
    make: Callable[[ModuleOp], ModuleOp]
    source: str | None = None
    """The title of the stage that `make` is given. None is the model."""


def _with_types(module: ModuleOp) -> ModuleOp:
    infer_shapes(module)
    return module


def _native_code(linalg: ModuleOp) -> ModuleOp:
    target_named("native")  # It says what to install.
    from ..targets.native.machine import Machine
    from ..targets.native.pipeline import scheduled

    return scheduled(linalg, Machine.host())


STAGES = [
    Stage("onnx", _with_types),
    Stage("torch", partial(lower_to_torch, plain=True, partial=True)),
    Stage("linalg", partial(lower_to_linalg, plain=True)),
    Stage("loops", to_loops, source="linalg"),
    Stage("native", _native_code, source="linalg"),
]


class StageText(NamedTuple):
    title: str
    text: str
    own: Mapping[int, list[Lines]]
    """By a node's number, the lines of the ops that it became."""
    context: Mapping[int, list[Lines]]
    """The lines of the constants that those use."""
    failure: str = ""
    """Why the model did not get this far."""


def stage_texts(module: ModuleOp, nodes: Sequence[Operation]) -> Iterator[StageText]:
    model, made = numbered_copy(module, nodes), dict[str, ModuleOp]()
    for title, make, source in STAGES:
        if source is not None and source not in made:
            continue
        try:
            with handling_warnings(lambda _: None):
                made[title] = make(model if source is None else made[source])
        except Error as error:
            failure = without_number(error.diagnostics[0].message)
            if title != STAGES[0].title:
                yield StageText(title, "", {}, {}, failure)
                continue
        yield _text_of(title, made.get(title, model))


def _text_of(title: str, module: ModuleOp) -> StageText:
    text, lines = text_with_lines(module, _MOST_ELEMENTS)
    functions = {op.sym_name.data: op for op in module.walk() if isinstance(op, FuncOp)}
    own, context = defaultdict[int, set[Lines]](set), defaultdict[int, set[Lines]](set)
    for op, span in lines.items():
        if isinstance(op, FuncOp) or op.name in _SHARED or not (numbers := numbers_of(op)):
            continue
        spans = [span, *(lines[callee] for callee in _callees(op, functions))]
        constants = [lines[x] for x in _constants_used_by(op) if x in lines]
        for number in numbers:
            own[number].update(spans)
            context[number].update(constants)
    return StageText(title, text, _merged(own), _merged(context))


def _callees(op: Operation, functions: Mapping[str, FuncOp]) -> list[FuncOp]:
    """Equal kernels are one function, which has the location of only its first caller."""
    found: list[FuncOp] = []
    pending = [op] if isinstance(op, CallOp) else []
    while pending:
        if (callee := functions.get(pending.pop().callee.string_value())) and callee not in found:
            found.append(callee)
            pending += (inner for inner in callee.walk() if isinstance(inner, CallOp))
    return found


def _constants_used_by(op: Operation) -> Iterator[Operation]:
    """They are shared, so they belong to no node."""
    for value in op.operands:
        owner = value.owner
        if isinstance(owner, Operation) and (owner.name in _SHARED or not numbers_of(owner)):
            yield owner


def _merged(spans: Mapping[int, set[Lines]]) -> dict[int, list[Lines]]:
    merged: dict[int, list[Lines]] = {}
    for number, unordered in spans.items():
        runs = merged[number] = list[Lines]()
        for start, end in sorted(unordered):
            if runs and start <= runs[-1][1]:
                runs[-1] = runs[-1][0], max(end, runs[-1][1])
            else:
                runs.append((start, end))
    return merged
