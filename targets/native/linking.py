"""Makes a shared library with the system's C compiler."""

from __future__ import annotations

import os
import platform
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ...dialects.diagnostics import Error
from .machine import Machine

_UNDEFINED = re.compile(r"undefined (?:reference to [`'‘]|symbol: )([\w.$@]+)")
_MOST_LINES = 3


def find_linker(machine: Machine) -> list[str]:
    """The start of its command line."""
    advice = "an object file, such as model.o, needs none"
    if given := os.environ.get("CC", "").strip():
        try:
            command = shlex.split(given)
        except ValueError:
            command = [given]
        if not shutil.which(command[0]):
            raise Error(f"there is no C compiler {command[0]!r}, which CC names ({advice})")
        return command
    is_host = platform.system() == "Linux" and platform.machine() == machine.architecture
    names = ["cc", "gcc", "clang"] if is_host else [f"{machine.architecture}-linux-gnu-gcc"]
    if name := next(filter(shutil.which, names), None):
        return [name]
    raise Error(f"linking needs a C compiler: install {names[0]}, or set CC ({advice})")


def link(
    linker: list[str], object_file: Path, others: Sequence[str], exports: Sequence[str], out: Path
) -> None:
    """`others` are further files and flags. What they define is not exported."""
    script = out.with_suffix(".map")
    script.write_text(f"{{ global: {'; '.join(exports)}; local: *; }};\n", "ascii")
    flags = ["-shared", "-fPIC", "-static-libgcc", "-Wl,-z,defs", "-Wl,--as-needed"]
    flags += ["-Xlinker", f"--version-script={script}"]
    command = [*linker, *flags, "-o", out, object_file, *others, "-lm", "-lpthread"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise Error(f"cannot run {linker[0]}: {error.strerror}") from None
    if missing := dict.fromkeys(_UNDEFINED.findall(done.stderr)):
        names = ", ".join(map(repr, missing))
        raise Error(f"nothing defines the C function {names}: name its file with --link")
    if done.returncode or not out.exists():
        lines = done.stderr.replace(f"{out.parent}/", "").splitlines()
        said = "; ".join(list(dict.fromkeys(lines))[:_MOST_LINES])
        raise Error(f"{linker[0]} could not link the library: {said or 'it gave no reason'}")
