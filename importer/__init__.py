"""ONNX models in: protobuf, with external data too, and ONNX's text formats."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..dialects.diagnostics import Error
from ..support.files import Kind

if TYPE_CHECKING:
    from onnx import ModelProto
    from xdsl.dialects.builtin import ModuleOp

TEXT_FORMATS = {
    **dict.fromkeys((".onnxtxt", ".onnxtext"), "onnxtxt"),
    **dict.fromkeys((".json", ".onnxjson"), "json"),
    **dict.fromkeys((".textproto", ".prototxt", ".pbtxt", ".txtpb"), "textproto"),
}
MODEL_SUFFIXES = frozenset({".onnx", ".pb", *TEXT_FORMATS})
ORT_FORMAT = (
    "it is in onnxruntime's own format; use the .onnx file that it was made from, or have "
    "onnxruntime save one by giving optimized_model_filepath a name that ends in .onnx"
)


def import_model(
    source: str | os.PathLike[str] | ModelProto, bound: Collection[str] = ()
) -> ModuleOp:
    """The model in the onnx dialect, not yet verified, and with no shapes but its inputs'.

    An input that has an initializer is a constant, unless `bound` names it.
    """
    from ..support.mapping import file_bytes

    if not isinstance(source, str | os.PathLike):
        return import_bytes(memoryview(_serialized(source)), None, bound)
    path = Path(source)
    try:
        data = file_bytes(path, Kind.MODEL)
    except OSError as error:
        raise Error(f"cannot read the file: {error.strerror}") from None
    if text_format := TEXT_FORMATS.get(path.suffix.lower()):
        data = memoryview(_serialized(_parse_text(data, text_format)))
    return import_bytes(data, path, bound)


def import_bytes(
    data: memoryview, path: Path | None = None, bound: Collection[str] = ()
) -> ModuleOp:
    """A serialized ModelProto. Its external data is found from the `path` that it came from."""
    from ..dialects.functions import entry_function
    from ..dialects.onnx.metadata import METADATA
    from .external_data import ExternalData
    from .graphs import ModelImporter
    from .metadata import read_metadata
    from .protos import Model
    from .wire import Malformed, Message

    try:
        model, external = Model(Message(data)), ExternalData(path)
        model.graph.drop_defaults(bound, external)
        module = ModelImporter(model, external).build()
        module.attributes[METADATA] = read_metadata(model, entry_function(module)).as_attribute()
        return module
    except Malformed:
        raise Error(f"not an ONNX model: {_what_it_is(bytes(data[:32]))}") from None


def is_ort_format(head: bytes) -> bool:
    return head[4:8] == b"ORTM"


def _what_it_is(head: bytes) -> str:
    if not head:
        return "it is empty"
    if head.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer; `git lfs pull` fetches the model"
    if is_ort_format(head):
        return ORT_FORMAT
    return "it is cut short, damaged, or holds no graph"


def _serialized(model: ModelProto) -> bytes:
    if not hasattr(model, "SerializeToString"):
        raise Error(f"expected a path or an onnx.ModelProto, not {type(model).__name__}")
    try:
        return model.SerializeToString()
    except Exception as error:
        raise Error(f"cannot read the model ({error}); save it and pass its path") from None


def _parse_text(data: memoryview, text_format: str) -> ModelProto:
    import onnx

    parse: Any = onnx.load_model_from_string
    try:
        with warnings.catch_warnings(action="ignore"):  # ONNX calls its own format experimental.
            return parse(str(data, "utf-8-sig"), text_format)
    except Exception as error:  # Each format's parser has its own exceptions.
        reason = error.args[0] if error.args and isinstance(error.args[0], bytes) else str(error)
        text = reason.decode(errors="replace") if isinstance(reason, bytes) else reason
        raise Error(
            f"not a model in {text_format} format: {' '.join(text.split())[:400]}"
        ) from None
