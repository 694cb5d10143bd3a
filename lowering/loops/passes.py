"""The passes from linalg on tensors to loops. Each can be used alone.

A pipeline reads a function once and writes it once, with no text between its steps.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TensorType, UnrankedTensorType
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.memref import GetGlobalOp
from xdsl.ir import Block, Operation, Region
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects.attributes import to_python
from ...dialects.diagnostics import Diagnostic, Error, Unsupported
from ...dialects.functions import NEEDS_WEIGHTS, WEIGHT
from ..passes import LoweringPass, Origins
from .buffers.bufferization import BufferWriter
from .buffers.kernels import KernelWriter, write_linalg, write_loops
from .buffers.symbols import Symbols
from .fills import remove_fills
from .fusion import fuse
from .integer_products import Bytes, multiply_integers
from .layout import choose_layouts
from .program.expressions import compiling
from .program.steps import Body
from .reading.buffers import KernelReader
from .reading.functions import read_function
from .winograd import use_winograd
from .writing.emitter import Emitter
from .writing.functions import like
from .writing.tensors import TensorWriter

Transform = Callable[[Body], None]


def optimizations(bytes_: Bytes | None) -> list[Transform]:
    return [fuse, choose_layouts, partial(multiply_integers, bytes_=bytes_), use_winograd]


def has_tensors(root: Operation) -> bool:
    blocks = (block for op in root.walk() for region in op.regions for block in region.blocks)
    values = (
        x for block in blocks for x in (*block.args, *(r for op in block.ops for r in op.results))
    )
    return any(isinstance(x.type, TensorType | UnrankedTensorType) for x in values)


def _require_linalg(module: ModuleOp) -> None:
    for op in module.walk():
        if op.name.startswith(("onnx.", "torch.")):
            raise Error(Diagnostic.at(op, "is not linalg yet: run --onnx-to-linalg first"))


@compiling()
def _rewritten(
    module: ModuleOp, transforms: Sequence[Transform], write: Callable[[FuncOp, Body], FuncOp]
) -> ModuleOp:
    _require_linalg(module)
    for op in module.body.ops:
        if op.name == "util.global" or WEIGHT in op.attributes:
            raise Error(Diagnostic.at(op, NEEDS_WEIGHTS))
    ops: list[Operation] = []
    for op in module.body.ops:
        if isinstance(op, FuncOp) and has_tensors(op):
            body = read_function(op)
            for transform in transforms:
                transform(body)
            ops.append(write(op, body))
        else:
            ops.append(op.clone())
    return ModuleOp(ops, dict(module.attributes), module.sym_name)


def bufferized(
    module: ModuleOp,
    transforms: Sequence[Transform],
    kernel_writer: Callable[[Symbols], KernelWriter],
    in_strips: bool = False,
) -> ModuleOp:
    """A new module, in which `kernel_writer` has written what fills each buffer."""
    symbols = Symbols(module.body.ops)
    write_kernel = kernel_writer(symbols)
    result = _rewritten(
        module,
        transforms,
        lambda op, body: BufferWriter(op, symbols, write_kernel, in_strips).write(body),
    )
    declared = {
        x.sym_name: x for x in result.body.ops if isinstance(x, FuncOp) and x.is_declaration
    }
    for call in [op for op in result.walk() if isinstance(op, CallOp)] if declared else ():
        if old := declared.pop(call.callee.root_reference, None):
            Rewriter.replace_op(old, like(old, call.operand_types, call.result_types, Region()))
    for unused in declared.values():
        Rewriter.erase_op(unused)
    result.body.block.add_ops(symbols.added)
    return result


def to_loops(module: ModuleOp) -> ModuleOp:
    return bufferized(module, [fuse], lambda _: write_loops)


@compiling()
def write_kernels(module: ModuleOp, kernel_writer: Callable[[Symbols], KernelWriter]) -> None:
    """In place of each linalg op on buffers."""
    _require_linalg(module)
    if has_tensors(module):
        raise Error("the module is still on tensors: run --linalg-bufferize first")
    symbols = Symbols(module.body.ops)
    write_kernel = kernel_writer(symbols)
    globals_ = {
        to_python(x.properties["sym_name"]): x for x in module.body.ops if x.name == "memref.global"
    }
    for op in [x for x in module.walk() if isinstance(x, LinalgStructuredOperation)]:
        b = Emitter(block := Block(), symbols.get_global)
        b.location = op.location
        try:
            for kernel in KernelReader(b, globals_).kernels(op):
                write_kernel(b, kernel)
        except Unsupported as error:
            raise Error(Diagnostic.at(op, str(error))) from None
        b.finish()
        Rewriter.inline_block(block, InsertPoint.before(op))
        Rewriter.erase_op(op)
    for op in list(module.walk()):
        if op.name in ("memref.get_global", "memref.subview") and op.results[0].first_use is None:
            Rewriter.erase_op(op)
    used = {x.name_.string_value() for x in module.walk() if isinstance(x, GetGlobalOp)}
    for name in globals_.keys() - used:
        if to_python(globals_[name].properties["sym_visibility"]) == "private":
            Rewriter.erase_op(globals_[name])
    module.body.block.add_ops(symbols.added)


class _OnTensors(LoweringPass):
    def transform(self, function: Body) -> None:
        raise NotImplementedError

    def converted(self, module: ModuleOp, origins: Origins | None) -> ModuleOp:
        transforms = [remove_fills, self.transform]
        return _rewritten(module, transforms, lambda op, body: TensorWriter(op).write(body))


@dataclass(frozen=True)
class Fuse(_OnTensors):
    """Compute tensors inside the linalg ops that read them, where that saves memory traffic."""

    name = "linalg-fuse"

    def transform(self, function: Body) -> None:
        fuse(function)


@dataclass(frozen=True)
class ChooseLayouts(_OnTensors):
    """Move the axis that vectors should run along to the end of each tensor: channels last."""

    name = "linalg-choose-layouts"

    def transform(self, function: Body) -> None:
        choose_layouts(function)


@dataclass(frozen=True)
class MultiplyIntegers(_OnTensors):
    """Take products of quantized tensors on their integers. Run it after linalg-choose-layouts.
    bytes=unsigned or bytes=signed is for machines that add four products of such bytes at once,
    and bytes=pairs for those that add two products of unsigned bytes in 16 bits."""

    name = "linalg-multiply-integers"
    bytes: Literal["signed", "unsigned", "pairs"] | None = None

    def transform(self, function: Body) -> None:
        multiply_integers(function, self.bytes)


@dataclass(frozen=True)
class Winograd(_OnTensors):
    """Take 3x3 convolutions with fewer multiplications. Run it after linalg-choose-layouts."""

    name = "linalg-winograd"

    def transform(self, function: Body) -> None:
        use_winograd(function)


@dataclass(frozen=True)
class Bufferize(LoweringPass):
    """Turn linalg on tensors into linalg on memrefs. Updates, pads and concatenations happen in
    place where they can, and each buffer is freed after its last use. With
    in-strips=true, ops that work row by row, as in attention, run together on strips of rows."""

    name = "linalg-bufferize"
    in_strips: bool = False

    def converted(self, module: ModuleOp, origins: Origins | None) -> ModuleOp:
        return bufferized(module, [remove_fills], lambda _: write_linalg, self.in_strips)


@dataclass(frozen=True)
class LinalgToLoops(ModulePass):
    """Replace each linalg op on memrefs with a nest of scalar loops."""

    name = "linalg-to-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        write_kernels(op, lambda _: write_loops)
