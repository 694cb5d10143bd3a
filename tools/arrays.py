"""The `--input` flag: values from files, from literals, or counted up from 1."""

from __future__ import annotations

import json
import math
import re
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ..dialects.diagnostics import Diagnostic, Error, warn
from ..dialects.functions import Port
from ..dialects.specs import OptionalSpec, SequenceSpec, TensorSpec, innermost, spec_of
from ..interpreter.values import Array, prepare_inputs
from ..support.files import Kind, open_input

_IOTA = re.compile(r"iota(?::(\d{1,18}(?:x\d{1,18})*))?", re.ASCII)
_MAX_IOTA = 1 << 28
_STRING_OR_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|[A-Za-z]+')
_JSON_WORDS = {"inf": "Infinity", "nan": "NaN", "True": "true", "False": "false", "none": "null"}
_UNREADABLE = (OSError, ValueError, EOFError, BadZipFile)


def add_input_arguments(parser: ArgumentParser) -> None:
    """They give `inputs`, the texts for `read_inputs`."""
    parser.add_argument(
        "--input",
        dest="inputs",
        action="append",
        default=[],
        metavar="[NAME=]VALUE",
        help="an input: FILE.npy, FILE.pb, a literal such as [[1,2],[3,4]], or iota (1, 2, 3, ...)"
        " or iota:2x3. Without NAME it is the first input not given. FILE.npz or a folder of"
        " input_N.pb files gives several. May be repeated",
    )


def read_inputs(texts: Sequence[str], ports: Sequence[Port]) -> dict[str, Any]:
    """The inputs that `texts` give, by name. A later one replaces an earlier one."""
    values: dict[str, Any] = {}
    unnamed: list[str] = []
    for text in texts:
        # A name may hold anything, `=` included.
        named = [port for port in ports if text.startswith(f"{port.name}=")]
        if named:
            port = max(named, key=lambda port: len(port.name))
            values[port.name] = _read(text[len(port.name) + 1 :], port)
        elif "=" in text and not _exists(text):
            listed = ", ".join(repr(port.name) for port in ports) or "none"
            name = text.partition("=")[0]
            raise Error(f"there is no input {name!r} (the inputs are: {listed})")
        elif text.endswith(".npz"):
            values.update(_read_archive(text, ports))
        elif _exists(text) and Path(text).is_dir():
            files = sorted(Path(text).glob("input_*.pb"), key=lambda f: (len(f.name), f.name))
            unnamed += map(str, files)
        else:
            unnamed.append(text)
    free = [port for port in ports if port.name not in values]
    if len(unnamed) > len(free):
        raise Error(f"there is no input left for {unnamed[len(free)]!r}")
    values.update((port.name, _read(text, port)) for port, text in zip(free, unnamed))
    given = [port for port in ports if port.name in values]
    return dict(zip((port.name for port in given), prepare_inputs(given, values)))


def _exists(text: str) -> bool:
    try:
        return Path(text).exists()
    except OSError:  # A literal that is too long for a file name.
        return False


def _read(text: str, port: Port) -> Any:
    if match := _IOTA.fullmatch(text):
        return _iota(match[1], port)
    if text.endswith(".npz"):
        if not (found := dict(_read_archive(text, [port], quiet=True))):
            raise Error(f"{text} has no array {port.name!r}")
        return found[port.name]
    try:
        if text.endswith(".npy"):
            with open_input(text, Kind.NPY) as file:
                return _restored(np.lib.format.read_array(file), port)
        if text.endswith(".pb"):
            with open_input(text, Kind.PROTO) as file:
                return _read_proto(file.read(), port)
    except _UNREADABLE as error:
        raise _unreadable(text, error) from error
    try:
        return json.loads(_STRING_OR_WORD.sub(lambda word: _JSON_WORDS.get(word[0], word[0]), text))
    except (ValueError, RecursionError):
        expected = "a .npy, .npz or .pb file, a literal such as [1,2], or iota"
        raise Error(f"input {port.name!r} needs {expected}, not {text[:60]!r}") from None


def _unreadable(path: str, error: Exception) -> Error:
    return Error(f"cannot read {path}: {getattr(error, 'strerror', None) or error}")


def _iota(sizes: str | None, port: Port) -> Any:
    spec = spec_of(port.type)
    if not isinstance(spec, TensorSpec) or spec.dtype is None or spec.dtype.kind == "string":
        raise Error(f"input {port.name!r} is {spec or port.type}, which iota cannot fill")
    declared = spec.shape if sizes is None else tuple(map(int, sizes.split("x")))
    shape = [size for size in declared or () if size is not None]
    if declared is None or len(shape) != len(declared):
        raise Error(f"input {port.name!r} is {spec}, so iota needs a shape, as in iota:2x3")
    if (count := math.prod(shape)) > _MAX_IOTA:
        raise Error(f"input {port.name!r} has {count:,} elements, but iota ends at {_MAX_IOTA:,}")
    numbers = np.arange(1, count + 1).reshape(shape)
    with np.errstate(over="ignore"):
        return np.asarray(numbers % 2 if spec.dtype.kind == "bool" else numbers).astype(
            spec.dtype.numpy
        )


def _read_archive(
    path: str, ports: Sequence[Port], quiet: bool = False
) -> Iterator[tuple[str, Any]]:
    """The items of a sequence are `name[0]`, `name[1]` and so on."""
    try:
        with open_input(path, Kind.NPZ) as file, np.lib.npyio.NpzFile(file) as archive:
            unused = dict.fromkeys(archive.files)
            for port in ports:
                items: list[Array] = []
                while (key := f"{port.name}[{len(items)}]") in unused and _is_sequence(port):
                    items.append(_restored(archive[f"{key}.npy"], port))
                    del unused[key]
                if items:
                    yield port.name, items
                elif port.name in unused:
                    del unused[port.name]
                    yield port.name, _restored(archive[f"{port.name}.npy"], port)
    except (*_UNREADABLE, KeyError) as error:
        raise _unreadable(path, error) from error
    if unused and not quiet:
        warn(Diagnostic(f"{path} has arrays that are no inputs: {', '.join(map(repr, unused))}"))


def _is_sequence(port: Port) -> bool:
    spec = spec_of(port.type)
    return isinstance(spec.element if isinstance(spec, OptionalSpec) else spec, SequenceSpec)


def _restored(array: Array, port: Port) -> Array:
    """NumPy's files cannot name bfloat16 and its kin. They hold raw bytes, or a wider type."""
    spec = spec_of(port.type)
    dtype = spec and innermost(spec).dtype
    if dtype is None or dtype.numpy.isbuiltin == 1 or array.dtype.kind in "SU":
        return array
    if array.dtype.kind == "V":
        return array.view(dtype.numpy) if array.itemsize == dtype.itemsize else array
    narrow = array.astype(dtype.numpy)
    return narrow if np.array_equal(narrow.astype(array.dtype), array, equal_nan=True) else array


def _read_proto(data: bytes, port: Port) -> Any:
    import onnx
    from google.protobuf.message import DecodeError
    from onnx import numpy_helper

    spec = spec_of(port.type)
    try:
        if isinstance(spec, OptionalSpec):
            return numpy_helper.to_optional(onnx.OptionalProto.FromString(data))
        if isinstance(spec, SequenceSpec):
            return numpy_helper.to_list(onnx.SequenceProto.FromString(data))
        return numpy_helper.to_array(onnx.TensorProto.FromString(data))
    except (DecodeError, TypeError, KeyError) as error:
        raise ValueError(f"it holds no {spec}") from error
