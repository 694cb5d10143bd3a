"""Replaces each op that LLVM would turn into a call, or into slow code, with plain arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ....dialects.diagnostics import Diagnostic, Error, Unsupported
from ....dialects.dtypes import F16, F32, F64, DType
from ....lowering.loops.program.expressions import Expr, broadcast, compiling, make, variable
from ....lowering.loops.reading.scalars import affine_index, element_dtype, scalar_op
from ....lowering.loops.writing.emitter import Emitter
from ..machine import Machine
from ..translation.code import lanes_of
from .functions import Functions, at_least, at_most
from .small_floats import is_small_float, narrowed, widened

_ON_BITS = ("arith.constant", "arith.bitcast", "arith.select")
_ROUNDED_DIVISIONS = ("arith.floordivsi", "arith.ceildivsi", "arith.ceildivui")
_EXTREMES = {"arith.maximumf": at_least, "arith.minimumf": at_most}


@compiling()
def expand(module: ModuleOp, machine: Machine) -> None:
    expansion = _Expansion(machine)
    pending = [op for op in module.walk() if expansion.may_change(op)][::-1]
    while pending:
        op = pending.pop()
        b = Emitter(block := Block())
        b.location = op.location
        try:
            operands = [_operand(b, x) for x in op.operands]
            if op.name == "affine.apply":  # xDSL's own passes write it.
                given: Any = op.properties["map"]
                node, expanded = None, affine_index(given.data.results[0], operands)
            else:
                expanded = expansion.expanded(node := scalar_op(op, operands))
        except Unsupported as error:
            raise Error(Diagnostic.at(op, str(error))) from None
        if expanded is not node:
            op.results[0].replace_all_uses_with(b.value(expanded))
            pending += (x for x in block.ops if x.name in _ROUNDED_DIVISIONS)
            Rewriter.inline_block(block, InsertPoint.before(op))
            Rewriter.erase_op(op)


def _operand(b: Emitter, value: SSAValue) -> Expr:
    lanes, source = lanes_of(value.type), value.owner
    if isinstance(source, Operation) and source.name == "vector.broadcast":
        source = source.operands[0].owner
    if isinstance(source, Operation) and source.name == "arith.constant":
        return broadcast(scalar_op(source, ()), lanes)
    b.bind(node := variable(element_dtype(value.type), lanes=lanes), value)
    return node


def _is_number(x: Expr) -> bool:
    known = (x.args[0] if x.op == "vector.broadcast" else x).known
    return known is not None and known == known


class _Expansion:
    def __init__(self, machine: Machine) -> None:
        self._native_half = F16 if machine.has_half_casts else None
        self._functions = Functions(machine.has_fma).by_name()
        self._names = {*self._functions, *_ROUNDED_DIVISIONS, *_EXTREMES, "math.rsqrt"}
        self._names.add("affine.apply")

    def may_change(self, op: Operation) -> bool:
        if op.name in self._names:
            return True
        if op.name in _ON_BITS or not op.name.startswith(("arith.", "math.")):
            return False
        return any(is_small_float(element_dtype(x.type)) for x in (op.operands[0], op.results[0]))

    def expanded(self, node: Expr) -> Expr:
        op, args = node.op, node.args
        if op in _ON_BITS or not args:
            return node
        if is_small_float(node.dtype) or is_small_float(args[0].dtype):
            return self._in_float32(node, [*map(self._widened, args)])
        if op in self._functions and node.dtype is F32:
            return self._functions[op](*args)
        if op == "math.rsqrt":
            return node.like(1.0) / args[0].apply("math.sqrt")
        if op in _EXTREMES:
            x, y = sorted(args, key=_is_number)
            result = _EXTREMES[op](x, y)
            return result if _is_number(y) else y.compare("uno", y).select(y, result)
        return _rounded_division(op, *args) if op in _ROUNDED_DIVISIONS else node

    def _widened(self, x: Expr) -> Expr:
        if x.dtype is self._native_half:
            return x.cast("extf", F32)
        return widened(x) if is_small_float(x.dtype) else x

    def _in_float32(self, node: Expr, args: Sequence[Expr]) -> Expr:
        dtype: DType = F32 if is_small_float(node.dtype) else node.dtype
        if node.op in ("arith.extf", "arith.truncf") and dtype is F32:
            if args[0].dtype is F64:
                raise Unsupported(f"cannot be compiled from float64 straight to {node.dtype}")
            result = args[0]
        else:
            result = self.expanded(make(node.op, dtype, *args, attr=node.attr))
        if node.dtype is self._native_half:
            return result.cast("truncf", F16)
        return narrowed(result, node.dtype) if is_small_float(node.dtype) else result


def _rounded_division(op: str, x: Expr, y: Expr) -> Expr:
    kind = op[-2:]
    quotient, rest = (x.apply(f"arith.{name}{kind}", y) for name in ("div", "rem"))
    is_inexact = rest.compare("ne", 0)
    if op == "arith.ceildivui":
        return is_inexact.select(quotient + 1, quotient)
    is_floor = op == "arith.floordivsi"
    is_off = is_inexact & (rest ^ y).compare("slt" if is_floor else "sge", 0)
    return is_off.select(quotient + (-1 if is_floor else 1), quotient)
