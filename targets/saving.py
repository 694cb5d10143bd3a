"""Writes the files of a compiled model: all of them whole, or none."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import BinaryIO

from ..dialects.diagnostics import Error
from ..support.drafts import draft_of

Opener = Callable[[Path], AbstractContextManager[BinaryIO]]
"""Gives a file that becomes the path if its block succeeds."""


def write_files(
    files: Mapping[Path, Iterable[bytes | memoryview]], opener: Opener = draft_of
) -> None:
    if folder := next(filter(Path.is_dir, files), None):
        raise Error(f"cannot write {folder}: it is a folder")
    current = None
    try:
        with ExitStack() as drafts:
            for current, chunks in files.items():
                file = drafts.enter_context(opener(current))
                file.writelines(chunks)
                file.flush()
    except OSError as error:
        raise Error(f"cannot write {current}: {error.strerror}") from None
