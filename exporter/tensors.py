"""Constants as TensorProto, with their bytes in the model or in a file beside it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from onnx import TensorProto, numpy_helper

from ..dialects.constants import CHUNK_BYTES, Elements, PackedElements
from ..dialects.diagnostics import Unsupported
from ..dialects.dtypes import STRING

_LEAST_EXTERNAL_BYTES = 1024
"""Shape inference reads small tensors, such as a Reshape's sizes, and follows no reference."""
_LEAST_EXTERNAL_LIST_BYTES = 1 << 20
"""It also reads lists of integers that may be long, such as a Split's sizes."""
_MAPPED_FROM_BYTES = 1 << 20
_MAPPING_ALIGNMENT = 1 << 16


@dataclass
class DataFile:
    """A model's external data, being written."""

    location: str
    """The file's name, as the model refers to it."""
    stream: BinaryIO
    size: int = 0

    def store(self, proto: TensorProto, elements: Elements) -> None:
        # Runtimes map a large tensor only if it starts on a page.
        alignment = _MAPPING_ALIGNMENT if elements.stored_bytes >= _MAPPED_FROM_BYTES else 64
        self.size += self.stream.write(bytes(-self.size % alignment))
        offset = self.size
        for piece in _pieces(elements):
            self.size += self.stream.write(piece)
        proto.data_location = TensorProto.EXTERNAL
        place = {"location": self.location, "offset": offset, "length": self.size - offset}
        for key, value in place.items():
            proto.external_data.add(key=key, value=str(value))


def is_weight(code: int, shape: Sequence[int], size: int) -> bool:
    """Whether only running a model needs the values of such a tensor of `size` bytes."""
    is_list = code in (TensorProto.INT32, TensorProto.INT64) and len(shape) == 1
    return size >= (_LEAST_EXTERNAL_LIST_BYTES if is_list else _LEAST_EXTERNAL_BYTES)


def write_tensor(proto: TensorProto, elements: Elements, data_file: DataFile | None = None) -> None:
    if not isinstance(elements, PackedElements) and elements.data is None:
        raise Unsupported("has a constant whose data was elided from the text")
    proto.data_type = elements.dtype.onnx_code
    proto.dims.extend(elements.shape)
    if elements.dtype is STRING and isinstance(elements.data, tuple):
        proto.string_data.extend(elements.data * (elements.count if elements.is_splat else 1))
    elif data_file and is_weight(elements.dtype.onnx_code, elements.shape, elements.stored_bytes):
        data_file.store(proto, elements)
    else:
        proto.raw_data = b"".join(_pieces(elements))


def _pieces(elements: Elements) -> Iterator[bytes | memoryview]:
    if elements.dtype.bits in (2, 4):
        yield elements.packed()
    elif elements.dtype.bits == 6:
        yield numpy_helper.from_array(elements.to_array().copy()).raw_data
    elif elements.is_splat:
        one = b"".join(elements.chunks())
        per_piece = CHUNK_BYTES // len(one)
        for start in range(0, elements.count, per_piece):
            yield one * min(per_piece, elements.count - start)
    else:
        yield from elements.chunks()
