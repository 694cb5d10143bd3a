"""Output files that are replaced only once they are complete."""

from __future__ import annotations

import io
import os
import stat
import sys
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

from ..dialects.diagnostics import Error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Generator[BinaryIO]:
    """A file that becomes `path` if the block succeeds. `-` is standard output."""
    if path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe.
            with open(path, "wb") as file:
                yield file
        else:
            with _draft_of(Path(path).resolve()) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"cannot write {os.fspath(path)}: {error.strerror}") from error


@contextmanager
def _draft_of(target: Path) -> Generator[BinaryIO]:
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
        if target.exists():
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_text(path: str | os.PathLike[str]) -> Generator[IO[str]]:
    """As `replacing`, for UTF-8 text whatever the locale."""
    if path == "-" and not hasattr(sys.stdout, "buffer"):  # Redirected to a string.
        yield sys.stdout
        return
    with replacing(path) as file:
        stream = io.TextIOWrapper(file, "utf-8", newline="\n", write_through=True)
        try:
            yield stream
        finally:
            stream.detach()
