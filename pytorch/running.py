"""Run the torch dialect on PyTorch, with the interpreter's inputs and outputs."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ..dialects.diagnostics import Error, Unsupported
from ..dialects.functions import entry_function, outputs_of
from ..interpreter.holding import Holder
from ..interpreter.values import Inputs
from . import to_fx
from .availability import first_line


def run_on_torch(
    lowered: ModuleOp, inputs: Inputs, device: str = "cpu", seed: int = 0
) -> list[Any]:
    module = to_fx(lowered)
    import torch

    from .fx_module import ORIGIN
    from .tensors import to_numpy, to_torch

    class Interpreter(torch.fx.Interpreter):
        def run_node(self, n: torch.fx.Node) -> Any:
            try:
                return super().run_node(n)
            except (RuntimeError, IndexError, ValueError, TypeError, ArithmeticError) as error:
                raise Error(
                    f"{n.meta.get(ORIGIN, '')}failed in PyTorch: {first_line(error)}"
                ) from None

    try:
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # Each kind of missing device has its own.
        raise Error(f"cannot run on device {device!r}: {first_line(error)}") from None
    function = entry_function(lowered)
    holder = Holder(function)
    try:
        tensors = to_torch(holder.arguments(inputs), device)
    except Unsupported as error:
        raise Error(f"an input {error}") from None
    interpreter = Interpreter(module.to(device))
    interpreter.extra_traceback = False
    with torch.no_grad(), torch.random.fork_rng([]):  # pyright: ignore[reportUnknownMemberType]
        torch.manual_seed(seed)  # pyright: ignore[reportUnknownMemberType]
        outputs = interpreter.run(*tensors)
    return holder.outputs(to_numpy([outputs] if len(outputs_of(function)) == 1 else outputs))
