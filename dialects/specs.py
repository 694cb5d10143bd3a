"""One description of a value's type, whichever dialect spells it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple, cast

from xdsl.dialects import builtin
from xdsl.ir import Attribute

from . import dtypes, onnx_types, torch_types
from .dtypes import DType
from .xdsl_internals import new_data, new_tensor_type

Shape = tuple[int | None, ...]


class TensorSpec(NamedTuple):
    """`None` stands for an element type, a rank or a size that is not known."""

    dtype: DType | None
    shape: Shape | None = None

    def __str__(self) -> str:
        sizes = ["*"] if self.shape is None else ["?" if n is None else str(n) for n in self.shape]
        return f"{self.dtype or 'tensor'}[{','.join(sizes)}]"


@dataclass(frozen=True)
class SequenceSpec:
    element: Spec

    def __str__(self) -> str:
        return f"sequence of {self.element}"


@dataclass(frozen=True)
class OptionalSpec:
    element: Spec

    def __str__(self) -> str:
        return f"optional {self.element}"


Spec = TensorSpec | SequenceSpec | OptionalSpec
NONE_TYPE = builtin.NoneType()


def spec_of(type_: Attribute) -> Spec | None:
    """What `type_` describes, or None if it is no tensor, sequence or optional."""
    # Kept on the attribute, because hashing an xDSL type costs more than describing it.
    known = vars(type_)
    if "spec" not in known:
        known["spec"] = _describe(type_)
    return known["spec"]


def tensor_spec(type_: Attribute) -> TensorSpec:
    """As `spec_of`, with nothing known of a type that is no tensor's."""
    return spec if isinstance(spec := spec_of(type_), TensorSpec) else TensorSpec(None)


def is_absent(type_: Attribute) -> bool:
    """Whether a value of this type stands for an operand or result that is left out."""
    return type(type_) in (builtin.NoneType, torch_types.NoneType)


def dtype_of(element: Attribute | None) -> DType | None:
    if element is None:
        return None
    known = vars(element)
    if "dtype" not in known:
        known["dtype"] = dtypes.BY_MLIR.get(str(element))
    return known["dtype"]


def _describe(type_: Attribute) -> Spec | None:
    if isinstance(type_, torch_types.ValueTensorType):
        return TensorSpec(dtype_of(type_.element), type_.shape)
    if isinstance(type_, builtin.UnrankedTensorType):
        return TensorSpec(dtype_of(cast("builtin.AnyUnrankedTensorType", type_).element_type))
    if isinstance(type_, builtin.TensorType):
        tensor = cast("builtin.TensorType[Attribute]", type_)
        shape = tuple(None if size < 0 else size for size in tensor.get_shape())
        return TensorSpec(dtype_of(tensor.element_type), shape)
    if isinstance(type_, onnx_types.SequenceType | torch_types.ListType):
        return (element := spec_of(type_.data)) and SequenceSpec(element)
    if isinstance(type_, onnx_types.OptionalType | torch_types.OptionalType):
        return (element := spec_of(type_.data)) and OptionalSpec(element)
    return None


@cache
def element_type(dtype: DType, signed: bool = False) -> Attribute:
    """The MLIR type of an element. The torch dialect's integers are `signed`."""
    if dtype.kind == "string":
        return torch_types.STR if signed else onnx_types.STRING
    if dtype.kind == "complex":
        return builtin.ComplexType(builtin.f32 if dtype.bits == 64 else builtin.f64)
    if dtype.kind == "float":
        return getattr(builtin, dtype.mlir)
    if dtype.kind == "uint":
        return builtin.IntegerType(dtype.bits, builtin.Signedness.UNSIGNED)
    if dtype.kind == "int" and signed:
        return builtin.IntegerType(dtype.bits, builtin.Signedness.SIGNED)
    return builtin.IntegerType(dtype.bits)


@lru_cache(maxsize=8192)
def onnx_type(spec: Spec, signed: bool = False) -> Attribute:
    """The type in the onnx dialect. With `signed`, the type of a torch literal's elements."""
    if isinstance(spec, SequenceSpec):
        return onnx_types.SequenceType(onnx_type(spec.element))
    if isinstance(spec, OptionalSpec):
        return onnx_types.OptionalType(onnx_type(spec.element))
    element = NONE_TYPE if spec.dtype is None else element_type(spec.dtype, signed)
    if spec.shape is None:
        return builtin.UnrankedTensorType(element)
    sizes = (builtin.DYNAMIC_INDEX if size is None else size for size in spec.shape)
    return new_tensor_type(element, sizes)


@lru_cache(maxsize=8192)
def torch_type(spec: Spec) -> Attribute:
    if isinstance(spec, SequenceSpec):
        return torch_types.ListType(torch_type(spec.element))
    if isinstance(spec, OptionalSpec):
        return torch_types.OptionalType(torch_type(spec.element))
    element = spec.dtype and element_type(spec.dtype, signed=True)
    type_ = new_data(torch_types.ValueTensorType, (spec.shape, element))
    vars(type_)["spec"] = spec
    return type_


def compatible(first: Spec, second: Spec) -> bool:
    """Whether some value has both types."""
    if not isinstance(first, TensorSpec) or not isinstance(second, TensorSpec):
        if isinstance(first, TensorSpec) or isinstance(second, TensorSpec):
            return False
        return type(first) is type(second) and compatible(first.element, second.element)
    if first.dtype and second.dtype and first.dtype is not second.dtype:
        return False
    if first.shape is None or second.shape is None:
        return True
    return len(first.shape) == len(second.shape) and all(
        a is None or b is None or a == b for a, b in zip(first.shape, second.shape)
    )


def refined(declared: TensorSpec, inferred: TensorSpec) -> TensorSpec:
    """`inferred`, and what `declared` adds to it unless the two conflict."""
    if declared.shape is None or not compatible(declared, inferred):
        return inferred
    sizes = zip(declared.shape, declared.shape if inferred.shape is None else inferred.shape)
    return TensorSpec(inferred.dtype, tuple(old if new is None else new for old, new in sizes))


def innermost(spec: Spec) -> TensorSpec:
    return spec if isinstance(spec, TensorSpec) else innermost(spec.element)


def with_innermost(spec: Spec, tensor: TensorSpec) -> Spec:
    if isinstance(spec, TensorSpec):
        return tensor
    return type(spec)(with_innermost(spec.element, tensor))


def storage_spec(spec: Spec) -> Spec:
    """`spec` with the element type that holds its values in the torch dialect."""
    dtype, shape = innermost(spec)
    if dtype is None or dtype.storage is dtype:
        return spec
    return with_innermost(spec, TensorSpec(dtype.storage, shape))


def without_shape(spec: Spec) -> Spec:
    return with_innermost(spec, TensorSpec(innermost(spec).dtype))
