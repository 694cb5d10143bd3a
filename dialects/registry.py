"""The dialects by name, each imported when first used."""

from collections.abc import Callable

from xdsl.ir import Dialect


def _onnx() -> Dialect:
    from .onnx import ONNX

    return ONNX


def _torch() -> Dialect:
    from .torch import TORCH

    return TORCH


DIALECTS: dict[str, Callable[[], Dialect]] = {"onnx": _onnx, "torch": _torch}
