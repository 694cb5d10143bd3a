"""Other people's passes, rules and kernels: those of installed packages, and of `--plugin`."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from types import ModuleType
from typing import TypeVar

_K = TypeVar("_K")
_V = TypeVar("_V")
ENTRY_POINT_GROUP = "xdsl_onnx.extensions"

plugins_in_use: list[ModuleType] = []
"""Those that the running command has loaded."""
undoings: dict[str, list[Callable[[], object]]] = {}
"""By the module name of a plugin file, what takes back each thing that it has registered."""


def register(table: dict[_K, _V], key: _K, entry: _V, module: str) -> None:
    """Put in a table what `module` defines. What a plugin file puts there ends with its command."""
    if module in undoings:
        put_back = key in table and partial(table.__setitem__, key, table[key])
        undoings[module].append(put_back or partial(table.pop, key))
    table[key] = entry


@cache
def load_extensions() -> list[ModuleType]:
    """Import the module behind each entry point."""
    if not any(map(_may_hold_extension, sys.path)):
        return []
    from importlib.metadata import entry_points

    modules: list[ModuleType] = []
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except Exception as error:
            raise ImportError(f"the extension {entry.name!r} cannot be loaded: {error}") from error
        modules.append(sys.modules[entry.module])
    return modules


def _may_hold_extension(folder: str) -> bool:
    """Every lowering asks, and `importlib.metadata` takes ten times as long to say no."""
    if not os.path.isdir(folder := folder or "."):
        return os.path.isfile(folder)  # A zip file.
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.endswith((".dist-info", ".egg-info")):
                path = os.path.join(folder, name, "entry_points.txt")
                with suppress(OSError), open(path, "rb") as file:
                    if ENTRY_POINT_GROUP.encode() in file.read():
                        return True
    return False
