"""Loads a model that was compiled and saved. Only a .vmfb file, or an error, imports xDSL."""

from __future__ import annotations

from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from ..support.limits import IREE_SECONDS
from .errors import check_threads, error

if TYPE_CHECKING:
    from .native.runtime.library import Library
    from .protocol import Executable

_BACKENDS = {".so": "native", ".vmfb": "iree"}


def backend_of(path: str | PathLike[str]) -> str | None:
    """The one that made this file. Only its name tells, so that no model can pass for code."""
    return _BACKENDS.get(Path(path).suffix.lower())


def load_compiled(
    path: str | PathLike[str],
    threads: int | None = None,
    *,
    weights: str | PathLike[str] | None = None,
    seed: int = 0,
    seconds: float = IREE_SECONDS,
) -> Library | Executable:
    """A .so or .vmfb file from `save` or `xdsl-onnx-compile`. It is code: load only what you trust.

    `weights` is a library's weights file, if that is not beside it under the name it was given.
    """
    check_threads(threads)
    try:
        if backend_of(path) == "native":
            from .native.runtime.library import Library

            return Library(Path(path), threads, seed, weights)
        if backend_of(path) is None:
            raise ValueError("a compiled model is named *.so or *.vmfb")
        if weights is not None:
            raise ValueError("it has its weights, and takes no file")
        from .iree.target import load_vmfb

        return load_vmfb(Path(path), threads, seconds)
    except (OSError, ValueError) as failure:
        reason = getattr(failure, "strerror", None) or failure
        raise error(f"cannot load {fspath(path)}: {reason}") from None
