"""Each kernel as a call. Those that differ only in their buffers and sizes share one function."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import SymbolRefAttr, UnitAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Block, Region, SSAValue

from ....dialects.dtypes import F32, I16
from ....lowering.linalg.builder.emitter import segments
from ....lowering.linalg.builder.types import INDEX
from ....lowering.loops.buffers.bufferization import allocate
from ....lowering.loops.buffers.kernels import Kernel
from ....lowering.loops.buffers.symbols import Symbols
from ....lowering.loops.byte_weights import has_small_pairs
from ....lowering.loops.program.expressions import (
    Expr,
    interned,
    load,
    loop,
    parts,
    rebuilt,
    tensor,
    variable,
)
from ....lowering.loops.program.indices import ONE, ZERO, flattened, product, strides_of, terms
from ....lowering.loops.program.values import is_literal, literal
from ....lowering.loops.writing.emitter import Emitter
from ....lowering.loops.writing.types import buffer_type, slice_properties
from ....lowering.sizes import INT64_MAX, INT64_MIN, MAX_SIZE
from ..machine import Machine
from .building import OPEN, KernelBuilder, Packing
from .choosing import schedule
from .nests import Nest, Parameter

KERNEL = "xdsl_onnx.kernel"
"""On a function that a schedule wrote: the name of that schedule."""


class _Function(NamedTuple):
    name: SymbolRefAttr
    parameters: Sequence[Expr | Packing]


class Outliner:
    def __init__(self, symbols: Symbols, machine: Machine) -> None:
        self._symbols, self._machine = symbols, machine
        self._functions: dict[Nest, _Function] = {}
        self._packed: dict[tuple[Expr, Packing | None], Expr] = {}

    def __call__(self, b: Emitter, kernel: Kernel) -> None:
        own = load(kernel.target, kernel.indices)
        if own in parts(kernel.value):  # A schedule may compute an element twice.
            copy = allocate(b, tensor(own.dtype, kernel.shape))
            self(b, Kernel(copy, [ZERO] * len(kernel.loops), kernel.loops, kernel.value))
            self(b, Kernel(kernel.target, kernel.offsets, kernel.loops, load(copy, kernel.loops)))
            b.emit("memref.dealloc", [b.value(copy)])
        else:
            self.call(b, kernel)

    def call(self, b: Emitter, kernel: Kernel) -> str:
        """Gives the function's name."""
        nest, given = _Abstraction(kernel).nest()
        if nest not in self._functions:
            self._functions[nest] = self._function(nest, list(given))
        name, parameters = self._functions[nest]
        operands = [
            self._argument(b, given[x.source], x)
            if isinstance(x, Packing)
            else self._argument(b, given[x])
            for x in parameters
        ]
        b.emit("func.call", operands, (), {"callee": name})
        return name.string_value()

    def _function(self, nest: Nest, parameters: Sequence[Expr]) -> _Function:
        b = KernelBuilder(block := Block(), self._machine)
        for each in parameters:
            b.add_parameter(each)
        kind = schedule(b, nest)
        b.emit("func.return")
        used = [x for x, argument in zip(b.parameters, block.args) if argument.first_use]
        for argument in [x for x in block.args if x.first_use is None]:
            block.erase_arg(argument)
        name = self._symbols.new_name(kind)
        function = FuncOp(name, (block.arg_types, ()), Region(block), "private")
        function.attributes[KERNEL] = UnitAttr()
        self._symbols.added.append(function)
        for call in (op for op in function.walk() if isinstance(op, CallOp)):
            self._symbols.declare(call)
        return _Function(SymbolRefAttr(name), used)

    def _argument(self, b: Emitter, node: Expr, packing: Packing | None = None) -> SSAValue:
        if node.op != "tensor":
            return b.value(node)
        if packing:
            if (node, packing) not in self._packed:
                self._packed[node, packing] = literal(packing.applied(node.attr.array), node.dtype)
            node = self._packed[node, packing]
        flat = interned("flat", node.dtype, 0, (node,), None)
        if not b.is_bound(flat):
            operands = b.values((node, product(node.args)))
            properties = slice_properties([ZERO], [OPEN], [ONE]) | segments(1, 0, 1, 0)
            type_ = buffer_type(node.dtype, [OPEN])
            b.bind(flat, b.emit("memref.reinterpret_cast", operands, [type_], properties)[0])
        return b.value(flat)


def _is_a_layers_own(node: Expr) -> bool:
    """Of a constant: a zero point, or a float that is not round, such as a scale."""
    if node.dtype is not F32:
        return node.dtype is I16 and node.known != 0
    (bits,) = struct.unpack("Q", struct.pack("d", node.known))
    return node.known == node.known and bits % (1 << 40) != 0


class _Abstraction:
    """Numbers a kernel's loops, buffers and outer values in the order in which they appear."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._done: dict[Expr, Expr] = {}
        self._given: dict[Expr, Expr] = {}
        self._serials = iter(range(1, 1 << 20))
        folds = (x for x in parts(kernel.value) if x.op == "fold")
        self._carried = {x for fold in folds for x in fold.args[1 : fold.attr + 1]}

    def nest(self) -> tuple[Nest, dict[Expr, Expr]]:
        """Also what each parameter stands for."""
        kernel = self._kernel
        if self._is_outer(kernel.value):
            loops, index = _any_box(kernel)
            value = self._parameter(kernel.value)
            return Nest(
                self._of(kernel.target), self._of(index), self._loops(loops), value
            ), self._given
        loops = self._loops(kernel.loops)
        target, index = self._flat(kernel.target, kernel.indices)
        return Nest(target, index, loops, self._of(kernel.value)), self._given

    def _loops(self, loops: Sequence[Expr]) -> tuple[Expr, ...]:
        return tuple(self._of(x) for x in loops if x is not ZERO)

    def _is_outer(self, node: Expr) -> bool:
        """Whether the caller can compute it. A check is made only if an element reaches it."""
        is_fixed = all(x.op == "variable" and x not in self._carried for x in node.free)
        return is_fixed and not node.can_fail

    def _flat(self, source: Expr, indices: Sequence[Expr]) -> tuple[Expr, Expr]:
        strides = strides_of([ONE, *map(self._of, source.args[1:])])
        return self._of(source), flattened(map(self._of, indices), strides)

    def _parameter(self, node: Expr) -> Expr:
        is_size = node.dtype is INDEX and node.low >= 0 and node.high <= 2**62
        low, high = (0, MAX_SIZE) if is_size else (INT64_MIN, INT64_MAX)
        self._given[made := variable(node.dtype, low, high, serial=next(self._serials))] = node
        return made

    def _of(self, node: Expr) -> Expr:
        if node not in self._done:
            self._done[node] = self._made(node)
        return self._done[node]

    def _made(self, node: Expr) -> Expr:
        if node.op == "constant":
            return self._parameter(node) if _is_a_layers_own(node) else node
        if node.op == "tensor":
            identity = Parameter(next(self._serials), is_literal(node), has_small_pairs(node))
            made = tensor(node.dtype, (), identity)
            self._given[made] = node
            return made
        if node.op == "loop":
            return loop(self._of(node.args[0]), next(self._serials))
        if node in self._carried:
            return variable(node.dtype, serial=next(self._serials))
        if node.op == "load":
            source, index = self._flat(node.args[0], node.args[1:])
            return load(source, [index])
        is_product = node.op == "polynomial" and sum(map(bool, terms(node))) == 1
        if not is_product and node.op != "fold" and self._is_outer(node):
            return self._parameter(node)
        return rebuilt(node, [*map(self._of, node.args)])


def _any_box(kernel: Kernel) -> tuple[list[Expr], Expr]:
    """Loops and an index whose sizes are all hidden, so that most fills are one function."""
    strides, runs = strides_of(kernel.target.args), list[tuple[Expr, Expr]]()
    for size, stride in zip(kernel.shape, strides):
        if runs and runs[-1][1] is size * stride:
            runs[-1] = runs[-1][0] * size, stride
        elif size is not ONE:
            runs.append((size, stride))
    tags = iter(range(2 * len(runs) + 1))

    def hidden(size: Expr) -> Expr:
        return interned("size", INDEX, 0, (size,), next(tags))

    loops = [loop(hidden(size)) for size, _ in runs]
    steps = [stride if stride is ONE else hidden(stride) for _, stride in runs]
    return loops, hidden(flattened(kernel.offsets, strides)) + flattened(loops, steps)
