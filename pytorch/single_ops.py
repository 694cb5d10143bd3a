"""Run one aten op on PyTorch, with the interpreter's operands and results."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region

from ..dialects.specs import TensorSpec, spec_of
from ..dialects.torch.aten import AtenOp
from .fx.calls import call_aten
from .running import run_on_torch
from .tensors import to_numpy, to_torch


def torch_kernels(device: str) -> Callable[[Operation], Callable[..., Any] | None]:
    """What gives the kernel of each op, or None for an op that computes no tensor."""
    # A missing device is reported now, and not as a failure of the first op.
    nothing = FuncOp("nothing", ((), ()), Region(Block([ReturnOp()])))
    run_on_torch(ModuleOp([nothing]), [], device)
    return partial(_kernel, device)


def _kernel(device: str, op: Operation) -> Callable[..., Any] | None:
    if isinstance(op, AtenOp) and isinstance(spec_of(op.results[0].type), TensorSpec):
        return partial(_run, op, device)
    return None


def _run(op: AtenOp, device: str, *operands: Any) -> Any:
    graph = torch.fx.Graph()
    place: Any = partial(graph.call_function, torch.device, (device,))
    graph.output(call_aten(graph, op.key, op, to_torch(operands, device), place))
    interpreter = torch.fx.Interpreter(torch.nn.Module(), graph=graph)
    interpreter.extra_traceback = False
    results = to_numpy(interpreter.run())
    return tuple(results) if len(op.results) > 1 else results
