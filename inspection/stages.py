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
from ..targets.pipelines import lower_to_linalg, lower_to_torch
from ..text.op_lines import Lines, text_with_lines
from ..transforms.infer_shapes import infer_shapes
from .numbering import numbered_copy, numbers_of

_MOST_ELEMENTS = 8


class Stage(NamedTuple):
    title: str
    make: Callable[[ModuleOp], ModuleOp]
    source: str | None = None
    """The title of the stage that `make` is given, and may change. None is the model."""


def _with_types(module: ModuleOp) -> ModuleOp:
    infer_shapes(module)
    return module


STAGES = [
    Stage("onnx", _with_types),
    Stage("torch", partial(lower_to_torch, plain=True, partial=True)),
    Stage("linalg", partial(lower_to_linalg, plain=True)),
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
            failure = _without_number(error.diagnostics[0].message)
            if title != STAGES[0].title:
                yield StageText(title, "", {}, {}, failure)
                continue
        yield _text_of(title, made.get(title, model))


def _without_number(message: str) -> str:
    return message.partition("' ")[2] if message.startswith("node '") else message


def _text_of(title: str, module: ModuleOp) -> StageText:
    text, lines = text_with_lines(module, _MOST_ELEMENTS)
    functions = {op.sym_name.data: op for op in module.walk() if isinstance(op, FuncOp)}
    own, context = defaultdict[int, set[Lines]](set), defaultdict[int, set[Lines]](set)
    for op, span in lines.items():
        if isinstance(op, FuncOp) or not (numbers := numbers_of(op)):
            continue
        spans = [span]
        if isinstance(op, CallOp) and (callee := functions.get(op.callee.string_value())):
            spans.append(lines[callee])
        constants = [lines[x] for x in _constants_used_by(op) if x in lines]
        for number in numbers:
            own[number].update(spans)
            context[number].update(constants)
    return StageText(title, text, _merged(own), _merged(context))


def _constants_used_by(op: Operation) -> Iterator[Operation]:
    """They are shared, so they belong to no node."""
    for value in op.operands:
        if isinstance(owner := value.owner, Operation) and not numbers_of(owner):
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
