"""Let an elementwise op write its result over an operand that nothing else will read.

That is about three times as fast as filling a new array, which is in no cache yet.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .aten.registry import KERNELS
from .planning import Plan
from .values import Array

_LEAST_ELEMENTS = 1024


def _with_alpha(function: np.ufunc, out: Array, a: Any, b: Any, alpha: Any) -> Array | None:
    is_plain = alpha == 1 and not any(map(_is_boolean, (a, b)))
    return function(a, b, out) if is_plain else None


def _is_boolean(operand: Any) -> bool:
    """PyTorch does not subtract one."""
    return np.asarray(operand).dtype.kind == "b"


def _plain(function: np.ufunc, out: Array, a: Any, b: Any) -> Array:
    return function(a, b, out)


def _clamp(out: Array, x: Array, low: Any, high: Any) -> Array | None:
    """The kernel refuses a bound that the type cannot hold."""
    if low is None or high is None or not -1e38 < low <= high < 1e38:
        return None
    return x.clip(low, high, out)


def _relu(out: Array, x: Array) -> Array:
    return x.clip(0, np.inf, out)  # Twice as fast as `maximum` with a number.


def _where(out: Array, condition: Array, then: Array, otherwise: Array) -> Array | None:
    if out is not otherwise or then.dtype != out.dtype or condition.dtype != bool:
        return None
    if condition.any():
        np.copyto(out, then, where=condition)
    return out


_Writer = Callable[..., Array | None]
"""Takes the array to write to and the op's operands. None leaves the op to its kernel."""
_WRITERS: dict[str, _Writer] = {
    **dict.fromkeys(("add.Tensor", "add.Scalar"), partial(_with_alpha, np.add)),
    **dict.fromkeys(("sub.Tensor", "sub.Scalar"), partial(_with_alpha, np.subtract)),
    **dict.fromkeys(("mul.Tensor", "mul.Scalar"), partial(_plain, np.multiply)),
    **dict.fromkeys(("div.Tensor", "div.Scalar"), partial(_plain, np.divide)),
    "clamp": _clamp,
    "relu": _relu,
    "where.self": _where,
}
_NEW_RESULTS = frozenset(
    (
        *_WRITERS,
        *("convolution", "matmul", "linear", "batch_norm", "layer_norm", "softmax.int", "mean.dim"),
        *("erf", "gelu", "sigmoid", "tanh", "hardsigmoid", "hardswish", "isnan", "size.int"),
    )
)
"""The kernels whose result shares no memory with an operand."""


def with_overwriting(plan: Plan) -> Plan:
    """Only for a run in which nobody else sees the values between ops."""
    private: set[int] = set()
    """Values that are the only view of their memory."""
    tasks = list(plan.tasks)
    for place, task in enumerate(tasks):
        key = task.op.name.removeprefix("torch.aten.")
        if key not in _NEW_RESULTS or task.function is not KERNELS.get(key):
            private.difference_update(tuple(private) if task.has_regions else task.operands)
            continue
        if key in _WRITERS:
            spare = [i for i, x in enumerate(task.operands) if x in private and x in task.dead]
            if spare:
                function = partial(_overwriting, _WRITERS[key], task.function, spare[-1])
                tasks[place] = task._replace(function=function)
        private.difference_update(task.dead)
        private.update(task.results)
    return plan._replace(tasks=tasks)


def _overwriting(writer: _Writer, kernel: Callable[..., Any], index: int, *operands: Any) -> Any:
    out = operands[index]
    result = writer(out, *operands) if _takes_result(out, operands) else None
    return kernel(*operands) if result is None else result


def _takes_result(out: Any, operands: tuple[Any, ...]) -> bool:
    """Whether the result has the shape of `out`, and its type, which is computed in as it is."""
    if getattr(out, "size", 0) < _LEAST_ELEMENTS or out.dtype.char not in "fd":
        return False
    for operand in operands:
        if operand is out or not hasattr(operand, "shape"):
            continue
        if operand.dtype.char not in (out.dtype.char, "?") or operand.ndim > out.ndim:
            return False
        for size, wanted in zip(operand.shape[::-1], out.shape[::-1]):
            if size not in (wanted, 1):
                return False
    return True
