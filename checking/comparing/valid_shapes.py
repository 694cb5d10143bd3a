"""Operand shapes that NumPy would broadcast or crop to fit, but that ONNX does not allow.

Sizes are made up by trial, so the reference has to reject these, or the lowering would be blamed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...dialects.diagnostics import Diagnostic, Error, Invalid
from ...interpreter import Step
from ...interpreter.values import describe, is_array
from ..graphs import short_name

Shapes = Sequence[tuple[int, ...] | None]
"""Of an op's operands, with None for one that is left out."""

_BY_CHANNEL = "0:1=1:0=2:0"
_EQUAL_SIZES = {
    "Attention": "0:0=1:0=2:0=4:0=5:0=6:0 1:-2=2:-2 4:1=5:1 4:2=5:2",
    "BatchNormalization": f"{_BY_CHANNEL}=3:0=4:0",
    "InstanceNormalization": _BY_CHANNEL,
    "CausalConvWithState": "0:0=3:0 0:1=1:0=2:0=3:1",
    "Conv": "1:0=2:0",
    "DeformConv": "0:0=2:0=4:0 1:0=3:0 2:2=4:2 2:3=4:3",
    "GridSample": "0:0=1:0",
    "GroupedMatMul": "0:0=2:0 1:0=3:0",
    "LinearAttention": "0:0=1:0=2:0=3:0=4:0 0:1=1:1=2:1=4:1",
    "NegativeLogLikelihoodLoss": "0:1=2:0",
    "SoftmaxCrossEntropyLoss": "0:1=2:0",
    "RoiAlign": "1:0=2:0",
    "RotaryEmbedding": "1:0=2:0 1:1=2:1 0:0=3:0",
    "TensorScatter": "0:0=1:0=2:0",
}
"""Groups of `operand:axis`. An operand or an axis that is not there is left out."""


def require_valid(step: Step) -> None:
    name = short_name(step.op)
    if name not in _EQUAL_SIZES and name not in _OTHER_RULES:
        return
    shapes = [x.shape if is_array(x) else None for x in step.operands] + [None] * 8
    fits = all(_are_equal(group, shapes) for group in _EQUAL_SIZES.get(name, "").split())
    if not fits or (name in _OTHER_RULES and not _OTHER_RULES[name](step, shapes)):
        given = ", ".join(describe(x) for x in step.operands if x is not None)
        reason = f"has operands that do not fit one another: {given}"
        raise Error(Diagnostic.at(step.op, reason)) from Invalid(reason)


def _are_equal(group: str, shapes: Shapes) -> bool:
    sizes: set[int] = set()
    for place in group.split("="):
        operand, axis = map(int, place.split(":"))
        if (shape := shapes[operand]) and -len(shape) <= axis < len(shape):
            sizes.add(shape[axis])
    return len(sizes) < 2


def _keeps_its_shape(step: Step, shapes: Any) -> bool:
    return step.results[0].shape == shapes[0]


def _attention(step: Step, shapes: Any) -> bool:
    query, key, value, mask = shapes[:4]
    op: Any = step.op
    heads = query[1] if len(query) == 4 else op.q_num_heads
    scores = zip(reversed((query[0], heads, query[-2])), reversed(mask[:-1] if mask else ()))
    keys = key[-2] + (shapes[4][2] if shapes[4] else 0)
    has_equal_heads = len(key) < 4 or key[1] == value[1]
    mask_fits = all(size in (1, wanted) for wanted, size in scores)
    return has_equal_heads and mask_fits and (not mask or mask[-1] <= keys)


def _convolution(weights: int) -> Callable[[Step, Any], bool]:
    def fits(step: Step, shapes: Any) -> bool:
        op: Any = step.op
        has_bias = short_name(op) == "ConvTranspose" and shapes[2]
        bias_fits = not has_bias or shapes[2][0] == step.results[0].shape[1]
        return bias_fits and tuple(op.kernel_shape or shapes[weights][2:]) == shapes[weights][2:]

    return fits


def _recurrent(gates: int) -> Callable[[Step, Any], bool]:
    def fits(step: Step, shapes: Any) -> bool:
        op: Any = step.op
        ways = 2 if op.direction == "bidirectional" else 1
        hidden, batch = op.hidden_size or shapes[2][2], shapes[0][0 if op.layout else 1]
        state = (batch, ways, hidden) if op.layout else (ways, batch, hidden)
        rows = (ways, gates * hidden)
        wanted = [(*rows, shapes[0][2]), (*rows, hidden), (ways, 2 * gates * hidden), (batch,)]
        wanted += [state, state, (ways, 3 * hidden)]
        return all(shape in (None, right) for shape, right in zip(shapes[1:], wanted))

    return fits


def _grouped_product(step: Step, shapes: Any) -> bool:
    op: Any = step.op
    return not shapes[3] or shapes[3][1] == shapes[1][1 if op.trans_b else 2]


def _rotation(step: Step, shapes: Any) -> bool:
    x, cosines, _, positions = shapes[:4]
    return (positions or cosines)[:2] == (x[0], x[-2])


def _scatter_nd(step: Step, shapes: Any) -> bool:
    data, indices, updates = shapes[:3]
    return updates == indices[:-1] + data[indices[-1] :]


def _gather_nd(step: Step, shapes: Any) -> bool:
    op: Any = step.op
    return shapes[0][: op.batch_dims] == shapes[1][: op.batch_dims]


def _cache_update(step: Step, shapes: Any) -> bool:
    op: Any = step.op
    pairs = enumerate(zip(shapes[0], shapes[1]))
    return all(old == new or axis == op.axis % len(shapes[0]) for axis, (old, new) in pairs)


_OTHER_RULES: dict[str, Callable[[Step, Any], bool]] = {
    **dict.fromkeys(("LayerNormalization", "RMSNormalization", "PRelu"), _keeps_its_shape),
    **dict.fromkeys(("BatchNormalization", "GroupNormalization"), _keeps_its_shape),
    **dict.fromkeys(("Conv", "ConvInteger", "ConvTranspose", "DeformConv"), _convolution(1)),
    **dict.fromkeys(("Scatter", "ScatterElements"), lambda step, shapes: shapes[1] == shapes[2]),
    "Attention": _attention,
    "GatherND": _gather_nd,
    "GroupedMatMul": _grouped_product,
    "MaxUnpool": lambda step, shapes: shapes[0] == shapes[1],
    "QLinearConv": _convolution(3),
    "RNN": _recurrent(1),
    "GRU": _recurrent(3),
    "LSTM": _recurrent(4),
    "RotaryEmbedding": _rotation,
    "ScatterND": _scatter_nd,
    "TensorScatter": _cache_update,
}
