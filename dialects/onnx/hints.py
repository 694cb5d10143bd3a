"""What a file or text says of a value's shape, which may be stale."""

from __future__ import annotations

from xdsl.ir import Attribute, OpResult, SSAValue

from ..attributes import to_python
from ..specs import Spec, TensorSpec, innermost, spec_of
from .base import STORED_TYPES


def stored_spec(value: SSAValue) -> Spec | None:
    if isinstance(value, OpResult) and STORED_TYPES in value.op.attributes:
        hint: object = to_python(value.op.attributes[STORED_TYPES])[value.index]
        spec = spec_of(hint) if isinstance(hint, Attribute) else None
        return None if spec == TensorSpec(None) else spec  # The file gave a name and no type.
    spec = spec_of(value.type)
    # torch-mlir's importer writes an unknown shape as [].
    is_doubtful = value.type.name == "torch.vtensor" and spec and innermost(spec).shape == ()
    return None if is_doubtful else spec
