"""What every target is: the stage that it takes, and how it turns that into something to call."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Literal, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects.diagnostics import Error
from ..interpreter.holding import Holder
from ..interpreter.resources import MAX_MEMORY, MAX_TRIPS
from ..interpreter.values import Inputs
from ..support.limits import IREE_SECONDS

Stage = Literal["torch", "linalg"]
Kernels = Callable[[Operation], Callable[..., Any] | None]
"""Gives what computes one op on the interpreter's values, or None to leave it to that."""


class Options(NamedTuple):
    """Settings such as `threads`, `device`, `seed`, `max_memory` and `max_trips`.

    Each target reads those that apply to it.
    """

    threads: int | None = None
    """None leaves it to the target."""
    device: str = "cpu"
    seed: int = 0
    max_memory: int = MAX_MEMORY
    max_trips: int = MAX_TRIPS
    seconds: float = IREE_SECONDS
    """The time that a child process has to compile, and again for each call."""
    iree_flags: Sequence[str] = ()


class Crashed(Error):
    """A call died or ran out of time. Any other `Error` of a call rejects its inputs."""


class Executable(ABC):
    """A function that is ready to be called, any number of times."""

    def __init__(self, signature: FuncOp | Holder) -> None:
        self._holder = signature if isinstance(signature, Holder) else Holder.of(signature)
        self.inputs, self.outputs = self._holder.input_ports, self._holder.output_ports

    def __call__(self, inputs: Inputs) -> list[Any]:
        """The outputs, which the caller owns. `inputs` are a list, or a dict by name.

        This checks and converts them. A subclass may take a shorter way for those that fit.
        """
        holder = self._holder.for_one_run()
        return holder.outputs(self.run(holder.arguments(inputs)))

    @abstractmethod
    def run(self, arguments: list[Any]) -> list[Any]:
        """New arrays, for arguments that have the signature's types. They must not be changed."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the compiled code."""
        raise Error("this backend has no compiled code to save")


class Target(ABC):
    """A backend: the `stages` that it takes, and `compile(module, options)`."""

    title: str
    """Its name in a sentence."""
    stages: tuple[Stage | None, ...]
    """Those that it takes, the default first. None is a module as it is."""
    plain = True
    """Whether a module is lowered for it without the work-arounds for IREE."""
    has_devices = False
    takes_iree_flags = False

    @abstractmethod
    def compile(self, module: ModuleOp, options: Options) -> Executable:
        """For the entry function of a module at one of `stages`, which must be left as it is."""

    def kernels(self, options: Options) -> Kernels | None:
        """If it can run single ops. The checker then finds a fault without compiling again."""
        return None
