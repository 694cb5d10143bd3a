"""The onnx dialect out, as an ONNX model. Only an export imports this, and with it `onnx`."""

from .models import export_model, needs_data_file, serialized
from .tensors import DataFile

__all__ = ["DataFile", "export_model", "needs_data_file", "serialized"]
