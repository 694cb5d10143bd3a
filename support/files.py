"""The files that a command has read or is writing, so that it destroys none of them."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import Enum
from typing import BinaryIO, NamedTuple


class Kind(Enum):
    """What a file holds. Only a file of the same kind may take the place of one that was read."""

    MODEL = "an ONNX model"
    EXTERNAL_DATA = "a model's external data"
    TEXT = "MLIR text"
    WEIGHTS = "safetensors weights"
    PT2 = "a torch.export archive"
    NPY = "an array"
    NPZ = "an archive of arrays"
    PROTO = "an ONNX value"
    COMPILED = "compiled code"
    PLUGIN = "a plugin"
    OTHER = "something else"


class KnownFile(NamedTuple):
    path: str
    kind: Kind
    status: os.stat_result | None = None
    """Tells the file under any of its names. None for one that is being written."""


_known: ContextVar[list[KnownFile] | None] = ContextVar("files", default=None)


@contextmanager
def recording_files() -> Generator[None]:
    token = _known.set([])
    try:
        yield
    finally:
        _known.reset(token)


def is_in_command() -> bool:
    return _known.get() is not None


def known_files() -> list[KnownFile]:
    """The command's own list. Outside a command nothing is recorded."""
    known = _known.get()
    return [] if known is None else known


def note_input(path: str | os.PathLike[str], kind: Kind, descriptor: int | None = None) -> None:
    """Record a file that the command depends on."""
    with suppress(OSError, ValueError):  # Whoever reads it reports that.
        status = os.stat(path if descriptor is None else descriptor)
        known_files().append(KnownFile(os.fspath(path), kind, status))


def open_input(path: str | os.PathLike[str], kind: Kind) -> BinaryIO:
    note_input(path, kind)
    return open(path, "rb")
