"""RNN, GRU and LSTM."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..resources import reserve
from ..values import Array
from .activations import elu, hard_sigmoid, leaky_relu, sigmoid, softplus
from .common import rounds_once
from .registry import kernel

Activation = Callable[[Array], Array]
Product = Callable[[Array, Array], Array]

# Each function, with the defaults of the alpha and beta that it takes.
_ACTIVATIONS: dict[str, tuple[Callable[[Array, float, float], Array], tuple[float, ...]]] = {
    "affine": (lambda x, alpha, beta: alpha * x + beta, (1, 0)),
    "elu": (lambda x, alpha, _: elu(x, alpha), (1,)),
    "hardsigmoid": (hard_sigmoid, (0.2, 0.5)),
    "leakyrelu": (lambda x, alpha, _: leaky_relu(x, alpha), (0.01,)),
    "relu": (lambda x, _alpha, _beta: np.maximum(x, 0), ()),
    "scaledtanh": (lambda x, alpha, beta: alpha * np.tanh(beta * x), (1, 1)),
    "sigmoid": (lambda x, _alpha, _beta: sigmoid(x), ()),
    "softplus": (lambda x, _alpha, _beta: softplus(x), ()),
    "softsign": (lambda x, _alpha, _beta: x / (1 + np.abs(x)), ()),
    "tanh": (lambda x, _alpha, _beta: np.tanh(x), ()),
    "thresholdedrelu": (lambda x, alpha, _: np.where(x > alpha, x, 0), (1,)),
}


class Cell(NamedTuple):
    """One direction of a layer."""

    op: OnnxOp
    recurrence: Array
    bias: Array
    """That of the recurrence. The input's is already added."""
    peepholes: Array
    activations: list[Activation]
    product: Product

    def activate(self, index: int, x: Array) -> Array:
        limit = self.op.attribute("clip")
        return self.activations[index](x if limit is None else np.clip(x, -limit, limit))


def _rnn_step(cell: Cell, x: Array, h: Array, c: Array) -> tuple[Array, Array]:
    return cell.activate(0, x + h @ cell.recurrence.T + cell.bias), c


def _gru_step(cell: Cell, x: Array, h: Array, c: Array) -> tuple[Array, Array]:
    n, weights, bias = 2 * h.shape[1], cell.recurrence, cell.bias
    update, reset = np.split(cell.activate(0, x[:, :n] + h @ weights[:n].T + bias[:n]), 2, 1)
    if cell.op.attribute("linear_before_reset"):
        recalled = reset * (h @ weights[n:].T + bias[n:])
    else:
        recalled = (reset * h) @ weights[n:].T + bias[n:]
    return (1 - update) * cell.activate(1, x[:, n:] + recalled) + update * h, c


def _lstm_step(cell: Cell, x: Array, h: Array, c: Array) -> tuple[Array, Array]:
    i, o, f, candidate = np.split(x + cell.product(h, cell.recurrence.T) + cell.bias, 4, 1)
    peep_i, peep_o, peep_f = cell.peepholes.reshape(3, -1)
    i = cell.activate(0, i + peep_i * c)
    f = 1 - i if cell.op.attribute("input_forget") else cell.activate(0, f + peep_f * c)
    c = f * c + i * cell.activate(1, candidate)
    # As in onnxruntime, `clip` bounds the gates but not the cell state.
    return cell.activate(0, o + peep_o * c) * cell.activations[2](c), c


_KINDS = {
    "RNN": (_rnn_step, ["tanh"]),
    "GRU": (_gru_step, ["sigmoid", "tanh"]),
    "LSTM": (_lstm_step, ["sigmoid", "tanh", "tanh"]),
}


def _activations(op: OnnxOp, names: list[str]) -> Iterator[Activation]:
    """Only the functions that take an alpha or a beta use one up."""
    supplies = [iter(op.attribute(f"activation_{kind}") or ()) for kind in ("alpha", "beta")]
    for name in names:
        if name.lower() not in _ACTIVATIONS:
            raise Invalid(f"has an unknown activation, {name!r}")
        function, defaults = _ACTIVATIONS[name.lower()]
        alpha, beta, *_ = *map(next, supplies, defaults), 0, 0
        yield lambda x, f=function, alpha=alpha, beta=beta: f(x, alpha, beta)


@kernel(ops.RNN, ops.GRU, ops.LSTM)
@rounds_once
def recurrent(op: OnnxOp, x: Array, w: Array, r: Array, *optional: Any) -> tuple[Array, ...]:
    return run_layer(op, op.op_type, (x, w, r), optional, lambda _: (np.matmul, np.matmul))


def run_layer(
    op: OnnxOp,
    kind: str,
    operands: tuple[Array, Array, Array],
    optional: Sequence[Any],
    products: Callable[[int], tuple[Product, Product]],
) -> tuple[Array, ...]:
    """`products(direction)` gives what multiplies the input, and an LSTM's state."""
    x, w, r = operands
    bias, lengths, first_h, first_c, peepholes = (*optional, *[None] * 5)[:5]
    step, defaults = _KINDS[kind]
    layout, (directions, _, hidden) = op.attribute("layout"), r.shape
    x = x.swapaxes(0, 1) if layout else x
    steps, batch, _ = x.shape
    lengths = np.full(batch, steps) if lengths is None else lengths
    if ((lengths < 0) | (lengths > steps)).any():
        raise Invalid(f"has sequence_lens {lengths.tolist()} for {steps} steps")
    bias = np.zeros((directions, 2 * w.shape[1]), x.dtype) if bias is None else bias
    peepholes = np.zeros((directions, 3 * hidden), x.dtype) if peepholes is None else peepholes
    reserve((steps, batch, directions, w.shape[1]), x.itemsize)
    y = np.zeros((steps, directions, batch, hidden), x.dtype)
    states = np.zeros((2, directions, batch, hidden), x.dtype)
    for state, first in zip(states, (first_h, first_c)):
        if first is not None:
            state[...] = first.swapaxes(0, 1) if layout else first
    functions = list(_activations(op, op.attribute("activations") or defaults * directions))
    for d in range(directions):
        input_bias, state_bias = np.split(bias[d], 2)
        project, recall = products(d)
        cell = Cell(op, r[d], state_bias, peepholes[d], functions[d * len(defaults) :], recall)
        projected = project(x, w[d].T) + input_bias
        for t in range(steps)[:: -1 if d or op.attribute("direction") == "reverse" else 1]:
            active = t < lengths
            h, c = step(cell, projected[t], states[0, d], states[1, d])
            y[t, d, active] = states[0, d, active] = h[active]
            states[1, d, active] = c[active]
    states[:, :, lengths == 0] = 0  # As in onnxruntime, an empty sequence has no last state.
    return (y.transpose(2, 0, 1, 3), *states.swapaxes(1, 2)) if layout else (y, *states)
