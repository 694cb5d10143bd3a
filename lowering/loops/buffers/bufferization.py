"""Tensors become buffers, each freed after its last use.

A block owns what it allocates, what its ops return, and the values that its loop carries. It only
borrows a function's arguments, constants, and what an outer block owns. A buffer is changed in
place or handed on only by its owner, at its last use. Otherwise it is copied first.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from xdsl.dialects.builtin import (
    MemRefType,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
)
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from ....dialects.diagnostics import Diagnostic, Error
from ....dialects.functions import RESULTS_LIKE
from ...linalg.builder.emitter import segments
from ..program.expressions import Expr, load, loop, rewriting, tensor
from ..program.indices import ZERO
from ..program.steps import Assemble, Body, Compute, Let, Opaque, Unranked, Update, tensors_used
from ..writing.emitter import Emitter
from ..writing.functions import FunctionWriter
from ..writing.types import buffer_type
from .external import is_external, shape_operands
from .kernels import Kernel, KernelWriter
from .planning import Plan
from .strips import write_strips
from .symbols import Symbols

_HANDING_ON = ("scf.for", "scf.while", "scf.yield", "scf.condition", "func.return", "tensor.cast")


def as_buffer(type_: Any) -> Attribute:
    if isinstance(type_, UnrankedTensorType):
        return UnrankedMemRefType.from_type(type_.element_type)  # pyright: ignore
    is_tensor = isinstance(type_, TensorType)
    return MemRefType(type_.element_type, type_.get_shape()) if is_tensor else type_  # pyright: ignore


def allocate(b: Emitter, buffer: Expr, op: str = "memref.alloc") -> Expr:
    sizes, type_ = b.dynamic(buffer.args), buffer_type(buffer.dtype, buffer.args)
    b.bind(buffer, b.emit(op, sizes, [type_], segments(len(sizes), 0))[0])
    return buffer


class BufferWriter(FunctionWriter):
    dialect = "memref"

    def __init__(
        self, function: FuncOp, symbols: Symbols, write_kernel: KernelWriter, in_strips: bool
    ) -> None:
        super().__init__(function)
        self._symbols, self.write_kernel, self._in_strips = symbols, write_kernel, in_strips
        self.inherited: Sequence[Expr] = ()
        """The buffers that each branch of the `scf.if` at hand takes over."""

    def converted(self, type_: Attribute) -> Attribute:
        return as_buffer(type_)

    def literal(self, b: Emitter, node: Expr) -> Operation:
        return self._symbols.get_global(b, node)

    def with_element_type(self, type_: Any, element: Attribute) -> Attribute:
        if isinstance(type_, UnrankedMemRefType):
            return UnrankedMemRefType.from_type(element)
        return MemRefType(element, type_.get_shape())

    def steps(self, body: Body, holder: Opaque | None) -> None:
        inherited = self.inherited
        carried = [x for x in body.arguments if holder and x.op == "tensor"]
        _BlockWriter(self, Plan(body, self._in_strips), [*inherited, *carried]).write()
        self.inherited = inherited


class _BlockWriter:
    def __init__(self, function: BufferWriter, plan: Plan, owned: Iterable[Expr]) -> None:
        self._function, self._plan, self.b = function, plan, function.b
        self._owned = dict.fromkeys(owned)
        self._position = 0
        self._at_home = rewriting(self._load_at_home)

    def write(self) -> None:
        dead = [x for x in self._owned if x not in self._plan.last_uses]
        for position, step in enumerate(self._plan.steps):
            for buffer in filter(self._owned.__contains__, dead):
                self._free(buffer)
            self._position, dead = position, self._plan.dying[position]
            self.b.location = step.location
            if isinstance(step, Let):
                self._function.let(Let(step.result, self._at_home(step.value), step.location))
            elif group := self._plan.strips.get(step):
                self._allocate(group[-1].result)
                write_strips(self.b, group, self._fill, self._free)
            elif isinstance(step, Compute):
                self._fill(step.result, [ZERO] * len(step.loops), step.loops, step.value)
            elif isinstance(step, Assemble):
                self._assemble(step)
            elif isinstance(step, Update):
                self._update(step)
            else:
                self._opaque(step)

    def _is_dead(self, buffer: Expr) -> bool:
        """After the step at hand."""
        return self._plan.last_uses.get(buffer, -1) <= self._position

    def _free(self, buffer: Expr) -> None:
        del self._owned[buffer]
        self.b.emit("memref.dealloc", [self.b.value(buffer)])

    def _load_at_home(self, node: Expr) -> Expr | None:
        if node.op != "load":
            return None
        root, offsets = self._plan.home(node.args[0])
        return load(root, [a + self._at_home(b) for a, b in zip(offsets, node.args[1:])])

    def _allocate(self, x: Expr) -> None:
        if not self.b.is_bound(root := self._plan.home(x)[0]):
            self._owned[allocate(self.b, root)] = None

    def _fill(self, x: Expr, offsets: Sequence[Expr], loops: Sequence[Expr], value: Expr) -> None:
        self._allocate(x)
        root, outer = self._plan.home(x)
        kernel = Kernel(root, [a + b for a, b in zip(outer, offsets)], loops, self._at_home(value))
        if ZERO not in kernel.shape:
            self._function.write_kernel(self.b, kernel)

    def _copy(self, source: Expr, target: Expr, offsets: Sequence[Expr]) -> None:
        loops = [loop(size) for size in source.args]
        self._fill(target, offsets, loops, load(source, loops))

    def _assemble(self, step: Assemble) -> None:
        root, outer = self._plan.home(step.result)
        for part, offsets in zip(step.parts, step.offsets):
            if self._plan.home(part) != (root, [a + b for a, b in zip(outer, offsets)]):
                self._copy(part, step.result, offsets)
        inner, whole = step.parts[0].args, step.result.args
        for axis, (low, high) in enumerate(step.widths):
            assert step.fill is not None
            for start, width in ((ZERO, low), (low + inner[axis], high)):
                offsets = [*step.offsets[0][:axis], start, *[ZERO] * len(whole[axis + 1 :])]
                loops = [loop(size) for size in (*inner[:axis], width, *whole[axis + 1 :])]
                self._fill(step.result, offsets, loops, step.fill)

    def _taken(self, x: Expr, may_move: bool = True) -> SSAValue:
        """A buffer with the elements of `x`, which the caller then owns."""
        if not (may_move and x in self._owned and self._is_dead(x)):
            if isinstance(x.attr, Unranked):
                raise Error("a tensor without a rank cannot be copied in compiled code")
            self._copy(x, x := tensor(x.dtype, x.args), [ZERO] * len(x.args))
        del self._owned[x]
        return self.b.value(x)

    def _update(self, step: Update) -> None:
        self.b.bind(step.result, self._taken(step.target, step.source is not step.target))
        self._owned[step.result] = None
        if step.source.op == "tensor":
            self._copy(step.source, step.result, step.offsets)
        else:
            self.b.store(step.source, step.result, step.offsets)

    def _opaque(self, step: Opaque) -> None:
        op, function = step.op, self._function
        if not op.name.startswith(("scf.", "func.")) and op.name not in (
            "tensor.cast",
            "tensor.bitcast",
        ):
            raise Error(Diagnostic.at(op, "cannot be compiled: lower it to linalg or to a call"))
        inner = {x for region in step.regions for each in region.steps for x in tensors_used(each)}
        operands: list[SSAValue] = []
        for place, x in enumerate(step.operands):
            if x.op == "tensor" and op.name in _HANDING_ON:
                operands.append(
                    self._taken(x, x not in inner and x not in step.operands[place + 1 :])
                )
            else:
                operands.append(self.b.value(x))
        function.inherited = []
        if op.name == "scf.if" and op.regions[1].first_block:
            function.inherited = [x for x in self._owned if self._is_dead(x)]
            self._owned = {x: None for x in self._owned if not self._is_dead(x)}
        for buffer in list(self._owned) if op.next_op is None else ():
            self._free(buffer)
        if op.name == "tensor.cast":
            function.define(
                step.results, [function.cast(operands[0], as_buffer(op.result_types[0]))]
            )
        elif (
            isinstance(op, CallOp)
            and is_external(op)
            and any(x.op == "tensor" for x in step.results)
        ):
            self._external_call(step, op, operands)
        else:
            function.opaque(step, operands)
        self._owned |= dict.fromkeys(x for x in step.results if x.op == "tensor")

    def _external_call(self, step: Opaque, op: CallOp, operands: Sequence[SSAValue]) -> None:
        """The caller allocates the results, and passes them after the operands."""
        models = shape_operands(op)
        shapes = [step.operands[i].args for i in models] or [x.args for x in step.results]
        if len(shapes) != len(step.results) or any(x.op != "tensor" for x in step.results):
            raise Error(Diagnostic.at(op, f"needs one of {RESULTS_LIKE} for each result"))
        if not models and any(size.known is None for shape in shapes for size in shape):
            raise Error(Diagnostic.at(op, f"needs {RESULTS_LIKE}, as a result has an open size"))
        given = [
            (x, x_type)
            for i, (x, x_type) in enumerate(zip(operands, op.operand_types))
            if i not in models
        ]
        made = [allocate(self.b, tensor(x.dtype, shape)) for x, shape in zip(step.results, shapes)]
        given += zip(self.b.values(made), op.result_types)
        passed = [self._function.cast(x, as_buffer(type_)) for x, type_ in given]
        self.b.emit("func.call", passed, (), {"callee": op.callee})
        self._function.define(step.results, passed[-len(made) :])
