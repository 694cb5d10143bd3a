"""The casts between torch's tensors and the builtin ones that other dialects' ops take and give."""

from __future__ import annotations

from xdsl.ir import Attribute, SSAValue

from ...dialects.diagnostics import Unsupported
from ...dialects.specs import TensorSpec, onnx_type, spec_of, torch_type
from ...dialects.torch_c import FromBuiltinTensor, ToBuiltinTensor
from ..shape_rules import Shape, merged
from .builder import Aten, Tensor, Value


def _torch_spec(type_: Attribute) -> TensorSpec | None:
    """If it is a plain builtin tensor whose element type PyTorch has."""
    spec = spec_of(type_)
    if not isinstance(spec, TensorSpec) or spec.dtype is None or spec.dtype.torch_code is None:
        return None
    return spec if type_ == onnx_type(spec) else None


def from_builtin(aten: Aten, ssa: SSAValue) -> Value | SSAValue:
    """What ONNX's rules see of another dialect's value. The cast goes if nothing uses it."""
    if (spec := _torch_spec(ssa.type)) is None:
        return ssa
    return aten.wrap(aten.shared(FromBuiltinTensor, [ssa], torch_type(spec)), spec)


def with_sizes(
    aten: Aten, value: Value | SSAValue | None, shape: Shape | None
) -> Value | SSAValue | None:
    if shape is None or not isinstance(value, Tensor):
        return value
    known = Tensor(aten, value.dtype, merged(value.sizes, shape))
    result = aten.wrap(aten.cast(aten.operand(value), torch_type(known.spec)), known.spec)
    assert isinstance(result, Tensor)
    result.adopt_sizes(known)
    return result


def to_builtin(aten: Aten, value: Value, type_: Attribute) -> SSAValue:
    if not isinstance(value, Tensor) or (spec := _torch_spec(type_)) is None:
        raise Unsupported(f"takes {type_} from a lowered op, but torch has no cast to that")
    return builtin_of(aten, aten.cast(aten.operand(value), torch_type(spec)))


def builtin_of(aten: Aten, ssa: SSAValue) -> SSAValue:
    """The builtin tensor of the same shape and element type."""
    if not isinstance(spec := spec_of(ssa.type), TensorSpec):
        raise Unsupported(f"takes {spec or ssa.type}, which is no tensor")
    cast, type_ = ssa.owner, onnx_type(spec)
    if isinstance(cast, FromBuiltinTensor) and cast.args[0].type == type_:
        return cast.args[0]
    return aten.shared(ToBuiltinTensor, [ssa], type_)
