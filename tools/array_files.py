"""Values in files: NumPy's `.npy` and `.npz`, and ONNX's `.pb`. A file may be a pipe."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..dialects.diagnostics import Diagnostic, Error, warn
from ..dialects.functions import Port
from ..dialects.specs import OptionalSpec, SequenceSpec, innermost, spec_of
from ..interpreter.values import Array
from ..support.files import Kind, open_input

KIND_BY_SUFFIX = {".npy": Kind.NPY, ".npz": Kind.NPZ, ".pb": Kind.PROTO}


def kind_of(path: str) -> Kind | None:
    return KIND_BY_SUFFIX.get(Path(path).suffix.lower())


def read_value(path: str, port: Port) -> Any:
    """The file's one value, or the one of that name if it is an archive."""
    found = read_values(path, [port], port, quiet=True)
    if port.name not in found:
        raise Error(f"{path} has no array {port.name!r}")
    return found[port.name]


def read_values(
    path: str, ports: Sequence[Port], only: Port | None, quiet: bool = False
) -> dict[str, Any]:
    """What an archive has for `ports`. A file of one value has it for the port `only`."""
    with _reading(path) as file:
        if kind_of(path) is Kind.PROTO and only:
            return {only.name: _from_proto(file.read(), only)}
        loaded = _load(file)
        if isinstance(loaded, np.lib.npyio.NpzFile):
            return dict(_from_archive(path, loaded, ports, quiet))  # pyright: ignore[reportUnknownArgumentType]
    if only is None:
        raise Error(f"there is no input left for {path!r}")
    return {only.name: _restored(loaded, only)}


@contextmanager
def _reading(path: str) -> Generator[BinaryIO]:
    try:
        if path == "-":
            yield BytesIO(sys.stdin.buffer.read())
            return
        with open_input(path, kind_of(path) or Kind.NPY) as file:
            yield file if file.seekable() else BytesIO(file.read())
    except MemoryError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy each have exceptions of their own.
        reason = getattr(error, "strerror", None) or str(error) or "it is damaged"
        raise Error(f"cannot read {path}: {reason}") from error


def _load(file: BinaryIO) -> Any:
    try:
        return np.load(file)
    except ValueError as error:
        if "pickle" in str(error):  # NumPy takes any other content for a pickle.
            raise ValueError("it is no NumPy file of numbers or strings") from None
        raise


def _from_archive(
    path: str, archive: Any, ports: Sequence[Port], quiet: bool
) -> Iterator[tuple[str, Any]]:
    """The items of a sequence are `name[0]`, `name[1]` and so on."""
    unused = dict.fromkeys(archive.files)

    def take(key: str, port: Port) -> Array:
        del unused[key]
        array: Array | bytes = archive[f"{key}.npy"]
        if isinstance(array, bytes):
            raise ValueError(f"its entry {key!r} is no array")
        return _restored(array, port)

    for port in ports:
        items: list[Array] = []
        while _is_sequence(port) and (key := f"{port.name}[{len(items)}]") in unused:
            items.append(take(key, port))
        if items:
            yield port.name, items
        elif port.name in unused:
            yield port.name, take(port.name, port)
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


def _from_proto(data: bytes, port: Port) -> Any:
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
