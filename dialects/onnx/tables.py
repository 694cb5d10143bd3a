"""One way to register and find what belongs to an operator: its rule, or its kernel."""

from __future__ import annotations

from importlib import import_module
from pkgutil import iter_modules
from typing import TypeVar

from ...support.extensions import load_extensions
from .base import OnnxOp
from .custom import Custom
from .schema import Key, folder_of

_T = TypeVar("_T")


class OperatorTable(dict[Key, _T]):
    """Filled by the modules of `package`, and of its folder for a domain once that is used.

    Outside ONNX's default set, what an extension adds takes the place of ours.
    """

    def __init__(self, package: str, but: str = "") -> None:
        super().__init__()
        self._package, self._but = package, but
        self._loaded: set[str] = set()
        self._extensions: dict[Key, _T] = {}

    def add(self, key: Key, entry: _T, module: str) -> None:
        """`module` is where the entry is defined."""
        if key[0] and not module.startswith(self._package.partition(".")[0] + "."):
            self.add_extension(key, entry)
        else:
            assert key not in self, f"{key} is in the table twice"
            self[key] = entry

    def add_extension(self, key: Key, entry: _T) -> None:
        self._extensions[key] = entry

    def load(self, folder: str | None = None) -> None:
        package = f"{self._package}.{folder}" if folder else self._package
        if package not in self._loaded:
            for module in iter_modules(import_module(package).__path__):
                if not module.ispkg and module.name != self._but:
                    import_module(f"{package}.{module.name}")
            self._loaded.add(package)

    def find(self, op: OnnxOp) -> _T | None:
        if not isinstance(op, Custom):
            self.load()
            return self.get(op.key)
        load_extensions()
        if op.key in self._extensions or not op.has_schema:
            return self._extensions.get(op.key)
        self.load(folder_of(op.domain))
        return self.get(op.key)
