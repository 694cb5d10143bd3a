"""Files mapped into memory, parts of which can be copied without being read."""

from __future__ import annotations

import io
import mmap
import os
import sys
import weakref
from typing import BinaryIO, Self, cast


class MappedFile(mmap.mmap):
    descriptor: int

    def __new__(cls, file: BinaryIO) -> Self:
        mapped = super().__new__(cls, file.fileno(), 0, access=mmap.ACCESS_READ)
        mapped.descriptor = os.dup(file.fileno())
        weakref.finalize(mapped, os.close, mapped.descriptor)
        return mapped


def copy_in_kernel(view: memoryview, target: BinaryIO) -> bool:
    """Write a part of a `MappedFile` without faulting its pages in. Says whether it could."""
    source = cast(object, view.obj)
    is_file = isinstance(target, io.BufferedWriter)
    if sys.platform != "linux" or not is_file or not isinstance(source, MappedFile):
        return False
    import numpy as np

    # A view does not tell its offset, but an array tells its address.
    start, origin = (np.frombuffer(x, np.uint8).ctypes.data for x in (view, source))
    position, end = start - origin, start - origin + len(view)
    target.flush()
    while position < end:
        if not (sent := os.sendfile(target.fileno(), source.descriptor, position, end - position)):
            raise OSError(0, "the weights' own file has been cut short")
        position += sent
    return True
