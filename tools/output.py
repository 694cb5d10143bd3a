"""Output files: replaced only once they are complete, and never at the cost of an input."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from typing import IO, BinaryIO

from ..dialects.diagnostics import Error
from ..support.drafts import draft_of
from ..support.files import Kind, KnownFile, known_files


@contextmanager
def replacing(path: str | os.PathLike[str], kind: Kind = Kind.OTHER) -> Generator[BinaryIO]:
    """A file that becomes `path` if the block succeeds. `-` is standard output.

    Raises `Error` if the command reads `path` as another `kind` of file, or writes it twice.
    """
    if path == "-":
        _standard_output().flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe.
            with open(path, "wb") as file:
                yield file
            return
        known_files().append(KnownFile(os.fspath(path), kind))
        _refuse_losses()
        with draft_of(path) as file:
            yield file
            _refuse_losses()  # The block may have read more.
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"cannot write {os.fspath(path)}: {error.strerror}") from error


@contextmanager
def replacing_text(path: str | os.PathLike[str], kind: Kind = Kind.OTHER) -> Generator[IO[str]]:
    """As `replacing`, for UTF-8 text whatever the locale."""
    if path == "-" and not hasattr(_standard_output(), "buffer"):  # Redirected to a string.
        yield sys.stdout
        return
    with replacing(path, kind) as file:
        stream = io.TextIOWrapper(file, "utf-8", newline="\n", write_through=True)
        try:
            yield stream
        finally:
            stream.detach()


def print_lines(lines: Iterable[str]) -> None:
    with replacing_text("-") as stream:
        stream.writelines(f"{line}\n" for line in lines)


def _standard_output() -> IO[str]:
    if sys.stdout is None or sys.stdout.closed:  # pyright: ignore[reportUnnecessaryComparison]
        raise Error("cannot write to standard output, which is closed")
    return sys.stdout


def _refuse_losses() -> None:
    """Looks at every output, so that none is replaced while another will be refused."""
    outputs = [file for file in known_files() if file.status is None]
    places = [os.path.realpath(output.path) for output in outputs]
    for index, output in enumerate(outputs):
        if places[index] in places[:index]:
            raise Error(f"cannot write two outputs to {output.path}")
    replaced = [(output, source) for output in outputs for source in _inputs_at(output.path)]
    # A model that stays needs its data as it is.
    is_model_replaced = any(source.kind is Kind.MODEL for _, source in replaced)
    for output, source in replaced:
        if source.kind is output.kind and (
            source.kind is not Kind.EXTERNAL_DATA or is_model_replaced
        ):
            continue
        raise Error(f"will not replace {output.path}, which was read as {source.kind.value}")


def _inputs_at(path: str) -> list[KnownFile]:
    if not os.path.exists(path):
        return []
    status = os.stat(path)
    return [file for file in known_files() if file.status and os.path.samestat(file.status, status)]
