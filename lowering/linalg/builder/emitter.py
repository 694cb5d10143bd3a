"""Put ops in blocks, and turn numbers and sizes into operands, sharing what can be shared."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS, CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    UNKNOWN_LOC,
    DenseArrayBase,
    LocationAttr,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ....dialects.attributes import integer, string
from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BOOL, F32, F64, I64, DType
from ....dialects.upstream import OPS
from ....dialects.xdsl_internals import new_float, new_integer
from ...sizes import Condition, Flag, Size, Symbol, low
from .types import INDEX, INDEX_TYPE, scalar_type

_ARITHMETIC = {
    "add.int": "arith.addi",
    "sub.int": "arith.subi",
    "mul.int": "arith.muli",
    "prim.max.int": "arith.maxsi",
    "prim.min.int": "arith.minsi",
    "floordiv.int": "arith.divsi",
    "remainder.int": "arith.remsi",
}
_PREDICATES = {"eq.int": "eq", "ne.int": "ne", "lt.int": "slt", "ge.int": "sge"}


@cache
def segments(*counts: int) -> dict[str, Attribute]:
    """The property that says how many operands each of an op's groups has."""
    return {"operandSegmentSizes": DenseArrayBase.from_list(i32, counts)}


def static_list(sizes: Sequence[Size]) -> Attribute:
    """The known ones among `sizes`, with a mark for each that is an operand."""
    return DenseArrayBase.from_list(
        i64, [size if isinstance(size, int) else DYNAMIC_INDEX for size in sizes]
    )


def rounded(value: float, dtype: DType) -> float:
    """`value` as an element. Integers wrap round."""
    if dtype is BOOL:
        return bool(value)
    if not dtype.is_float:
        whole = int(value) if math.isfinite(value) else 0
        return (whole - dtype.min) % (1 << dtype.bits) + dtype.min
    if dtype is F64:
        return float(value)
    single: float = struct.unpack("f", struct.pack("f", value))[0]
    if dtype is F32:
        return single
    import numpy as np

    with np.errstate(all="ignore"):
        return float(np.float32(single).astype(dtype.numpy))


class Emitter:
    """Constants go first in the entry block. Sizes are worked out outside any op on elements."""

    decompositions: Mapping[str, Callable[..., Any]] = {}
    """By name, what a target wants in place of an op on elements, or None if it will do."""

    def __init__(self, entry: Block) -> None:
        self.entry = entry
        self.block: Block = entry
        self.tensor_block: Block = entry
        """The innermost block that is not the body of a linalg op, or inside one."""
        self.location: LocationAttr = UNKNOWN_LOC
        self._constants: dict[Any, SSAValue] = {}
        self._last_constant: Operation | None = None
        self._scopes: list[dict[Any, Any]] = [{}]

    @contextmanager
    def inside(self, block: Block) -> Generator[None]:
        """Build in a nested block. Add the op that holds it afterwards."""
        outer, location = self.block, self.location
        self.block = self.tensor_block = block
        self._scopes.append({})
        try:
            yield
        finally:
            self._scopes.pop()
            self.block = self.tensor_block = outer
            self.location = location

    @contextmanager
    def on_elements(self, block: Block) -> Generator[None]:
        outer, self.block = self.block, block
        try:
            yield
        finally:
            self.block = outer

    def recall(self, key: Any) -> Any:
        return next((scope[key] for scope in self._scopes if key in scope), None)

    def remember(self, key: Any, value: Any) -> Any:
        self._scopes[-1][key] = value
        return value

    def create(
        self,
        name: str,
        operands: Sequence[SSAValue],
        types: Sequence[Attribute] = (),
        properties: Mapping[str, Attribute] = {},
        blocks: Sequence[Block] = (),
    ) -> Operation:
        return OPS[name].create(
            operands=operands,
            result_types=types,
            properties=properties,
            regions=[Region(block) for block in blocks],
            location=self.location,
        )

    def emit(
        self,
        name: str,
        operands: Sequence[SSAValue],
        types: Sequence[Attribute] = (),
        properties: Mapping[str, Attribute] = {},
        blocks: Sequence[Block] = (),
    ) -> Sequence[SSAValue]:
        self.block.add_op(op := self.create(name, operands, types, properties, blocks))
        return op.results

    def value(
        self,
        name: str,
        operands: Sequence[SSAValue],
        type_: Attribute,
        properties: Mapping[str, Attribute] = {},
        blocks: Sequence[Block] = (),
    ) -> SSAValue:
        return self.emit(name, operands, [type_], properties, blocks)[0]

    def compare(self, predicate: str, first: SSAValue, second: SSAValue, floats: bool) -> SSAValue:
        known = CMPF_COMPARISON_OPERATIONS if floats else CMPI_COMPARISON_OPERATIONS
        name, properties = "arith.cmpf" if floats else "arith.cmpi", integer(known.index(predicate))
        return self.value(name, [first, second], scalar_type(BOOL), {"predicate": properties})

    def hoisted(self, op: Operation) -> SSAValue:
        """The result of a constant op, which is put with the others."""
        if self._last_constant is not None:
            self.entry.insert_op_after(op, self._last_constant)
        elif self.entry.first_op is not None:
            self.entry.insert_op_before(op, self.entry.first_op)
        else:
            self.entry.add_op(op)
        self._last_constant = op
        return op.results[0]

    def constant(self, value: float, dtype: DType) -> SSAValue:
        """`value` must be one that `dtype` has."""
        type_ = scalar_type(dtype)
        key = (id(type_), repr(value))  # As floats, 0.0 == -0.0.
        if key not in self._constants:
            op = self._constant_op(value, dtype)
            op.location = UNKNOWN_LOC
            self._constants[key] = self.hoisted(op)
            if dtype is INDEX and value >= 0:
                op.results[0].name_hint = f"c{value}"
        return self._constants[key]

    def _constant_op(self, value: float, dtype: DType) -> Operation:
        type_ = scalar_type(dtype)
        if dtype.is_float and dtype.bits < 16:  # xDSL cannot print all of these.
            return self.create("arith.truncf", [self.constant(value, F32)], [type_])
        if dtype.is_float:
            number = new_float(value, type_)
        else:
            half = 1 << dtype.bits - 1
            signed = (int(value) + half) % (2 * half) - half
            number = new_integer(signed, type_)
        return self.create("arith.constant", [], [type_], {"value": number})

    def index(self, size: Size) -> SSAValue:
        """Sizes that are known to be equal are one value, so that a compiler knows it too."""
        if isinstance(size, int):
            return self.constant(size, INDEX)
        key = size.meaning.exact
        if (known := self.recall(key)) is None:
            with self.on_elements(self.tensor_block):
                known = self.remember(key, self._computed_size(size))
        return known

    def dynamic(self, sizes: Sequence[Size]) -> list[SSAValue]:
        """The operands for those of `sizes` that are not known."""
        return [self.index(size) for size in sizes if isinstance(size, Symbol)]

    def _computed_size(self, size: Symbol) -> SSAValue:
        first, *rest = size.operands
        if not size.key:
            return self.index(first) if isinstance(first, int | Symbol) else first
        if size.key == "size.int":
            return self.value("tensor.dim", [first, self.index(rest[0])], INDEX_TYPE)
        if size.key == "Int.bool":
            # MLIR's value bounds take exponential time on a chain of `arith.select` of indices.
            number = self.value("arith.extui", [self.condition(first)], scalar_type(I64))
            return self.value("arith.index_cast", [number], INDEX_TYPE)
        operands = [self.index(first), self.index(rest[0])]
        if size.key == "floordiv.int" and min(low(first), low(rest[0])) < 0:
            return self.value("arith.floordivsi", operands, INDEX_TYPE)
        return self.value(_ARITHMETIC[size.key], operands, INDEX_TYPE)

    def condition(self, condition: Condition) -> SSAValue:
        if isinstance(condition, bool):
            return self.constant(condition, BOOL)
        if not condition.key:
            return condition.operands[0]
        if (known := self.recall(condition)) is None:
            first, second = map(self.index, condition.operands)
            with self.on_elements(self.tensor_block):
                made = self.compare(_PREDICATES[condition.key], first, second, floats=False)
            known = self.remember(condition, made)
        return known

    def require(self, condition: Condition, message: str) -> None:
        """Refuse now, or else at run time, unless `condition` holds."""
        if condition is False:
            raise Invalid(f"is invalid: {message}")
        if isinstance(condition, Flag) and not self.recall((condition.meaning.exact, "holds")):
            with self.on_elements(self.tensor_block):
                self.emit("cf.assert", [self.condition(condition)], (), {"msg": string(message)})
            self.remember((condition.meaning.exact, "holds"), True)
