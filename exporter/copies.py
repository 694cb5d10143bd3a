"""Which of a graph's outputs must be copies, and how they can be made, to suit onnxruntime."""

from __future__ import annotations

from xdsl.ir import Block, SSAValue
from xdsl.traits import Pure

from ..dialects.dtypes import STRING
from ..dialects.onnx import OnnxOp, ops
from ..dialects.onnx.base import RegionOp
from ..dialects.specs import TensorSpec, spec_of, tensor_spec
from .types import maps_type


def needs_no_copy(value: SSAValue, block: Block, index: int) -> bool:
    """Whether a body may give its own input as that output.

    onnxruntime reuses a counter's and a Scan's buffers, so those give garbage with no Identity.
    """
    if not isinstance(block.parent_op(), ops.Loop) or value not in block.args[1:]:
        return False
    if isinstance(spec_of(value.type), TensorSpec):
        return block.args.index(value) == index + 1
    return index == _results(block).index(value)


def is_made_twice(op: OnnxOp) -> bool:
    """Identity takes no maps, nor sequences and optionals before opset 16."""
    is_tensor = isinstance(spec_of(op.result.type), TensorSpec) and not maps_type(op.result)
    is_copied = is_tensor or (op.opset >= 16 and not op.domain)
    return not is_copied and len(op.results) == 1 and op.has_trait(Pure)


def would_be_emptied(block: Block, index: int) -> bool:
    """onnxruntime moves the strings out of a Loop's scan output, whoever else holds them."""
    if not isinstance(block.parent_op(), ops.Loop) or index < len(block.args) - 1:
        return False
    value = _results(block)[index]
    owner = value.owner
    is_own = isinstance(owner, OnnxOp) and owner.parent is block
    is_new = is_own and not isinstance(owner, ops.Identity | RegionOp)
    return tensor_spec(value.type).dtype is STRING and not is_new


def _results(block: Block) -> list[SSAValue]:
    return list(block.last_op.operands) if block.last_op else []
