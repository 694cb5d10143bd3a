"""IREE's compiler and runtime as child processes, and their failures as short messages."""

from __future__ import annotations

import pickle
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from subprocess import CompletedProcess

from ...dialects.diagnostics import Diagnostic, Error
from . import worker
from .worker import RawTensor

HOST_FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
)
KEEP_FLOAT64 = "--iree-input-demote-f64-to-f32=false"
_SYSTEM_LINKER = "--iree-llvmcpu-link-embedded=false"
"""IREE's own has no maths library, which most functions of float64 need."""
_LONGEST_MESSAGE = 300
_LONGEST_WAIT = 2_000_000
"""In seconds. The system counts milliseconds in 31 bits."""
_COMPILER_ERROR = re.compile(r"^(?P<place>.*?)\berror: (?P<reason>.*)", re.MULTILINE)
_NODE_NAME = re.compile(r'loc\((?:\w+[(\[])*"((?:[^"\\]|\\.)*)"(?!:)')


class NotCompiled(Error):
    """IREE's compiler refused the text, crashed, or ran out of time."""


class RunFailed(Error):
    """The compiled code reported an error, crashed, or ran out of time."""


def require_iree() -> None:
    if not (find_spec("iree") and find_spec("iree.compiler") and find_spec("iree.runtime")):
        raise Error("this needs IREE: pip install 'xdsl-onnx[iree]'")


def compile_text(text: str, flags: Sequence[str], seconds: float) -> bytes:
    require_iree()
    tool = import_module("iree.compiler.tools.binaries").find_tool("iree-compile")
    command = [tool, "-", *HOST_FLAGS, *flags, "-o", "-"]
    try:
        done = _run(command, text.encode(), seconds)
        if done.returncode and b"undefined symbol" in done.stderr:
            linked = _run([*command, _SYSTEM_LINKER], text.encode(), seconds)
            done = done if linked.returncode else linked
    except subprocess.TimeoutExpired:
        raise NotCompiled(f"IREE's compiler did not finish in {seconds:g} s") from None
    if done.returncode:
        raise NotCompiled(_compiler_message(done))
    return done.stdout


def call_functions(
    binary: bytes, calls: Sequence[tuple[str, list[RawTensor]]], seconds: float
) -> list[list[RawTensor] | RunFailed]:
    """The results of each call, or why it has none."""
    command = [sys.executable, "-P", worker.__file__]
    request = pickle.dumps((binary, calls))
    try:
        done = _run(command, request, seconds)
    except subprocess.TimeoutExpired:
        raise RunFailed(f"the code that IREE compiled did not finish in {seconds:g} s") from None
    if done.returncode < 0:
        raise RunFailed(f"the code that IREE compiled crashed ({_ending(done)})")
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RunFailed(f"IREE's runtime failed: {_short(last_line) or _ending(done)}")
    return [
        RunFailed(f"failed in IREE: {_runtime_reason(x)}") if isinstance(x, str) else x
        for x in pickle.loads(done.stdout)
    ]


def _run(command: Sequence[str], given: bytes, seconds: float) -> CompletedProcess[bytes]:
    timeout = min(seconds, _LONGEST_WAIT)
    return subprocess.run(command, input=given, capture_output=True, timeout=timeout)


def _compiler_message(done: CompletedProcess[bytes]) -> Diagnostic:
    said = done.stderr.decode(errors="replace")
    if (error := _COMPILER_ERROR.search(said)) is None:
        return Diagnostic(f"IREE's compiler crashed ({_ending(done)})")
    node = _NODE_NAME.search(error[0])
    subject = f"node {node[1]!r}" if node else "this"
    reason = re.sub(r"^loc\(.*?\): ", "", error["reason"])
    return Diagnostic(f"IREE cannot compile {subject}: {_short(reason)}")


def _runtime_reason(message: str) -> str:
    """IREE writes `where it was raised: CODE; reason; what it was doing`, and a stack."""
    return _short(re.sub(r"^.*?\b[A-Z_]{5,}; ", "", message.partition("\n")[0]).rstrip("; "))


def _ending(done: CompletedProcess[bytes]) -> str:
    if done.returncode < 0:
        return signal.strsignal(-done.returncode) or f"signal {-done.returncode}"
    return f"exit status {done.returncode}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}..."
