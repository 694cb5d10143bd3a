"""Every copy of a lowered module in which one op, constant or attribute is changed."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_onnx.dialects.constants import Elements, TensorAttr
from xdsl_onnx.dialects.torch.aten import ATEN_OPS, AtenOp
from xdsl_onnx.dialects.torch.literals import CONSTANT_OPS, ScalarConstant, TensorLiteral

_OTHER_WORDS = {"floor": "trunc", "trunc": "floor", "none": "tanh", "tanh": "none"}
_OTHER_WORDS |= {"amax": "amin", "amin": "amax", "sum": "prod", "prod": "sum", "mean": "sum"}
_OTHER_WORDS |= {"reflect": "replicate", "replicate": "circular", "circular": "reflect"}


class Mutant(NamedTuple):
    kind: str
    """`op`, `constant` or `attribute`. The last is a whole number, flag or word."""
    description: str
    place: int
    change: Callable[[Operation], None]

    def applied_to(self, module: ModuleOp) -> ModuleOp:
        copy = module.clone()
        self.change(list(copy.walk())[self.place])
        return copy


def mutants(module: ModuleOp, random: np.random.Generator) -> Iterator[Mutant]:
    for place, op in enumerate(module.walk()):
        for kind, description, change in (*_of_the_op(op, random), *_of_its_operands(op, random)):
            yield Mutant(
                kind, f"{op.name.removeprefix('torch.')} #{place}: {description}", place, change
            )


def _kinds(cls: type[AtenOp]) -> tuple:
    return tuple(kind for _, kind in cls.parameters), cls.returns


@cache
def _lookalikes() -> dict[tuple, list[type[AtenOp]]]:
    found = defaultdict(list)
    for cls in ATEN_OPS.values():
        found[_kinds(cls)].append(cls)
    return found


def _of_the_op(op: Operation, random: np.random.Generator) -> Iterator[tuple]:
    if not isinstance(op, AtenOp):
        return
    if others := [cls for cls in _lookalikes()[_kinds(type(op))] if cls is not type(op)]:
        other = others[random.integers(len(others))]
        yield "op", f"becomes {other.key}", partial(_replace, other)
    if op.args and list(op.result_types) == [op.args[0].type]:
        yield "op", "is left out", lambda op: Rewriter.replace_op(op, [], [op.args[0]])
    if len(op.args) > 1 and op.args[0].type == op.args[1].type and op.args[0] is not op.args[1]:
        yield "op", "has its first operands swapped", _swap


def _replace(cls: type[AtenOp], op: Operation) -> None:
    Rewriter.replace_op(op, cls(op.operands, op.result_types))


def _swap(op: Operation) -> None:
    first, second, *rest = op.operands
    op.operands = [second, first, *rest]


def _of_its_operands(op: Operation, random: np.random.Generator) -> Iterator[tuple]:
    """Constants are shared, so each use is changed by itself."""
    for index, operand in enumerate(op.operands):
        owner = operand.owner
        if isinstance(owner, ScalarConstant) and (new := _other(owner.value, random)) is not None:
            kind = "constant" if isinstance(new, float) else "attribute"
            made = partial(CONSTANT_OPS[type(new)].of, new)
            yield (
                kind,
                f"operand {index} is {new!r}, not {owner.value!r}",
                partial(_set, index, made),
            )
        elif isinstance(owner, TensorLiteral) and owner.elements.count:
            array = owner.elements.to_array().copy()
            at = int(random.integers(array.size))
            old = array.flat[at]
            if (new := _other(old.item(), random, array.itemsize < 4)) is not None:
                array.flat[at] = np.array(new).astype(array.dtype)
                description = f"element {at} of operand {index} is {array.flat[at]}, not {old}"
                yield "constant", description, partial(_set, index, partial(_literal, owner, array))


def _other(value: object, random: np.random.Generator, is_narrow: bool = False) -> object:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + (int(random.choice([-1, 1])) if abs(value) < 2**62 else -value // 2)
    if isinstance(value, float):
        if not math.isfinite(value):
            return math.copysign(1e4, value)
        slightly = 1.05 if is_narrow else 1.001
        return value * float(random.choice([slightly, 2, 0])) if value else 0.001
    return _OTHER_WORDS.get(value) if isinstance(value, str) else None


def _literal(like: TensorLiteral, array: np.ndarray) -> Operation:
    value = TensorAttr.of(Elements.from_array(array), like.attributes["value"].type)
    return TensorLiteral((), like.result_types, {"value": value})


def _set(index: int, make: Callable[[], Operation], op: Operation) -> None:
    Rewriter.insert_op(constant := make(), InsertPoint.before(op))
    op.operands = [constant.results[0] if i == index else x for i, x in enumerate(op.operands)]
