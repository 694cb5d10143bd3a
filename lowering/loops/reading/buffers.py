"""A linalg op on buffers as a kernel, so that the passes after bufferization can be used alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import MemRefType, NoneAttr, UnitAttr
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.memref import GetGlobalOp
from xdsl.ir import Operation, SSAValue

from ....dialects.diagnostics import Unsupported
from ...linalg.builder.types import INDEX, INDEX_TYPE
from ...sizes import MAX_SIZE
from ..buffers.kernels import Kernel
from ..program.expressions import Expr, constant, load, parts, rewriting, tensor, variable
from ..program.indices import ONE, ZERO
from ..program.values import stored_literal
from ..writing.emitter import Emitter
from .scalars import BodyReader, element_dtype, scalar_op
from .tensors import mixed


class KernelReader(BodyReader):
    """The values that an op takes from outside are bound in `b`."""

    def __init__(self, b: Emitter, globals_: Mapping[str, Operation]) -> None:
        super().__init__()
        self._b, self._globals = b, globals_
        self._views: dict[Expr, tuple[Expr, Sequence[Expr]]] = {}

    def kernels(self, op: LinalgStructuredOperation) -> list[Kernel]:
        at_home = rewriting(
            lambda x: (
                load(*self._home(x.args[0], map(at_home, x.args[1:]))) if x.op == "load" else None
            )
        )
        made, outputs = list[Kernel](), [*map(self.value, op.outputs)]
        for output, (loops, value) in zip(outputs, self.structured(op)):
            reads = {x for x in parts(value) if x.op == "load" and x.args[0] in outputs}
            if reads - {load(output, loops)}:
                raise Unsupported("cannot be compiled: it reads other elements of what it writes")
            target, offsets = self._home(output, (ZERO for _ in loops))
            made.append(Kernel(target, offsets, loops, at_home(value)))
        return made

    def _home(self, view: Expr, indices: Iterator[Expr]) -> tuple[Expr, list[Expr]]:
        if view not in self._views:
            return view, list(indices)
        source, offsets = self._views[view]
        return self._home(source, (a + b for a, b in zip(offsets, indices)))

    def value(self, ssa: SSAValue) -> Expr:
        if ssa not in self.values:
            self.values[ssa] = self._outer(ssa)
        return self.values[ssa]

    def _size(self, ssa: SSAValue) -> Expr:
        if ssa not in self.values:
            self._b.bind(size := variable(INDEX, 0, MAX_SIZE), ssa)
            self.values[ssa] = size
        return self.values[ssa]

    def _outer(self, ssa: SSAValue) -> Expr:
        b, dtype = self._b, element_dtype(ssa.type)
        owner: Any = ssa.owner
        name = owner.name if isinstance(owner, Operation) else ""
        if name == "arith.constant":
            return scalar_op(owner, ())
        if isinstance(owner, GetGlobalOp):
            stored = self._globals[owner.name_.string_value()]
            value = stored.properties["initial_value"]
            if "constant" in stored.properties and not isinstance(value, UnitAttr):
                return stored_literal(value, dtype, stored.location)
        if name == "memref.subview":
            return self._subview(owner)
        b.bind(
            node := self._buffer(ssa) if isinstance(ssa.type, MemRefType) else variable(dtype), ssa
        )
        return node

    def _buffer(self, ssa: SSAValue) -> Expr:
        b, shape = self._b, list[Expr]()
        type_: Any = ssa.type
        if not isinstance(type_.layout, NoneAttr):
            raise Unsupported("cannot be compiled: a buffer is neither dense nor a subview")
        is_new = isinstance(ssa.owner, Operation) and ssa.owner.name == "memref.alloc"
        given = iter(ssa.owner.operands if isinstance(ssa.owner, Operation) else ())
        for axis, size in enumerate(type_.get_shape()):
            if size >= 0 or is_new:
                shape.append(constant(size) if size >= 0 else self._size(next(given)))
            else:
                shape.append(variable(INDEX, 0, MAX_SIZE))
                operands = [ssa, b.value(constant(axis))]
                b.bind_if_used(shape[-1], b.create("memref.dim", operands, [INDEX_TYPE]))
        return tensor(element_dtype(type_), shape)

    def _subview(self, op: Operation) -> Expr:
        source, dynamic = self.value(op.operands[0]), map(self._size, op.operands[1:])
        offsets, sizes, strides = (
            mixed(op, f"static_{x}", dynamic) for x in ("offsets", "sizes", "strides")
        )
        type_: Any = op.results[0].type
        if any(x is not ONE for x in strides) or len(sizes) != type_.get_num_dims():
            raise Unsupported("cannot be compiled: a subview has strides, or drops axes")
        self._views[view := tensor(source.dtype, sizes)] = source, offsets
        return view
