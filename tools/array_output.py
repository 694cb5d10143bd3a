"""Outputs as text to read or to match with FileCheck, and as NumPy files."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any
from zipfile import ZipFile

import numpy as np

from ..dialects import dtypes
from ..dialects.diagnostics import Error
from ..interpreter.values import Array, describe, is_array, is_list
from ..support.files import Kind
from .array_files import kind_of
from .output import replacing

_MAX_PRINTED = 1024
_EDGE = 3


def _flattened(outputs: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """The items of a sequence of tensors are `name[0]`, `name[1]` and so on."""
    for name, value in outputs:
        if is_list(value) and any(map(is_array, value)):
            yield from _flattened((f"{name}[{index}]", item) for index, item in enumerate(value))
        else:
            yield name, value


def _portable(array: Array) -> Array:
    """The same values in a type of NumPy's own."""
    if array.dtype == object:
        return array.astype(str)
    if array.dtype.isbuiltin == 1:
        return array
    return array.astype(np.float32 if dtypes.from_numpy(array.dtype).is_float else np.int8)


def _spelled(element: Any) -> str:
    if isinstance(element, float | complex):
        return f"{element:.6g}"
    return json.dumps(element, ensure_ascii=False)


def _rows(array: Array) -> Iterator[str]:
    """A row to a line, with no `[[`, which FileCheck would take for a variable."""
    is_large = array.size > _MAX_PRINTED

    def shown(count: int) -> list[int | None]:
        if is_large and count > 2 * _EDGE:
            return [*range(_EDGE), None, *range(count - _EDGE, count)]
        return list(range(count))

    array = np.atleast_2d(array)
    matrices = array.reshape(-1, *array.shape[-2:])
    for m in shown(len(matrices)):
        if m is None:
            yield "..."
            continue
        if len(matrices) > 1:
            yield f"[{','.join(map(str, np.unravel_index(m, array.shape[:-2])))}]"
        columns = shown(array.shape[-1])
        table = [
            ["..." if r is None or c is None else _spelled(matrices.item(m, r, c)) for c in columns]
            for r in shown(array.shape[-2])
        ]
        width = max(len(cell) for row in table for cell in row)
        yield from (" ".join(cell.rjust(width) for cell in row) for row in table)


def output_lines(outputs: Iterable[tuple[str, Any]]) -> Iterator[str]:
    for name, value in _flattened(outputs):
        shown = name if name.isprintable() else repr(name)
        if is_array(value):
            yield f"{shown}: {describe(value)}"
            yield from (f"  {row}" for row in (_rows(_portable(value)) if value.size else ()))
        else:
            yield f"{shown}: {'none' if value is None else _spelled(value)}"


def save_outputs(outputs: Mapping[str, Any], path: str) -> None:
    """Write one output as `.npy` or `.pb`, or else all by name, as a `.npz` archive."""
    kind = kind_of(path) or Kind.NPZ
    if kind is Kind.PROTO:
        content = _as_proto(*_only(outputs, path))
        with replacing(path, kind) as file:
            file.write(content)
        return
    flat = _flattened(outputs.items())  # Empty optionals are left out.
    arrays = {name: _portable(np.asarray(value)) for name, value in flat if value is not None}
    with replacing(path, kind) as file:
        if kind is Kind.NPY:
            # Given the file itself, NumPy would ask for its position, which a pipe lacks.
            stream: Any = SimpleNamespace(write=file.write)
            np.lib.format.write_array(stream, _only(arrays, path)[1])
            return
        # np.savez would take outputs named `file` or `allow_pickle` for its own arguments.
        with ZipFile(file, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    np.lib.format.write_array(entry, array)


def _only(values: Mapping[str, Any], path: str) -> tuple[str, Any]:
    if len(values) != 1:
        raise Error(f"{path} can hold one array, not {len(values)}: use a .npz file")
    return next(iter(values.items()))


def _as_proto(name: str, value: Any) -> bytes:
    from onnx import numpy_helper

    if value is None:
        return numpy_helper.from_optional(None, name).SerializeToString()
    if is_list(value):
        return numpy_helper.from_list(list(value), name).SerializeToString()
    return numpy_helper.from_array(np.asarray(value), name).SerializeToString()
