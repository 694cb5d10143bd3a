"""The elements of a constant, between their bytes and their spelling in a `dense<[...]>` list."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, cast

from . import dtypes
from .dtypes import DType
from .specs import element_type

_STRUCT_CODES = {dtypes.F16: "<e", dtypes.F32: "<f", dtypes.F64: "<d"}
_PARTS = {dtypes.C64: dtypes.F32, dtypes.C128: dtypes.F64}


def encode(words: Sequence[str], dtype: DType, signless: bool) -> bytes:
    """Numbers as bytes. A complex number is two words. Raises ValueError for a bad one."""
    part = _PARTS.get(dtype, dtype)
    distinct = dict.fromkeys(words, b"")
    for word in distinct:
        distinct[word] = _float(word, part) if part.is_float else _integer(word, part, signless)
    return b"".join([distinct[word] for word in words])


def _integer(word: str, dtype: DType, signless: bool) -> bytes:
    if dtype is dtypes.BOOL and word in ("true", "false"):
        return bytes([word == "true"])
    try:
        value = int(word, 16 if "0x" in word else 10)
    except ValueError:
        raise ValueError(f"expected an integer, not {word}") from None
    # A signless integer may be written as either a signed or an unsigned one.
    least = -(1 << dtype.bits - 1) if signless else dtype.min
    if not least <= value <= ((1 << dtype.bits) - 1 if signless else dtype.max):
        raise ValueError(f"{word} is out of range for {dtype}")
    return (value % (1 << dtype.bits)).to_bytes(dtype.itemsize, "little")


def _float(word: str, dtype: DType) -> bytes:
    try:
        if not word.startswith("0x"):
            return _pack(float(word), dtype)
        if not (bits := int(word, 16)) >> dtype.bits:
            return bits.to_bytes(dtype.itemsize, "little")
    except (OverflowError, ValueError):
        pass
    raise ValueError(f"{word} is not a value of {dtype}")


def _pack(value: float, dtype: DType) -> bytes:
    if code := _STRUCT_CODES.get(dtype):
        return struct.pack(code, value)
    return cast(Any, element_type(dtype)).pack((value,))


def decode(data: bytes, dtype: DType) -> list[str] | None:
    """Each element's spelling, or None if some element has no exact decimal one."""
    size = dtype.itemsize
    words = [_word(data[start : start + size], dtype) for start in range(0, len(data), size)]
    return words if all(words) else None


@lru_cache(maxsize=4096)
def _word(data: bytes, dtype: DType) -> str:
    if dtype is dtypes.BOOL:
        return "true" if data[0] else "false"
    if dtype.is_integer:
        value = int.from_bytes(data, "little") % (1 << dtype.bits)
        return str(value - (1 << dtype.bits) if value > dtype.max else value)
    if part := _PARTS.get(dtype):
        pair = decode(data, part)
        return f"({','.join(pair)})" if pair else ""
    if code := _STRUCT_CODES.get(dtype):
        (number,) = struct.unpack(code, data)
    else:
        (number,) = cast(Any, element_type(dtype)).unpack(data, 1)
    if math.isfinite(number):
        for digits in (6, 7, 8, 14, 15, 16):
            word = f"{number:.{digits}e}"
            if _reads_back(word, dtype, data):
                return word
    return ""


def _reads_back(word: str, dtype: DType, data: bytes) -> bool:
    try:
        return _float(word, dtype) == data
    except ValueError:
        return False
