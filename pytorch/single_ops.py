"""Run one aten op on PyTorch, with the interpreter's operands and results."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from xdsl.ir import Operation

from ..dialects.specs import TensorSpec, spec_of
from ..dialects.torch.aten import AtenOp
from .fx.calls import call_aten
from .tensors import to_numpy, to_torch


def kernel_for(device: str, op: Operation) -> Callable[..., Any] | None:
    """None for an op that computes no tensor."""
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
