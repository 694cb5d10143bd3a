"""Finds the C functions that compiled code calls, among the libraries of this process."""

from __future__ import annotations

import os
from ctypes import CDLL, c_void_p, cast
from pathlib import Path

from ...dialects.diagnostics import Error


def address_of(name: str) -> int:
    if address := _find(None, name) or _find("libm.so.6", name):
        return address
    # A compiler's helpers have had several conventions, so a stranger's copy will not do.
    libraries = ["libgcc_s.so.1"] if name.startswith("__") else _loaded_libraries()
    found = {address: path for path in libraries if (address := _find(path, name))}
    if len(found) > 1:
        raise Error(f"the C function {name!r} is in several libraries: {', '.join(found.values())}")
    if not found:
        raise Error(f"no loaded library has the C function {name!r}: load one with ctypes.CDLL")
    return next(iter(found))


def _find(library: str | None, name: str) -> int | None:
    try:
        return cast(CDLL(library, os.RTLD_NOLOAD)[name], c_void_p).value
    except (OSError, AttributeError):
        return None


def _loaded_libraries() -> list[str]:
    rows = [line.split(maxsplit=5) for line in Path("/proc/self/maps").read_bytes().splitlines()]
    return sorted({os.fsdecode(row[5]) for row in rows if len(row) == 6 and b"x" in row[1]})
