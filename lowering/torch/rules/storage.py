"""Constants of the types that PyTorch lacks, and their values in a storage type.

Rules see only `DType.storage`. Such a constant stays packed, as uint8, with ops that decode it.
"""

from __future__ import annotations

import math

from ....dialects import dtypes
from ....dialects.constants import Elements
from ....dialects.dtypes import F32, I8, I64, U8, DType
from ..builder import Aten, Tensor, aten_of


def unfolded(x: Tensor) -> Tensor:
    """`x` as if only run time knew it, so that no larger constant is folded from it."""
    return x if x.literal is None else Tensor(aten_of(x), x.dtype, x.shape, aten_of(x).operand(x))


def bit_fields(packed: Tensor, bits: int) -> Tensor:
    """Each byte on the last axis becomes its fields, the lowest first. `bits` divides 8."""
    aten, packed = aten_of(packed), unfolded(packed)
    if bits == 8:
        return packed
    shifts = aten.constant(range(0, 8, bits), U8)
    shifted = aten.bitwise_right_shift(aten.unsqueeze(packed, packed.rank), shifts)
    return aten.flatten(aten.bitwise_and(shifted, aten.constant(2**bits - 1, U8)), packed.rank - 1)


def values_by_code(dtype: DType) -> list[float]:
    """The number that each pattern of bits stands for, in a float type of at most 8 bits."""
    import numpy as np

    return np.arange(2**dtype.bits, dtype=np.uint8).view(dtype.numpy).astype(np.float32).tolist()


def looked_up(table: Tensor, indices: Tensor) -> Tensor:
    """The elements of a vector, in the shape of `indices`."""
    flat = indices.to(I64).reshape([indices.numel])
    return aten_of(table).index_select(table, 0, flat).reshape(indices.shape_operand)


def decoded(codes: Tensor, dtype: DType) -> Tensor:
    """The values of a type that PyTorch lacks, from its bits as uint8."""
    aten = aten_of(codes)
    if dtype.is_float:
        return looked_up(aten.constant(values_by_code(dtype), F32), codes)
    if dtype.kind == "uint":
        return codes
    return aten.bitwise_xor(codes.to(I8), aten.constant(-dtype.min, I8)) + dtype.min


def packed_rows(aten: Aten, elements: Elements) -> Tensor | None:
    """The stored bytes, if each run of the last axis fills whole ones."""
    bits, shape = elements.dtype.bits, elements.shape
    if 8 % bits or not shape or shape[-1] * bits % 8 or elements.is_splat:
        return None
    return aten.literal(Elements(U8, (*shape[:-1], shape[-1] * bits // 8), elements.packed()))


def string_codes(aten: Aten, texts: list[str]) -> list[int]:
    """Each string's index in the function's table, which grows as needed."""
    return [aten.strings.setdefault(text, len(aten.strings)) for text in texts]


def storage_constant(aten: Aten, elements: Elements) -> Tensor:
    """A constant of any element type."""
    dtype, shape = elements.dtype, elements.shape
    if dtype.storage is dtype:
        return aten.literal(elements)
    if dtype is dtypes.STRING:
        import numpy as np

        codes = string_codes(aten, elements.to_array().reshape(-1).tolist())
        return aten.constant(np.array(codes, np.int64).reshape(shape))
    if elements.count <= 1 or elements.is_splat:
        value = elements.to_array().flat[:1].astype(dtype.storage.numpy)
        return aten.literal(Elements(dtype.storage, shape, value.tobytes()))
    if 8 % dtype.bits:  # Six bits take a byte, as they do in MLIR.
        return decoded(unfolded(aten.literal(Elements(U8, shape, elements.data))), dtype)
    if rows := packed_rows(aten, elements):
        return decoded(bit_fields(rows, dtype.bits), dtype)
    size = math.ceil(elements.count * dtype.bits / 8)
    stream = bit_fields(aten.literal(Elements(U8, (size,), elements.packed())), dtype.bits)
    return decoded(aten.slice(stream, 0, 0, elements.count).reshape(shape), dtype)
