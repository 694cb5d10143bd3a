"""A model's text at each stage, and the lines that each of its nodes became there."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
    # All the ops of a fused kernel have one location, which may name hundreds of nodes.
    alike = defaultdict[int, list[Operation]](list)
    for op in lines:
        if not isinstance(op, FuncOp) and op.name not in _SHARED:
            alike[id(op.location)].append(op)
    groups = [(numbers, ops) for ops in alike.values() if (numbers := numbers_of(ops[0]))]
    of_nodes = {op for _, ops in groups for op in ops}
    own, context = defaultdict[int, list[Lines]](list), defaultdict[int, list[Lines]](list)
    for numbers, ops in groups:
        spans = _merged(lines[x] for op in ops for x in (op, *_callees(op, functions)))
        used = {value.owner for op in ops for value in op.operands} - of_nodes
        constants = _merged(lines[op] for op in used if isinstance(op, Operation))
        for number in numbers:
            own[number] = _merged(own[number] + spans)
            context[number] = _merged(context[number] + constants)
    return StageText(title, text, own, context)


def _callees(op: Operation, functions: Mapping[str, FuncOp]) -> list[FuncOp]:
    """Equal kernels are one function, which has the location of only its first caller."""
    found: list[FuncOp] = []
    pending = [op] if isinstance(op, CallOp) else []
    while pending:
        if (callee := functions.get(pending.pop().callee.string_value())) and callee not in found:
            found.append(callee)
            pending += (inner for inner in callee.walk() if isinstance(inner, CallOp))
    return found


def _merged(spans: Iterable[Lines]) -> list[Lines]:
    runs: list[Lines] = []
    for start, end in sorted(spans):
        if runs and start <= runs[-1][1]:
            runs[-1] = runs[-1][0], max(end, runs[-1][1])
        else:
            runs.append((start, end))
    return runs
