"""xDSL's own later passes need buffers, and fail obscurely or do nothing without them."""

from __future__ import annotations

from xdsl.dialects.builtin import MemRefType, ModuleOp, TensorType
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass

from ..dialects.diagnostics import Error

_ON_BUFFERS = (
    *("convert-linalg-to-loops", "convert-linalg-to-memref-stream", "test-lower-linalg-to-snitch"),
    *("memref-stream", "convert-memref-stream"),
)
_ON_LOOPS = ("convert-arith-to-riscv", "convert-memref-to-riscv", "convert-scf-to-riscv-scf")


def require_stage(pass_: ModulePass, module: ModuleOp) -> None:
    if pass_.name in _ON_LOOPS and any(map(_is_before_loops, module.walk())):
        raise Error(f"pass '{pass_.name}' takes scalar loops: run --onnx-to-loops first")
    if not pass_.name.startswith(_ON_BUFFERS):
        return
    ops = [op for op in module.walk() if op.name.startswith(("linalg.", "memref_stream."))]
    types = [type_ for op in ops for type_ in op.operand_types]
    if any(isinstance(type_, TensorType) for type_ in types):
        first = "--linalg-bufferize"
    elif not ops and any(op.name.startswith(("onnx.", "torch.")) for op in module.walk()):
        first = "--onnx-to-linalg=plain=true --linalg-bufferize"
    elif pass_.name != "convert-linalg-to-loops" and any(map(_has_open_size, types)):
        # It would take the mark of an open size for a loop's bound.
        raise Error(f"pass '{pass_.name}' needs fixed sizes: give them with --shape or --dim")
    else:
        return
    raise Error(f"pass '{pass_.name}' takes linalg on memrefs: run {first} first")


def _is_before_loops(op: Operation) -> bool:
    return op.name.startswith("torch.") or any(isinstance(x, TensorType) for x in op.result_types)


def _has_open_size(type_: Attribute) -> bool:
    return isinstance(type_, MemRefType) and min(type_.get_shape(), default=0) < 0
