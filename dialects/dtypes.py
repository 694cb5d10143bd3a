"""Element types, under the names that ONNX, MLIR, PyTorch and NumPy give them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import numpy as np

Kind = Literal["bool", "int", "uint", "float", "complex", "string"]


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """One element type. There is one instance of each, so compare them with `is`."""

    name: str
    """NumPy's name."""
    kind: Kind
    bits: int
    mlir: str
    """Its spelling in the onnx dialect. The torch dialect says `si32` for `i32`."""
    onnx_name: str
    onnx_code: int
    torch_code: int | None = None
    """c10::ScalarType, if PyTorch has the type."""

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @property
    def itemsize(self) -> int:
        """Bytes per element in a constant, where a sub-byte element takes a whole byte."""
        return (self.bits + 7) // 8

    @property
    def stored_bits(self) -> int:
        """Bits per element in an ONNX file."""
        return 8 if self.kind == "bool" else self.bits

    @property
    def storage(self) -> DType:
        """Its storage type in the torch dialect. A string is stored as an index."""
        if self.torch_code is not None:
            return self
        return {"int": I8, "uint": U8, "float": F32, "string": I64}[self.kind]

    @cached_property
    def min(self) -> int:
        """The least value of an integer or boolean type."""
        return -(1 << self.bits - 1) if self.kind == "int" else 0

    @cached_property
    def max(self) -> int:
        """The greatest value of an integer or boolean type."""
        return (1 << self.bits - (self.kind == "int")) - 1

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        import numpy as np

        if self.name == "bfloat16" or self.name.startswith("float8") or 1 < self.bits < 8:
            import ml_dtypes  # Slow to import, so only models with such types pay for it.

            return np.dtype(getattr(ml_dtypes, self.name))
        return np.dtype(object if self.kind == "string" else self.name)


ALL = (
    BOOL := DType("bool", "bool", 1, "i1", "bool", 9, 11),
    I8 := DType("int8", "int", 8, "i8", "int8", 3, 1),
    I16 := DType("int16", "int", 16, "i16", "int16", 5, 2),
    I32 := DType("int32", "int", 32, "i32", "int32", 6, 3),
    I64 := DType("int64", "int", 64, "i64", "int64", 7, 4),
    U8 := DType("uint8", "uint", 8, "ui8", "uint8", 2, 0),
    U16 := DType("uint16", "uint", 16, "ui16", "uint16", 4, 27),
    U32 := DType("uint32", "uint", 32, "ui32", "uint32", 12, 28),
    U64 := DType("uint64", "uint", 64, "ui64", "uint64", 13, 29),
    F16 := DType("float16", "float", 16, "f16", "float16", 10, 5),
    BF16 := DType("bfloat16", "float", 16, "bf16", "bfloat16", 16, 15),
    F32 := DType("float32", "float", 32, "f32", "float", 1, 6),
    F64 := DType("float64", "float", 64, "f64", "double", 11, 7),
    C64 := DType("complex64", "complex", 64, "complex<f32>", "complex64", 14, 9),
    C128 := DType("complex128", "complex", 128, "complex<f64>", "complex128", 15, 10),
    F8E4M3FN := DType("float8_e4m3fn", "float", 8, "f8E4M3FN", "float8e4m3fn", 17, 24),
    F8E4M3FNUZ := DType("float8_e4m3fnuz", "float", 8, "f8E4M3FNUZ", "float8e4m3fnuz", 18, 26),
    F8E5M2 := DType("float8_e5m2", "float", 8, "f8E5M2", "float8e5m2", 19, 23),
    F8E5M2FNUZ := DType("float8_e5m2fnuz", "float", 8, "f8E5M2FNUZ", "float8e5m2fnuz", 20, 25),
    STRING := DType("string", "string", 0, "!onnx.String", "string", 8),
    F8E8M0 := DType("float8_e8m0fnu", "float", 8, "f8E8M0FNU", "float8e8m0", 24),
    DType("float6_e2m3fn", "float", 6, "f6E2M3FN", "float6e2m3", 27),
    DType("float6_e3m2fn", "float", 6, "f6E3M2FN", "float6e3m2", 28),
    DType("float4_e2m1fn", "float", 4, "f4E2M1FN", "float4e2m1", 23),
    DType("int4", "int", 4, "i4", "int4", 22),
    DType("uint4", "uint", 4, "ui4", "uint4", 21),
    DType("int2", "int", 2, "i2", "int2", 26),
    DType("uint2", "uint", 2, "ui2", "uint2", 25),
)
BY_NAME = {dtype.name: dtype for dtype in ALL}
BY_ONNX_CODE = {dtype.onnx_code: dtype for dtype in ALL}
BY_TORCH_CODE = {dtype.torch_code: dtype for dtype in ALL if dtype.torch_code is not None}
BY_MLIR = {dtype.mlir: dtype for dtype in ALL} | {
    "s" + dtype.mlir: dtype for dtype in ALL if dtype.kind == "int"
}
BY_MLIR["!torch.str"] = STRING

_BY_NUMPY: dict[object, DType] = {}


def from_numpy(dtype: np.dtype[Any]) -> DType:
    if dtype not in _BY_NUMPY:  # `dtype.name` takes microseconds.
        _BY_NUMPY[dtype] = STRING if dtype.kind in "OSU" else BY_NAME[dtype.name]
    return _BY_NUMPY[dtype]


_CATEGORY = {"bool": 0, "int": 1, "uint": 1, "float": 2, "complex": 3}


def promote(first: DType, second: DType) -> DType:
    """PyTorch's `promote_types`."""
    if first is second:
        return first
    low, high = sorted((first, second), key=lambda t: (_CATEGORY[t.kind], t.bits))
    if {low, high} == {F16, BF16}:
        return F32
    if {low, high} == {U8, I8}:
        return I16
    return C128 if low is F64 else high


def result_type(*operands: tuple[DType, int]) -> DType:
    """PyTorch's `result_type`, for operands given with their priority.

    A Python scalar has priority 0, a tensor of rank zero 1, and any other tensor 2. A lower
    priority counts only if it brings a higher category (bool, integer, float, complex).
    """
    result: DType | None = None
    for priority in (2, 1, 0):
        group: DType | None = None
        for dtype, given in operands:
            if given == priority:
                group = dtype if group is None else promote(group, dtype)
        if group is not None and result is None:
            result = group
        elif group and result and _CATEGORY[group.kind] > _CATEGORY[result.kind]:
            result = promote(result, group)
    assert result is not None
    return result
