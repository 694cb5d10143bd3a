"""Questions about the ops of a function, in either dialect."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from ..dialects.captures import needed_values
from ..dialects.onnx import Custom, NoValue, OnnxOp, ops
from ..dialects.onnx.base import ConstantBase, RandomOp
from ..dialects.torch.aten import AtenOp
from ..dialects.torch.literals import ScalarConstant, TensorLiteral
from ..dialects.torch.signatures import RANDOM

_LOOPS = ("onnx.Loop", "onnx.Scan", "onnx.SequenceMap", "torch.prim.Loop")


def is_constant(op: Operation | Block) -> bool:
    return isinstance(op, ConstantBase | NoValue | ScalarConstant | TensorLiteral)


def short_name(op: Operation) -> str:
    """`Gather` for an onnx op, and `gather` or `div.Tensor` for a torch one."""
    if isinstance(op, Custom):
        return op.title
    return op.op_type if isinstance(op, OnnxOp) else op.key if isinstance(op, AtenOp) else op.name


def is_random(op: Operation, operands: Sequence[Any] | None = None) -> bool:
    """Without the values of its operands: whether it may be."""
    if isinstance(op, ops.Dropout):
        if op.is_test == 0 or len(op.args) < 3 or isinstance(op.args[2].owner, NoValue):
            return op.is_test == 0
        return operands is None or bool(operands[2])
    return isinstance(op, RandomOp) or (isinstance(op, AtenOp) and op.key in RANDOM)


def nesting(value: SSAValue) -> tuple[str, ...] | None:
    """What decides how often `value` is made in one run. None if it is in no function.

    A branch outside all loops runs at most once, so it does not count.
    """
    block = value.owner if isinstance(value.owner, Block) else value.owner.parent
    path: list[str] = []
    while block and block.parent and (parent := block.parent.parent):
        if parent.name == "func.func":
            while path and path[-1] != "loop":
                path.pop()
            return (*path, str(parent.properties["sym_name"]))
        path.append("loop" if parent.name in _LOOPS else str(parent.regions.index(block.parent)))
        block = parent.parent
    return None


def _sources(value: SSAValue) -> Iterator[SSAValue]:
    owner = value.owner
    op = owner.parent_op() if isinstance(owner, Block) else owner
    if op is not None and op.name != "func.func":
        yield from op.operands
        for region in op.regions:
            for block in region.blocks:
                yield from block.last_op.operands if block.last_op else ()


def upstream(values: Iterable[SSAValue], passes: Callable[[SSAValue], bool]) -> set[SSAValue]:
    """`values` and all they follow from, through regions too, as far as `passes` lets."""
    found: set[SSAValue] = set()
    pending = list(values)
    while pending:
        if (value := pending.pop()) not in found and passes(value):
            found.add(value)
            pending += _sources(value)
    return found


def root_of(function: FuncOp) -> Operation:
    """What holds `function` and those that it calls."""
    return function.parent_op() or function


def functions_of(module: Operation) -> list[FuncOp]:
    """Those with a body, in nested modules too."""
    return [op for op in module.walk() if isinstance(op, FuncOp) and not op.is_declaration]


def function_pairs(before: Operation, after: Operation) -> Iterator[tuple[FuncOp, FuncOp | None]]:
    """Each function, and what it has become. A private one may be gone without a trace."""
    old, new = _by_name(before), _by_name(after)
    renamed = [function for key, function in new.items() if key not in old]
    for key, function in old.items():
        if key in new:
            yield function, new[key]
        elif renamed and len(old) == len(new):
            yield function, renamed.pop(0)
        elif not is_private(function):
            yield function, None


def is_private(function: FuncOp) -> bool:
    return function.sym_visibility is not None and function.sym_visibility.data == "private"


def _by_name(module: Operation) -> dict[tuple[str, int], FuncOp]:
    """Nested modules may repeat a name."""
    found: dict[tuple[str, int], FuncOp] = {}
    seen = Counter[str]()
    for function in functions_of(module):
        name = function.sym_name.data
        found[name, seen[name]] = function
        seen[name] += 1
    return found


def values_in(root: Operation) -> Iterator[SSAValue]:
    """The results and the block arguments of `root` and of all that it holds."""
    for op in root.walk():
        yield from op.results
        yield from (x for region in op.regions for block in region.blocks for x in block.args)


def returned(function: Operation) -> list[SSAValue]:
    end = function.regions[0].block.last_op
    return list(end.operands) if end else []


def slice_of(
    results: Iterable[SSAValue], is_given: Callable[[SSAValue], bool], most: int | None = None
) -> tuple[list[Operation], list[SSAValue]]:
    """The ops that compute `results`, operands first, and the values that they start from.

    Nothing, if they are more than `most`, constants aside.
    """
    found: dict[Operation, None] = {}
    given: dict[SSAValue, None] = {}
    pending = [(value, False) for value in reversed(list(results))]
    opened: set[Operation] = set()
    while pending:
        value, is_ready = pending.pop()
        if isinstance(op := value.owner, Block) or (not is_ready and is_given(value)):
            given[value] = None
        elif is_ready:
            found[op] = None
        elif op not in found:
            if most is not None and not is_constant(op):
                opened.add(op)
                if len(opened) > most:
                    return [], []
            pending.append((value, True))
            pending += [(operand, False) for operand in reversed(needed_values(op))]
    return list(found), [value for value in given if value.owner not in found]
