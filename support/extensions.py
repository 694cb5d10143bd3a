"""Other people's passes, rules and kernels: those of installed packages, and of `--plugin`."""

import os
import sys
from contextlib import suppress
from functools import cache
from types import ModuleType

ENTRY_POINT_GROUP = "xdsl_onnx.extensions"

plugins_in_use: list[ModuleType] = []
"""Those that the running command has loaded."""
retired_plugins: set[str] = set()
"""The module names of those whose command has ended. What they registered counts no more."""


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
