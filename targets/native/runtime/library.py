"""Opens a model's shared library."""

from __future__ import annotations

import ctypes
import mmap
import os
import platform
import weakref
from pathlib import Path

from ...description import Description
from ...errors import error
from .elf import Elf
from .session import Code, Session

SECTION = ".xdsl_onnx"
"""It holds the description, which is so read before any of the library's code runs."""


class Library(Session):
    """Raises OSError, or ValueError for a file that is no whole library for this machine."""

    def __init__(
        self, path: Path, threads: int | None, seed: int, weights: str | os.PathLike[str] | None
    ) -> None:
        text, inode = _read_description(path)
        description, loaded = Description.from_json(text), _Loaded(path, inode)
        described = ctypes.CFUNCTYPE(ctypes.c_char_p)(loaded(f"{description.name}_description"))
        if described() != text:
            raise ValueError("it changed while it was being loaded")
        if weights is None and description.weights:
            weights = path.resolve().with_name(description.weights)
        super().__init__(Code(description, loaded), threads, seed, weights)
        self.weights = weights
        self.inputs, self.outputs = list(description.inputs), list(description.outputs)

    def save(self, path: str | os.PathLike[str]) -> None:
        raise error("this model was loaded from a library: copy that file")


def _read_description(path: Path) -> tuple[bytes, int]:
    """With the file's inode. The system's loader would crash on a file that is cut short."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        if not status.st_size:
            raise ValueError("it is empty")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            elf = Elf(image)
            if not elf.is_library or SECTION not in elf.sections:
                raise ValueError("it is no library from xdsl-onnx-compile")
            if elf.architecture != platform.machine():
                raise ValueError(f"it is for {elf.architecture}, and this is {platform.machine()}")
            return elf.contents(SECTION).rstrip(b"\0"), status.st_ino


class _Loaded:
    """Gives the addresses of a library's functions, and unloads it when it is dropped."""

    def __init__(self, path: Path, inode: int) -> None:
        # The loader knows a library by its path, and would give the old code for a file that has
        # been replaced. So the inode's bits go into the path, as steps that lead nowhere.
        steps = f"{inode:b}".replace("0", "//").replace("1", "/.")
        folder, name = os.path.split(os.path.realpath(path))
        try:
            self._library = ctypes.CDLL(f"{folder}{steps}/{name}")
        except OSError as failure:
            raise ValueError(str(failure).rpartition(f"/{name}: ")[2]) from None
        handle = ctypes.c_void_p(self._library._handle)
        weakref.finalize(self, ctypes.CDLL(None).dlclose, handle).atexit = False

    def __call__(self, name: str) -> int:
        try:
            return ctypes.cast(self._library[name], ctypes.c_void_p).value or 0
        except AttributeError:
            raise ValueError(f"it lacks the function {name}") from None
