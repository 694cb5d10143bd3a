"""Write a module as an ONNX model, with its external data."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path

from onnx import StringStringEntryProto
from xdsl.dialects.builtin import ModuleOp

from ..dialects.diagnostics import Error
from ..exporter import DataFile, export_model, needs_data_file, serialized
from ..importer import MODEL_SUFFIXES, TEXT_FORMATS
from ..support.files import Kind
from ..transforms.opsets.single import with_one_opset
from .output import replacing

_LARGEST_SEARCHED = 64 << 20
"""A model whose weights are in another file is smaller."""


def write_model(module: ModuleOp, path: str, files: ExitStack, external_data: bool) -> None:
    """The files take their places when `files` closes. The suffix of `path` gives the format."""
    stream, data_file = files.enter_context(replacing(path, Kind.MODEL)), None
    if external_data or needs_data_file(module):
        data_path = _data_path(path)
        data_stream = files.enter_context(replacing(data_path, Kind.EXTERNAL_DATA))
        data_file = DataFile(data_path.name, data_stream)
    model = export_model(with_one_opset(module), data_file)
    stream.write(serialized(model, TEXT_FORMATS.get(Path(path).suffix.lower())))
    stream.flush()  # A full disk must show before the data file is replaced.


def _data_path(path: str) -> Path:
    """Beside the file that `path` leads to. No other model may be left with the new data."""
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        raise Error("a model with external data, as any over 2 GiB has, needs a file: use -o")
    model = Path(os.path.realpath(path))
    data = model.with_name(f"{model.name}.data")
    if data.is_symlink():
        raise Error(f"will not replace {data}, which is a link to what may be another model's data")
    if os.path.realpath(Path(path).with_name(data.name)) != str(data):
        raise Error(f"{path} is a link, beside which its data would not be found: use -o {model}")
    for other in data.parent.iterdir() if data.exists() else ():
        if other.suffix.lower() in MODEL_SUFFIXES and _refers_to(other, data, model):
            raise Error(f"will not replace {data}, which holds the weights of {other.name}")
    return data


def _refers_to(other: Path, data: Path, replaced: Path) -> bool:
    """As a copy, a hard link or a renamed model does."""
    if not other.is_file() or other.resolve() == replaced or not os.access(other, os.R_OK):
        return False
    entry = StringStringEntryProto(key="location", value=data.name).SerializeToString()
    if other.suffix.lower() in TEXT_FORMATS:
        entry = f'"{data.name}"'.encode()
    return other.stat().st_size <= _LARGEST_SEARCHED and entry in other.read_bytes()
