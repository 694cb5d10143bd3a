"""PyTorch as a target."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from xdsl.dialects.builtin import ModuleOp

from ..dialects.diagnostics import Error, Unsupported
from ..dialects.functions import entry_function
from ..pytorch import to_fx
from ..pytorch.availability import first_line
from ..pytorch.fx_module import ORIGIN
from ..pytorch.single_ops import kernel_for
from ..pytorch.tensors import to_numpy, to_torch
from .protocol import Executable, Kernels, Options, Target

_FAILURES = (RuntimeError, IndexError, ValueError, TypeError, ArithmeticError)


class PyTorch(Target):
    title = "PyTorch"
    stages = ("torch",)
    has_devices = True

    def compile(self, module: ModuleOp, options: Options) -> Executable:
        _check_device(options.device)
        return _OnPyTorch(module, options)

    def kernels(self, options: Options) -> Kernels:
        _check_device(options.device)
        return partial(kernel_for, options.device)


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # Each kind of missing device has its own.
        raise Error(f"cannot run on device {device!r}: {first_line(error)}") from None


class _Locating(torch.fx.Interpreter):
    """Slower than the module's own code, but it knows which op failed."""

    def run_node(self, n: torch.fx.Node) -> Any:
        self.extra_traceback = False
        try:
            return super().run_node(n)
        except _FAILURES as error:
            raise Error(f"{n.meta.get(ORIGIN, '')}failed in PyTorch: {first_line(error)}") from None


class _OnPyTorch(Executable):
    def __init__(self, lowered: ModuleOp, options: Options) -> None:
        self._module, self._options = to_fx(lowered).to(options.device), options
        super().__init__(entry_function(lowered))

    def run(self, arguments: list[Any]) -> list[Any]:
        try:
            outputs = self._call(self._module.forward, arguments)  # A call would print its failure.
        except Unsupported as error:
            raise Error(f"an input {error}") from None
        except _FAILURES:
            outputs = self._call(_Locating(self._module).run, arguments)
        return to_numpy([outputs] if len(self.outputs) == 1 else outputs)

    def _call(self, function: Any, arguments: list[Any]) -> Any:
        options = self._options
        tensors = to_torch(arguments, options.device)
        with torch.no_grad(), _threads(options.threads), torch.random.fork_rng([]):  # pyright: ignore[reportUnknownMemberType]
            seeded: Any = torch.default_generator if options.device == "cpu" else torch
            seeded.manual_seed(options.seed)
            return function(*tensors)


@contextmanager
def _threads(count: int | None) -> Generator[None]:
    if count in (None, before := torch.get_num_threads()):
        yield
        return
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
