"""IREE's compiler and runtime as child processes, and their failures as short messages."""

from __future__ import annotations

import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from subprocess import PIPE, CompletedProcess, Popen

from ...dialects.diagnostics import Diagnostic, Error
from ...support.signals import at_any_end
from ..protocol import Crashed
from . import worker
from .worker import RawTensor

HOST_FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
)
_SYSTEM_LINKER = "--iree-llvmcpu-link-embedded=false"
"""IREE's own has no maths library, which most functions of float64 need."""
_LONGEST_MESSAGE = 300
_LONGEST_WAIT = 2_000_000
"""In seconds. The system counts milliseconds in 31 bits."""
_COMPILER_ERROR = re.compile(r"^(?P<place>.*?)\berror: (?P<reason>.*)", re.MULTILINE)
_FLAG_ERROR = re.compile(
    r"iree-compile: ((?:Unknown command|for the|Too many).*?)(?:  Try|$)", re.M
)
_NODE_NAME = re.compile(r'loc\((?:\w+[(\[])*"((?:[^"\\]|\\.)*)"(?!:)')


class NotCompiled(Error):
    """IREE's compiler refused the text, crashed, or ran out of time."""


class RunFailed(Error):
    """The compiled code reported an error."""


def require_iree() -> None:
    if not (find_spec("iree") and find_spec("iree.compiler") and find_spec("iree.runtime")):
        raise Error("this needs IREE: pip install 'xdsl-onnx[iree]'")


def compile_text(text: str, flags: Sequence[str], seconds: float) -> bytes:
    require_iree()
    tool = import_module("iree.compiler.tools.binaries").find_tool("iree-compile")
    command = [tool, "-", *_host_flags(flags), *flags, "-o", "-"]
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


def _host_flags(flags: Sequence[str]) -> list[str]:
    """Those that `flags` leave open."""
    given = {name: value for name, _, value in (flag.lstrip("-").partition("=") for flag in flags)}
    if (
        "iree-hal-target-backends" in given
        or given.get("iree-hal-target-device", "local") != "local"
    ):
        return []
    if "iree-llvmcpu-target-triple" in given:
        given.setdefault("iree-llvmcpu-target-cpu", "")
    return [flag for flag in HOST_FLAGS if flag.lstrip("-").partition("=")[0] not in given]


class Runtime:
    """A child process that has loaded a binary. It starts at the first call, or after a crash."""

    def __init__(self, binary: bytes, threads: int, seconds: float) -> None:
        self.binary, self._threads, self._seconds = binary, threads, seconds
        self._lock = threading.Lock()
        self._children: dict[int, Popen[bytes]] = {}
        """By the process that started it, since a fork must not share the pipes."""
        weakref.finalize(self, _end_child, self._children)

    def call(self, function: str, inputs: list[RawTensor]) -> list[RawTensor]:
        with self._lock:
            try:
                answer = self._exchange((function, inputs))
            except BaseException:  # Also Ctrl-C, whose answer must not reach a later call.
                _end_child(self._children)
                raise
        if isinstance(answer, str):
            raise RunFailed(f"failed in IREE: {_runtime_reason(answer)}")
        return answer

    def _exchange(self, *requests: object) -> list[RawTensor] | str:
        if (child := self._children.get(os.getpid())) is None:
            command = [sys.executable, "-P", worker.__file__, str(os.getpid())]
            child = self._children[os.getpid()] = Popen(
                command, stdin=PIPE, stdout=PIPE, stderr=PIPE
            )
            requests = ((self.binary, self._threads), *requests)
        assert child.stdin and child.stdout and child.stderr
        deadline = time.monotonic() + self._seconds
        timer = threading.Timer(min(self._seconds, _LONGEST_WAIT), child.kill)
        timer.start()
        try:
            for request in requests:
                pickle.dump(request, child.stdin)
            child.stdin.flush()
            return pickle.load(child.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            said, status = child.stderr.read().decode(errors="replace"), child.wait()
        finally:
            timer.cancel()
        if time.monotonic() >= deadline:
            raise Crashed(f"the code that IREE compiled did not finish in {self._seconds:g} s")
        if status < 0:
            raise Crashed(f"the code that IREE compiled crashed ({_ending(status)})")
        last_line = said.strip().rpartition("\n")[2]
        raise Crashed(f"IREE's runtime failed: {_short(last_line) or _ending(status)}")


def _end_child(children: dict[int, Popen[bytes]]) -> None:
    if child := children.pop(os.getpid(), None):
        with suppress(BrokenPipeError), child:
            child.kill()


def _run(command: Sequence[str], given: bytes, seconds: float) -> CompletedProcess[bytes]:
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as child, at_any_end(child.kill):
        said = child.communicate(given, min(seconds, _LONGEST_WAIT))
    return CompletedProcess(command, child.returncode, *said)


def _compiler_message(done: CompletedProcess[bytes]) -> Diagnostic:
    said = done.stderr.decode(errors="replace")
    if flag := _FLAG_ERROR.search(said):
        return Diagnostic(f"IREE's compiler refuses a flag: {_short(flag[1])}")
    if (error := _COMPILER_ERROR.search(said)) is None:
        return Diagnostic(f"IREE's compiler crashed ({_ending(done.returncode)})")
    node = _NODE_NAME.search(error[0])
    subject = f"node {node[1]!r}" if node else "this"
    reason = re.sub(r"^loc\(.*?\): ", "", error["reason"])
    return Diagnostic(f"IREE cannot compile {subject}: {_short(reason)}")


def _runtime_reason(message: str) -> str:
    """IREE writes `where it was raised: CODE; reason; what it was doing`, and a stack."""
    return _short(re.sub(r"^.*?\b[A-Z_]{5,}; ", "", message.partition("\n")[0]).rstrip("; "))


def _ending(status: int) -> str:
    if status < 0:
        return signal.strsignal(-status) or f"signal {-status}"
    return f"exit status {status}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}..."
