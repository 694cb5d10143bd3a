"""Any input file as a verified module."""

from __future__ import annotations

import sys
from collections.abc import Collection
from contextlib import suppress
from io import BytesIO, TextIOWrapper
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from . import importer
from .dialects.diagnostics import Error
from .dialects.verification import verify
from .support.collector import collector_paused
from .support.files import Kind, note_input
from .text import parse_module

if TYPE_CHECKING:
    from onnx import ModelProto

STANDARD_INPUT = "<stdin>"
_BYTECODE_MAGIC = b"ML\xefR"
_COMPILED_MAGIC = b"\x7fELF"


def is_model(path: str | PathLike[str]) -> bool:
    """Whether the file's name says that it is an ONNX model."""
    return Path(path).suffix.lower() in importer.MODEL_SUFFIXES


def is_text(path: str | PathLike[str]) -> bool:
    """Whether the file is read as MLIR text, as any is whose name says nothing else."""
    return not is_model(path) and Path(path).suffix.lower() != ".pt2"


def read_text(path: str | PathLike[str]) -> str:
    """The content of an MLIR file, or for `-` of standard input."""
    if path != "-" and is_text(path):
        note_input(path, Kind.TEXT)
    try:
        data = _standard_input() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise Error(f"cannot read the file: {error.strerror}") from error
    if importer.is_ort_format(data):
        raise Error(f"not an ONNX model: {importer.ORT_FORMAT}")
    if data.startswith(_COMPILED_MAGIC):
        advice = "xdsl-onnx-run and xdsl-onnx-check --lowered take a file named *.so"
        raise Error(f"this is compiled code, not a model: {advice}")
    if data.startswith(_BYTECODE_MAGIC):
        raise Error("this is MLIR bytecode: print it as text with the tool that wrote it")
    try:
        return TextIOWrapper(BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        advice = "save MLIR text as UTF-8, and name a binary model *.onnx"
        raise Error(f"line {line} is not UTF-8 text ({advice})") from None


def _standard_input() -> bytes:
    if not sys.stdin:
        raise Error("cannot read standard input, which is closed")
    with suppress(OSError):  # It may be no file.
        note_input(STANDARD_INPUT, Kind.TEXT, sys.stdin.fileno())
    return sys.stdin.buffer.read()


def read_model(source: str | PathLike[str] | ModelProto, bound: Collection[str] = ()) -> ModuleOp:
    with collector_paused():
        module = importer.import_model(source, bound)
        verify(module)
    return module


def read_module(
    path: str | PathLike[str],
    *,
    weights: Path | None = None,
    bound: Collection[str] = (),
    trusted: bool = False,
) -> ModuleOp:
    """A model, a `trusted` `.pt2` archive, or text with the file that holds its `weights`.

    A model's shapes are not inferred, and its inputs in `bound` lose their default values.
    """
    if weights is not None:
        note_input(weights, Kind.WEIGHTS)
    if is_model(path):
        return read_model(path, bound)
    if not is_text(path):
        # Beside its pickles, an archive has expressions and names that PyTorch evaluates.
        if not trusted:
            raise Error(
                "reading a .pt2 archive runs the code in it: if you trust its source, "
                "pass --trusted (in Python, trusted=True)"
            )
        from .pytorch.archives import load_pt2

        module = load_pt2(Path(path))
        verify(module)
        return module
    module = parse_module(read_text(path), STANDARD_INPUT if path == "-" else fspath(path))
    if weights is not None:
        from .text.weights import attach_weights

        attach_weights(module, weights)
    return module
