"""The dialects by name, each imported when first used."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from xdsl.ir import Dialect


def _load(module: str, name: str) -> Dialect:
    return getattr(import_module(f".{module}", __package__), name.upper())


_MODULES = {
    "onnx": "onnx",
    "torch": "torch",
    "torch_c": "torch_c",
    "util": "iree",
    "stream": "iree",
}
DIALECTS: dict[str, Callable[[], Dialect]] = {
    name: partial(_load, module, name) for name, module in _MODULES.items()
}
EXTENDED: dict[str, Callable[[], Dialect]] = {
    name: partial(_load, "upstream", name)
    for name in ("arith", "linalg", "tensor", "memref", "vector")
}
"""xDSL's own, with more of upstream's ops. Only our tools have them: no plugin may replace one."""
