"""TensorProto and SparseTensorProto, as constants."""

from __future__ import annotations

import math

import numpy as np

from ..dialects import dtypes
from ..dialects.constants import Elements, PackedElements
from ..dialects.diagnostics import Invalid
from ..dialects.dtypes import DType
from ..support.limits import MAX_RANK
from .external_data import ExternalData
from .wire import Message

DIMS, DATA_TYPE, SEGMENT, FLOATS, INT32S, STRINGS, INT64S, NAME, RAW_DATA = range(1, 10)
DOUBLES, UINT64S, EXTERNAL_DATA, DATA_LOCATION = 10, 11, 13, 14
SPARSE_VALUES, SPARSE_INDICES, SPARSE_DIMS = 1, 2, 3
_FIXED_WIDTH_FIELD = {
    dtypes.F32: FLOATS,
    dtypes.C64: FLOATS,
    dtypes.F64: DOUBLES,
    dtypes.C128: DOUBLES,
}
_VARINT_FIELD = {dtypes.I64: INT64S, dtypes.U32: UINT64S, dtypes.U64: UINT64S}
_MAX_DENSIFIED_BYTES = 2 << 30


def element_dtype(code: int) -> DType:
    if code not in dtypes.BY_ONNX_CODE:
        raise Invalid(f"has element type {code}, which ONNX does not define")
    return dtypes.BY_ONNX_CODE[code]


def _shape(sizes: list[int]) -> tuple[int, ...]:
    if min(sizes, default=0) < 0 or len(sizes) > MAX_RANK or math.prod(filter(None, sizes)) >> 58:
        raise Invalid(f"has the impossible shape {sizes[:MAX_RANK]}")
    return tuple(sizes)


def read_tensor(tensor: Message, external: ExternalData) -> Elements:
    dtype, shape = element_dtype(tensor.integer(DATA_TYPE)), _shape(tensor.integers(DIMS))
    count = math.prod(shape)
    if SEGMENT in tensor:
        raise Invalid("is stored in segments, which no ONNX tool reads")
    if dtype is dtypes.STRING:
        strings = tuple(bytes(view) for view in tensor.views(STRINGS))
        if len(strings) != count:
            raise Invalid(f"holds {len(strings)} strings, but shape {list(shape)} needs {count}")
        return Elements(dtype, shape, strings)
    bits = dtype.stored_bits
    if tensor.integer(DATA_LOCATION):
        entries = {entry.string(1): entry.string(2) for entry in tensor.messages(EXTERNAL_DATA)}
        data = external.read(entries, (count * bits + 7) // 8)
    elif RAW_DATA in tensor and len(tensor.views(RAW_DATA)[-1]):
        data = tensor.views(RAW_DATA)[-1]
    elif dtype in _FIXED_WIDTH_FIELD:
        data = tensor.joined(_FIXED_WIDTH_FIELD[dtype])
    else:
        numbers = np.array(tensor.integers(_VARINT_FIELD.get(dtype, INT32S)), np.int64)
        data = memoryview(numbers.astype(f"<u{dtype.itemsize}").tobytes())
        if bits == 6:  # Alone among the narrow types, it is not packed in this field.
            data, bits = memoryview((numbers & 0x3F).astype(np.uint8).tobytes()), 8
    if len(data) != (needed := (count * bits + 7) // 8):
        raise Invalid(f"holds {len(data)} bytes, but {dtype}{list(shape)} needs {needed}")
    if bits < 8:
        return PackedElements(dtype, shape, data if len(data) > 256 else bytes(data))
    if dtype is dtypes.BOOL:
        return Elements(dtype, shape, (np.frombuffer(data, np.uint8) != 0).tobytes())
    return Elements(dtype, shape, data if len(data) > 256 else bytes(data))


def read_sparse_tensor(tensor: Message, external: ExternalData) -> Elements:
    values = read_tensor(tensor.message(SPARSE_VALUES), external).to_array()
    indices = read_tensor(tensor.message(SPARSE_INDICES), external).to_array()
    shape = _shape(tensor.integers(SPARSE_DIMS))
    if math.prod(shape) * values.itemsize > _MAX_DENSIFIED_BYTES:
        raise Invalid(f"is sparse with shape {list(shape)}, which is too large to make dense")
    dense = np.full(shape, "" if values.dtype == object else 0, values.dtype)
    try:
        flat = indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), shape)
        dense.reshape(-1)[flat] = values
    except (IndexError, ValueError, TypeError):
        raise Invalid("has sparse indices that do not fit its shape and values") from None
    return Elements.from_array(dense)
