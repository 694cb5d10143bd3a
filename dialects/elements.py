"""The elements of a constant, which stay bytes: exact, never expanded, copied or hashed whole."""

from __future__ import annotations

import math
import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from . import dtypes
from .bit_packing import pack_bits, unpack_bits
from .diagnostics import Unsupported
from .dtypes import DType

if TYPE_CHECKING:
    from numpy.typing import NDArray

CHUNK_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class Elements:
    """The value of a constant tensor."""

    dtype: DType
    shape: tuple[int, ...]
    data: bytes | memoryview | tuple[bytes, ...] | None
    """Little-endian elements in row-major order, or only one for a splat. A bool (0 or 1) or a
    sub-byte element takes a byte, strings are a tuple, and None is data that was elided."""

    def __repr__(self) -> str:
        return f"Elements({self.dtype}, {self.shape})"

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def is_splat(self) -> bool:
        """Whether one stored element stands for all."""
        return self.data is not None and len(self.data) == (self.dtype.itemsize or 1)

    @property
    def stored_bytes(self) -> int:
        """In a model file, which has no splats."""
        if self.dtype is dtypes.STRING and isinstance(self.data, tuple):
            repeats = self.count if self.is_splat else 1
            return repeats * sum(len(text) + 2 for text in self.data)
        return (self.count * (8 if self.dtype.kind == "bool" else self.dtype.bits) + 7) // 8

    @staticmethod
    def from_array(array: NDArray[Any]) -> Elements:
        import numpy as np

        dtype = dtypes.from_numpy(array.dtype)
        stored = array.flat[:1] if array.size > 1 and not any(array.strides) else array
        if dtype is dtypes.STRING:
            strings = (x.encode() if isinstance(x, str) else bytes(x) for x in stored.flat)
            return Elements(dtype, array.shape, tuple(strings))
        if stored.nbytes < CHUNK_BYTES:
            return Elements(dtype, array.shape, stored.tobytes())
        return Elements(dtype, array.shape, np.ravel(stored).view(np.uint8).data.toreadonly())

    def to_array(self) -> NDArray[Any]:
        """A read-only view of the data. A splat stays one element in memory."""
        import numpy as np

        if self.data is None:
            raise Unsupported("has a constant whose data was elided from the text")
        if isinstance(self.data, tuple):
            flat = np.array([x.decode(errors="surrogateescape") for x in self.data], object)
        else:
            flat = np.frombuffer(self.data, self.dtype.numpy)
        if flat.size == self.count:
            return flat.reshape(self.shape)
        return np.broadcast_to(flat.reshape(()), self.shape)

    def packed(self) -> bytes | memoryview:
        """Elements of 2, 4 or 8 bits as ONNX stores them, with no gaps."""
        if self.dtype.bits == 8 and isinstance(self.data, bytes | memoryview) and not self.is_splat:
            return self.data
        return pack_bits(self.to_array().tobytes(), self.dtype.bits).tobytes()

    def chunks(self) -> Iterator[memoryview]:
        """The stored bytes piece by piece. A mapped file's pages are let go once read."""
        assert isinstance(self.data, bytes | memoryview)
        view = memoryview(self.data)
        owner = cast(object, view.obj)
        for start in range(0, len(view), CHUNK_BYTES):
            yield view[start : start + CHUNK_BYTES]
            if isinstance(owner, mmap.mmap) and len(view) > 4096 and hasattr(mmap, "MADV_DONTNEED"):
                owner.madvise(mmap.MADV_DONTNEED)

    def __hash__(self) -> int:
        head = self.data[:8] if isinstance(self.data, bytes | memoryview) else b""
        return hash((self.dtype, self.shape, bytes(head[: self.dtype.itemsize])))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Elements) or self.data is None or other.data is None:
            return self is other
        if (self.dtype, self.shape) != (other.dtype, other.shape):
            return False
        if len(self.data) == len(other.data):
            return self.data is other.data or self.data == other.data
        one, every = sorted((self.data, other.data), key=len)
        return (one if isinstance(one, tuple) else bytes(one)) * self.count == every


class PackedElements(Elements):
    """Sub-byte elements that stay as their file has them, until something reads `data`."""

    def __init__(self, dtype: DType, shape: tuple[int, ...], stored: bytes | memoryview) -> None:
        vars(self).update(dtype=dtype, shape=shape, stored=stored)

    @cached_property
    def data(self) -> memoryview:  # pyright: ignore[reportIncompatibleVariableOverride]
        return unpack_bits(self.packed(), self.dtype.bits, self.count).data.toreadonly()

    @property
    def is_splat(self) -> bool:
        return self.count == 1

    def packed(self) -> bytes | memoryview:
        return vars(self)["stored"]
