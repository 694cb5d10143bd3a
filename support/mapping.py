"""Files mapped into memory, parts of which can be copied without being read."""

from __future__ import annotations

import ctypes
import io
import mmap
import os
import sys
from pathlib import Path
from typing import BinaryIO, Self, cast

from .files import Kind, is_in_command, open_input

MAP_FROM_BYTES = 16 << 20
_MAP_FIXED = 0x10
"""The same on Linux, macOS and the BSDs. Python does not name it."""


class MappedFile(mmap.mmap):
    """A whole file, read-only. It keeps no descriptor: a model may have a file for each weight."""

    path: str
    status: os.stat_result

    def __new__(cls, file: BinaryIO) -> Self:
        status = os.fstat(file.fileno())
        if sys.platform == "win32":
            mapped = super().__new__(cls, file.fileno(), 0, access=mmap.ACCESS_READ)
        else:
            # Python keeps a descriptor for each file that it maps, but none for blank pages.
            mapped = super().__new__(cls, -1, status.st_size, mmap.MAP_PRIVATE, mmap.PROT_READ)
            _map_over(mapped, file.fileno())
        mapped.path, mapped.status = os.path.abspath(file.name), status
        return mapped


def file_bytes(path: Path, kind: Kind) -> memoryview:
    """Only a command maps a large file. It never writes over one, which a caller's program may."""
    with open_input(path, kind) as file:
        if is_in_command() and path.stat().st_size >= MAP_FROM_BYTES:
            return memoryview(MappedFile(file))
        return memoryview(file.read())


def _address(data: memoryview | mmap.mmap) -> int:
    import numpy as np

    return np.frombuffer(data, np.uint8).ctypes.data


def _map_over(pages: mmap.mmap, descriptor: int) -> None:
    system_call = ctypes.CDLL(None, use_errno=True).mmap
    system_call.restype = ctypes.c_void_p
    address, size = ctypes.c_void_p(_address(pages)), ctypes.c_size_t(len(pages))
    flags, offset = mmap.MAP_SHARED | _MAP_FIXED, ctypes.c_long(0)
    if system_call(address, size, mmap.PROT_READ, flags, descriptor, offset) != address.value:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))


def copy_in_kernel(view: memoryview, target: BinaryIO) -> bool:
    """Write a part of a `MappedFile` without faulting its pages in. Says whether it could."""
    source = cast(object, view.obj)
    is_file = isinstance(target, io.BufferedWriter)
    if sys.platform != "linux" or not is_file or not isinstance(source, MappedFile):
        return False
    if not os.path.exists(source.path):
        return False
    with open(source.path, "rb") as file:
        if not os.path.samestat(os.fstat(file.fileno()), source.status):
            return False
        position = _address(view) - _address(source)
        end = position + len(view)
        target.flush()
        while position < end:
            if not (sent := os.sendfile(target.fileno(), file.fileno(), position, end - position)):
                raise OSError(0, "the weights' own file has been cut short")
            position += sent
    return True
