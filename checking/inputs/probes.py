"""Operands made for a few ops: hard values for their data, and valid ones for the rest."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import dtypes
from ...dialects.attributes import to_python
from ...dialects.constants import TensorAttr
from ...dialects.onnx.base import ConstantBase
from ...dialects.specs import is_absent
from ...dialects.torch.literals import ScalarConstant
from ...interpreter.values import arrays_in, is_array, is_list
from ..arithmetic import (
    ELEMENTWISE,
    Rounding,
    dtype_of,
    family,
    names,
    only_moves,
    read_values,
    rounding_of,
)
from ..comparing.open_cases import confined
from ..graphs import is_constant, short_name
from .hard_roles import HARD_ROLES
from .hard_values import (
    ABOVE,
    BELOW,
    EDGES,
    KINDS,
    ORDINARY,
    SPECIAL,
    STEPS,
    Draw,
    Kind,
    Reach,
    hard_values,
)
from .roles import ROLES, UNFIT, Use

Values = Mapping[SSAValue, Any]

_INTEGER_DATA = names("""
    ArgMax ArgMin CumProd CumSum MaxPool NonZero ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin
    ReduceProd ReduceSum ReduceSumSquare ScatterElements ScatterND TfIdfVectorizer TopK Unique
    DequantizeLinear QuantizeLinear MatMul MatMulInteger ConvInteger QLinearConv QLinearMatMul
""")
_ALL_OPERANDS = names("""
    Concat SequenceConstruct MatMul MatMulInteger ConvInteger If Loop Scan SequenceMap Yield
""")
_MORE_DATA = {"Pad.2", "ScatterElements.2", "ScatterND.2", "SequenceInsert.1", "OneHot.2"}
_ZERO_POINTS = names("DequantizeLinear QuantizeLinear QLinearConv QLinearMatMul")
_INDEXING = names("Gather GatherElements GatherND Scatter ScatterElements ScatterND")
_TAME = names("NonMaxSuppression")
"""ONNX does not say how these break ties."""
_MOST_BOUNDARIES = 24
_LARGEST_READ = 64
_EDGE_COUNT = 64


class Probe(NamedTuple):
    kind: str
    values: Values


def boundaries_of(ops: Iterable[Operation]) -> tuple[float, ...]:
    """The numbers in the constants and attributes of `ops`, the least usual first."""
    found: list[Any] = []
    for op in (inner for outer in ops for inner in outer.walk()):
        if isinstance(op, ScalarConstant):
            found.append(op.value)
            continue
        for attribute in (op.attributes | op.properties).values():
            if not isinstance(attribute, TensorAttr):
                value = to_python(attribute)
                found += value[:_LARGEST_READ] if is_list(value) else [value]
            elif attribute.elements.count <= _LARGEST_READ and attribute.elements.data:
                found += attribute.elements.to_array().ravel().tolist()
    numbers = dict.fromkeys(x for x in found if type(x) in (int, float) and math.isfinite(x) and x)
    return tuple(sorted(numbers, key=lambda x: type(x) is int and abs(x) < 12)[:_MOST_BOUNDARIES])


def _is_data(op: Operation, index: int) -> bool:
    """Whether any value of its type is valid as this operand."""
    name, dtype = family(op), dtype_of(op.operands[index])
    if name in ELEMENTWISE or op.name == "func.return":
        return True
    if (short_name(op), index) in ROLES or dtype is None:
        return False
    if not dtype.is_integer or name in _ALL_OPERANDS or f"{name}.{index}" in _MORE_DATA:
        return True
    if index:
        return name in _ZERO_POINTS and dtype.bits < 32
    return name in _INTEGER_DATA or only_moves(op)


class Prober:
    """Varies the `free` values, which `ops` are given. Each list of them is one value."""

    def __init__(
        self,
        ops: Sequence[Operation],
        free: Sequence[Sequence[SSAValue]],
        recorded: Values,
        boundaries: tuple[float, ...],
        seed: int,
    ) -> None:
        self.ops, self.recorded, self.boundaries = ops, recorded, boundaries
        self.random = np.random.default_rng(seed)
        self.turns = Counter[tuple[str, int]]()
        self.uses: dict[SSAValue, list[tuple[Operation, int]]] = defaultdict(list)
        for op in ops:
            for index, operand in enumerate(op.operands):
                self.uses[operand].append((op, index))
        self.touched: set[Operation] = set()
        filled = [same for same in free if _has_numbers(recorded[same[0]])]
        self.data = [same for same in filled if self._is_only_data(same)]
        self.roles = [same for same in filled if same not in self.data and self._role_use(same)]
        self.reach = _reach(self.touched)
        self.is_tame = any(family(op) in _TAME for op in ops)

    def _is_only_data(self, values: Sequence[SSAValue]) -> bool:
        """Whether nothing that follows from `values` is an index, a size or the like."""
        pending, seen = list(values), set[Operation]()
        while pending:
            value = pending.pop()
            for op, index in self.uses[value]:
                if not op.regions and value not in read_values(op):
                    continue
                if not _is_data(op, index):
                    return False
                if op not in seen:
                    seen.add(op)
                    pending += _handed_on(op)
        self.touched |= seen
        return bool(seen)

    def _role_use(self, values: Sequence[SSAValue]) -> tuple[Operation, int] | None:
        """A lowering may know more of a shape that is computed than of an input."""
        uses = [use for value in values for use in self.uses[value]]
        if len(uses) != 1 or (short_name(uses[0][0]), uses[0][1]) not in ROLES:
            return None
        owner = values[0].owner
        parent = owner.parent_op() if isinstance(owner, Block) else None
        is_input = parent is not None and parent.name == "func.func"
        return uses[0] if is_input or family(uses[0][0]) in _INDEXING else None

    def probes(self) -> Iterator[Probe]:
        """The most telling first."""
        if self.data or self.roles:
            for number, kinds in enumerate(self._kinds()):
                named = next((kind.name for kind in kinds if kind), "other indices or sizes")
                yield Probe(named, self._values(kinds, number))

    def _kinds(self) -> Iterator[Sequence[Kind | None]]:
        """A kind for each operand that is data. With None it stays as it was."""
        width = len(self.data)
        if not width or self.is_tame:
            yield from ([ORDINARY] * width for _ in range(16))
            return
        sizes = [x.size for same in self.data for x in arrays_in([self.recorded[same[0]]])]
        only_moved = all(map(only_moves, self.touched)) and not any(op.regions for op in self.ops)
        first = KINDS[:6] if only_moved else KINDS
        yield from ([kind] * width for kind in first[max(sizes) < 256 :])
        yield from ([SPECIAL] * width for _ in range(3))
        if only_moved:
            yield from ([ORDINARY] * width for _ in range(12 * len(self.roles) + 4 * (width > 1)))
            return
        for _ in range(min(len(self.boundaries), 4) - 1):
            yield from ([ABOVE] * width, [BELOW] * width, [STEPS] * width)
        edges = _EDGE_COUNT + 6 * len(self.boundaries)
        yield from ([EDGES] * width for _ in range(edges // max(sizes)))
        if width > 1 or max(sizes) < 16:
            for turn, kind in enumerate(2 * [*KINDS[1:]]):
                others: list[Kind | None] = [
                    None,
                    ORDINARY,
                    KINDS[int(self.random.integers(1, len(KINDS)))],
                ]
                kinds = [others[int(self.random.integers(3))] for _ in range(width)]
                kinds[0 if turn < len(KINDS) else self.random.integers(width)] = kind
                yield kinds

    def _values(self, kinds: Sequence[Kind | None], number: int) -> Values:
        values = dict(self.recorded)
        for place, (same, kind) in enumerate(zip(self.data, kinds)):
            if kind is not None:
                turn = self.turns[kind.name, place]
                self.turns[kind.name, place] += 1
                values.update(dict.fromkeys(same, self._hard(kind, values[same[0]], turn)))
        if len(self.data) > 1 and number % 4 == 3:
            self._make_alike(values)
        for same in self.roles:
            values.update(dict.fromkeys(same, self._for_role(same, values, number)))
        for op in self.ops:
            self._confine(op, values)
        return values

    def _hard(self, kind: Kind, like: Any, turn: int) -> Any:
        if is_list(like):
            return [self._hard(kind, item, turn) for item in like]
        dtype = dtypes.from_numpy(like.dtype)
        draw = Draw(like.shape, dtype, self.random, self.boundaries, self.reach, turn)
        return hard_values(kind, draw) if like.size else like

    def _make_alike(self, values: dict[SSAValue, Any]) -> None:
        """Have the first two operands be equal in places."""
        one, other = (values[same[0]] for same in self.data[:2])
        if is_array(one) and is_array(other) and one.dtype == other.dtype:
            is_copied = self.random.random(other.shape) < 0.5
            alike = np.where(is_copied, np.resize(one, other.shape), other)
            values.update(dict.fromkeys(self.data[1], alike))

    def _for_role(self, same: Sequence[SSAValue], values: Values, number: int) -> Any:
        like, found = values[same[0]], self._role_use(same)
        assert found is not None
        op, index = found
        dtype = dtypes.from_numpy(like.dtype)

        def value_of(value: SSAValue) -> Any:
            return values[value] if value in values else _constant(value)

        use = Use(op, index, like.shape, False, dtype, self.random, number, value_of)
        key = short_name(op), index
        role = HARD_ROLES.get(key, ROLES[key]) if self.random.integers(4) else ROLES[key]
        with suppress(*UNFIT):
            made = np.asarray(role(use))
            return made.reshape(like.shape).astype(like.dtype)
        return like

    def _confine(self, op: Operation, values: dict[SSAValue, Any]) -> None:
        """Keep the operands that `op` gets directly to where its result is defined."""
        if op.regions or not any(same[0] in op.operands for same in self.data):
            return
        try:
            operands = [values[x] if x in values else _constant(x) for x in op.operands]
        except LookupError:
            return
        for operand, kept in zip(op.operands, confined(op, operands)):
            for same in self.data:
                if operand in same:
                    values.update(dict.fromkeys(same, kept))


def _constant(value: SSAValue) -> Any:
    if is_absent(value.type):
        return None
    if isinstance(value.owner, ConstantBase):
        return value.owner.elements.to_array()
    raise LookupError


def _has_numbers(value: Any) -> bool:
    arrays = list(arrays_in([value]))
    return any(x.size for x in arrays) and all(x.dtype.kind != "O" for x in arrays)


def _handed_on(op: Operation) -> list[SSAValue]:
    """Where the operands of `op` may turn up."""
    parent = op.parent_op() if op.parent and op.parent.last_op is op else op
    assert parent is not None
    if parent.name == "func.func":
        return []
    return [*parent.results, *(x for region in parent.regions for x in region.block.args)]


def _reach(ops: Collection[Operation]) -> Reach:
    roundings = [rounding_of(op) for op in ops if not is_constant(op)]
    inexact = [rounding for rounding in roundings if rounding is not Rounding.EXACT]
    if not inexact:
        return Reach.FULL
    is_one_function = inexact in ([Rounding.ONCE], [Rounding.FUNCTION])
    return Reach.WIDE if is_one_function else Reach.MODERATE
