"""The safetensors format, written piece by piece and read without a copy.

The safetensors package would hold every tensor in memory to do either.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

from ..dialects import dtypes
from ..dialects.constants import Elements
from ..dialects.diagnostics import Error
from ..dialects.dtypes import DType
from ..support.files import Kind
from ..support.mapping import copy_in_kernel, file_bytes
from ..support.progress import track

CODES: dict[DType, str] = {
    getattr(dtypes, code): code
    for code in "BOOL I8 I16 I32 I64 U8 U16 U32 U64 F16 BF16 F32 F64 C64".split()  # noqa: SIM905
} | {dtypes.F8E4M3FN: "F8_E4M3", dtypes.F8E5M2: "F8_E5M2"}
METADATA = "__metadata__"
_BY_CODE = {code: dtype for dtype, code in CODES.items()}
_ALIGNMENT = 64


def write_tensors(tensors: Mapping[str, Elements], file: BinaryIO) -> None:
    # The format allows no gaps. With the roundest sizes first, every tensor is aligned.
    sizes = {name: x.count * x.dtype.itemsize for name, x in tensors.items()}
    names = sorted(tensors, key=lambda name: -math.gcd(sizes[name], _ALIGNMENT))
    entries: dict[str, object] = {}
    end = 0
    for name in names:
        tensor, offsets = tensors[name], [end, end := end + sizes[name]]
        entries[name] = {
            "dtype": CODES[tensor.dtype],
            "shape": tensor.shape,
            "data_offsets": offsets,
        }
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-(8 + len(header)) % _ALIGNMENT)
    file.write(len(header).to_bytes(8, "little") + header)
    for name in track(names, "writing weights", names.__len__):
        data = tensors[name].data
        if not (isinstance(data, memoryview) and copy_in_kernel(data, file)):
            file.writelines(tensors[name].chunks())


class TensorFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            content = file_bytes(path, Kind.WEIGHTS)
            start = 8 + int.from_bytes(content[:8], "little")
            if start > len(content):
                raise ValueError
            self._entries: dict[str, Any] = {**json.loads(bytes(content[8:start]))}
        except OSError as error:
            raise Error(f"cannot read {path}: {error.strerror}") from None
        except (ValueError, TypeError, RecursionError):
            raise Error(f"{path} is not a safetensors file") from None
        self._data = content[start:]

    def read(self, name: str) -> Elements:
        if name not in self._entries:
            raise Error(f"{self.path} has no tensor {name!r}")
        try:
            entry = self._entries[name]
            dtype, shape = _BY_CODE[entry["dtype"]], tuple(entry["shape"])
            start, end = entry["data_offsets"]
            if any(type(number) is not int or number < 0 for number in (*shape, start, end)):
                raise ValueError
            if end - start != math.prod(shape) * dtype.itemsize:
                raise ValueError
        except (KeyError, TypeError, ValueError):
            raise Error(f"{self.path} has a damaged entry for tensor {name!r}") from None
        if end > len(self._data):
            raise Error(f"{self.path} is cut short: it ends before tensor {name!r} does")
        return Elements(dtype, shape, self._data[start:end])
