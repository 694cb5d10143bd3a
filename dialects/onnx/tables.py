"""One way to register and find what belongs to an operator: its rule, or its kernel."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TypeVar

from ...support.extensions import load_extensions, register
from .base import OnnxOp
from .custom import Custom
from .schema import Key, folder_of

_T = TypeVar("_T")
_DECORATOR = re.compile(rb"\n@(?:lowers|kernel)\(([^)]*+)")
_OPERATOR = re.compile(rb"\bops\.(\w++)")


class OperatorTable(dict[Key, _T]):
    """Filled by the modules of `package`, and of its folder for a domain once that is used.

    What an extension adds goes before ours.
    """

    def __init__(self, package: str, but: str = "") -> None:
        super().__init__()
        self._package, self._but = package, but
        self._loaded: set[str] = set()
        self._extensions: dict[Key, list[_T]] = {}

    def add(self, key: Key, entry: _T, module: str) -> None:
        """`module` is where the entry is defined."""
        if not (module or "").startswith(self._package.partition(".")[0] + "."):
            self.add_extension(key, entry, module)
        else:
            assert key not in self, f"{key} is in the table twice"
            self[key] = entry

    def add_extension(self, key: Key, entry: _T, module: str) -> None:
        key = ("" if key[0] == "ai.onnx" else key[0], key[1])
        if key == ("", "Constant"):
            raise ValueError("a Constant is its value: it has no rule or kernel to replace")
        register(self._extensions, key, [entry, *self._extensions.get(key, ())], module)

    def load(self, folder: str | None = None) -> None:
        package = f"{self._package}.{folder}" if folder else self._package
        if package not in self._loaded:
            for module in iter_modules(import_module(package).__path__):
                if not module.ispkg and module.name != self._but:
                    import_module(f"{package}.{module.name}")
            self._loaded.add(package)

    def load_module(self, name: str) -> None:
        import_module(f"{self._package}.{name}")

    @cached_property
    def _homes(self) -> dict[str, str]:
        """The module whose source names each operator in a decorator.

        Reading them all is far quicker than importing them all, which is done if this guess fails.
        """
        folder = Path(import_module(self._package).__path__[0])
        return {
            operator.decode(): path.stem
            for path in folder.glob("*.py")
            for arguments in _DECORATOR.findall(path.read_bytes())
            for operator in _OPERATOR.findall(arguments)
        }

    def is_extended(self) -> bool:
        load_extensions()
        return bool(self._extensions)

    def of_extensions(self, op: OnnxOp) -> Sequence[_T]:
        """The last to be registered is first."""
        load_extensions()
        return self._extensions.get(op.key, ()) if self._extensions else ()

    def built_in(self, op: OnnxOp) -> _T | None:
        if not isinstance(op, Custom):
            if op.key not in self and (home := self._homes.get(op.op_type)):
                self.load_module(home)
            if op.key not in self:
                self.load()
        elif op.has_schema:
            self.load(folder_of(op.domain))
        else:
            return None
        return self.get(op.key)

    def find(self, op: OnnxOp) -> _T | None:
        return next(iter(self.of_extensions(op)), None) or self.built_in(op)
