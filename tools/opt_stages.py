"""xDSL's own passes on linalg need buffers, and fail obscurely or do nothing without them."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.passes import ModulePass

from ..dialects.diagnostics import Error

_ON_BUFFERS = (
    *("convert-linalg-to-loops", "convert-linalg-to-memref-stream", "test-lower-linalg-to-snitch"),
    *("memref-stream", "convert-memref-stream"),
)


def require_stage(pass_: ModulePass, module: ModuleOp) -> None:
    if not pass_.name.startswith(_ON_BUFFERS):
        return
    ops = [op for op in module.walk() if op.name.startswith(("linalg.", "memref_stream."))]
    if any(isinstance(type_, TensorType) for op in ops for type_ in op.operand_types):
        first = "--linalg-bufferize"
    elif not ops and any(op.name.startswith(("onnx.", "torch.")) for op in module.walk()):
        first = "--onnx-to-linalg=plain=true --linalg-bufferize"
    else:
        return
    raise Error(f"pass '{pass_.name}' takes linalg on memrefs: run {first} first")
