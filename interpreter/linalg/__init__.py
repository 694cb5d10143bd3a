"""The linalg stage on NumPy. A linalg op is evaluated on whole arrays, never element by element."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from xdsl.ir import Operation

from ...dialects.diagnostics import Unsupported
from .control_flow import CONTROL_FLOW
from .elements import element_function, host_function
from .structured import structured_function
from .tensors import tensor_function


def function_for(op: Operation) -> Callable[..., Any]:
    """What computes `op` from its operands. One of `scf` is a generator, which yields regions."""
    if op.name in CONTROL_FLOW:
        return partial(CONTROL_FLOW[op.name], op)
    if op.name.startswith("linalg."):
        return structured_function(op)
    if (function := tensor_function(op)) is not None:
        return function
    if (function := element_function(op)) is not None:
        return host_function(op, function)
    raise Unsupported("cannot be run: there is no kernel for it")
