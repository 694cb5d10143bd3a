"""A plugin for targets that have no heap. See docs/guides/riscv.md."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, StringAttr, TensorType

from xdsl_onnx.extension import Unsupported
from xdsl_onnx.rewrite import rewrite_pass


@rewrite_pass("static-buffers")
def static_buffers(op: memref.AllocOp | memref.DeallocOp):
    """Give each buffer a global of its own, so that the code calls neither malloc nor free."""
    if isinstance(op, memref.DeallocOp):
        return []
    if op.operands:
        raise Unsupported("has a size that is only known at run time: fix it with --shape")
    block, type_ = op.get_toplevel_object().body.block, op.memref.type
    name = f"buffer_{len(block.ops)}"
    tensor_type = TensorType(type_.element_type, type_.get_shape())
    zeros = DenseIntOrFPElementsAttr.from_list(tensor_type, [0])
    block.add_op(memref.GlobalOp.get(StringAttr(name), type_, zeros))
    return memref.GetGlobalOp(name, type_)
