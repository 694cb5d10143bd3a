"""Write a module as an ONNX model, with its external data."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ..dialects.diagnostics import Error
from ..exporter import DataFile, export_model, needs_data_file, serialized
from ..importer import TEXT_FORMATS
from ..support.files import Kind
from .output import replacing


def write_model(module: ModuleOp, path: str, files: ExitStack, external_data: bool) -> None:
    """The files take their places when `files` closes. The suffix of `path` gives the format."""
    stream, data_file = files.enter_context(replacing(path, Kind.MODEL)), None
    if external_data or needs_data_file(module):
        if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
            raise Error("a model with external data, as any over 2 GiB has, needs a file: use -o")
        data_path = Path(f"{path}.data")
        data_stream = files.enter_context(replacing(data_path, Kind.EXTERNAL_DATA))
        data_file = DataFile(data_path.name, data_stream)
    model = export_model(module, data_file)
    stream.write(serialized(model, TEXT_FORMATS.get(Path(path).suffix.lower())))
    stream.flush()  # A full disk must show before the data file is replaced.
