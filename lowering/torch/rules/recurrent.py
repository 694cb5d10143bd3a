"""RNN, GRU and LSTM: one product for all inputs, and then a loop over time for each direction."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ....dialects.diagnostics import Invalid
from ....dialects.onnx import OnnxOp, ops
from ...sizes import Size, low
from ..builder import Aten, Tensor, aten_of
from ..builder.control import repeat
from .checks import require_within
from .registry import lowers, wants
from .widening import Compute

Activation = Callable[[Tensor], Tensor]
Linear = Callable[[Tensor, Tensor, Tensor | None], Tensor]
"""As `aten.linear`."""

# Each function, and the defaults of the alpha and beta that it takes.
_ACTIVATIONS: dict[str, tuple[Callable[[Tensor, float, float], Tensor], Sequence[float]]] = {
    "relu": (lambda x, a, b: aten_of(x).relu(x), ()),
    "tanh": (lambda x, a, b: aten_of(x).tanh(x), ()),
    "sigmoid": (lambda x, a, b: aten_of(x).sigmoid(x), ()),
    "softsign": (lambda x, a, b: x / (aten_of(x).abs(x) + 1), ()),
    "softplus": (lambda x, a, b: aten_of(x).softplus(x), ()),
    "elu": (lambda x, a, b: aten_of(x).elu(x, a), (1.0,)),
    "leakyrelu": (lambda x, a, b: aten_of(x).leaky_relu(x, a), (0.01,)),
    "thresholdedrelu": (lambda x, a, b: aten_of(x).choose(x > a, x, 0), (1.0,)),
    "affine": (lambda x, a, b: x * a + b, (1.0, 0.0)),
    "scaledtanh": (lambda x, a, b: aten_of(x).tanh(x * b) * a, (1.0, 1.0)),
    "hardsigmoid": (lambda x, a, b: aten_of(x).clamp(x * a + b, 0, 1), (0.2, 0.5)),
}
_BACKWARDS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


class Cell(NamedTuple):
    """One direction of a layer. Its steps take the input already multiplied by its weights."""

    op: OnnxOp
    weight: Tensor
    bias: Tensor | None
    peepholes: Tensor | None
    activations: Sequence[Activation]
    linear: Linear

    def gates(self, x: Tensor, first: int, count: int = 1, axis: int = -1) -> Tensor:
        hidden = self.weight.size(1)
        shape = list(x.shape)
        shape[axis] = hidden * count
        part = aten_of(x).slice(x, x.axis(axis), hidden * first, hidden * (first + count))
        return aten_of(x).with_shape(part, shape)

    def activate(self, index: int, x: Tensor) -> Tensor:
        limit = self.op.attribute("clip")
        return self.activations[index](x if limit is None else aten_of(x).clamp(x, -limit, limit))

    def recalled(self, h: Tensor) -> Tensor:
        return self.linear(h, self.weight, self.bias)

    def part(self, first: int, count: int) -> Cell:
        """The cell with only some of its gates."""
        bias = self.bias and self.gates(self.bias, first, count)
        return self._replace(weight=self.gates(self.weight, first, count, 0), bias=bias)


Step = Callable[[Tensor, Sequence[Tensor]], list[Tensor]]


def _rnn(cell: Cell) -> Step:
    return lambda x, states: [cell.activate(0, x + cell.recalled(states[0]))]


def _gru(cell: Cell) -> Step:
    gating, proposing = cell.part(0, 2), cell.part(2, 1)

    def step(x: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        (h,) = states
        gates = cell.activate(0, cell.gates(x, 0, 2) + gating.recalled(h))
        update, reset = cell.gates(gates, 0), cell.gates(gates, 1)
        if cell.op.attribute("linear_before_reset"):
            recalled = reset * proposing.recalled(h)
        else:
            recalled = proposing.recalled(reset * h)
        return [(1 - update) * cell.activate(1, cell.gates(x, 2) + recalled) + update * h]

    return step


def _lstm(cell: Cell) -> Step:
    peepholes = cell.peepholes and [cell.gates(cell.peepholes, i) for i in range(3)]

    def step(x: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
        h, c = states
        sums = x + cell.recalled(h)

        def gate(index: int, c: Tensor) -> Tensor:
            own = cell.gates(sums, index)
            return cell.activate(0, own + peepholes[index] * c if peepholes else own)

        admit = gate(0, c)
        keep = 1 - admit if cell.op.attribute("input_forget") else gate(2, c)
        c = keep * c + admit * cell.activate(1, cell.gates(sums, 3))
        # As in onnxruntime, `clip` bounds the gates but not the cell state.
        return [gate(1, c) * cell.activations[2](c), c]

    return step


class _Kind(NamedTuple):
    step: Callable[[Cell], Step]
    gates: int
    states: int
    activations: list[str]


_KINDS = {
    "RNN": _Kind(_rnn, 1, 1, ["tanh"]),
    "GRU": _Kind(_gru, 3, 1, ["sigmoid", "tanh"]),
    "LSTM": _Kind(_lstm, 4, 2, ["sigmoid", "tanh", "tanh"]),
}


def _activations(op: OnnxOp, defaults: list[str]) -> Iterator[Activation]:
    """Only a function that takes an alpha or a beta uses one up."""
    if len(names := op.attribute("activations") or defaults) < len(defaults):
        raise Invalid(f"needs {len(defaults)} activations, not {len(names)}")
    supplies = [iter(op.attribute(f"activation_{name}") or ()) for name in ("alpha", "beta")]
    for name in names:
        if name.lower() not in _ACTIVATIONS:
            raise Invalid(f"has an unknown activation, {name!r}")
        function, fallbacks = _ACTIVATIONS[name.lower()]
        a, b, *_ = *(next(supply, x) for supply, x in zip(supplies, fallbacks)), 0.0, 0.0
        yield lambda x, function=function, a=a, b=b: function(x, a, b)


def _run(
    step: Step,
    inputs: Tensor,
    first: list[Tensor],
    lengths: Tensor | None,
    *,
    backwards: bool,
    record: bool,
) -> list[Tensor]:
    """The last states, and then, if `record`, the output of every step."""
    aten, steps = aten_of(inputs), inputs.size(0)

    def advance(trip: Size, carried: list[Tensor]) -> list[Tensor]:
        time, old = steps - 1 - trip if backwards else trip, carried[: len(first)]
        new = [aten.with_shape(x, first[0].shape) for x in step(aten.select(inputs, 0, time), old)]
        output = new[0]
        if lengths:
            active = lengths > time
            output = aten.choose(active, output, 0)
            new = [aten.where(active, *pair) for pair in zip(new, old)]
        if record and steps == 1:
            return [*new, aten.unsqueeze(output, 0)]
        return [*new, aten.select_scatter(carried[-1], output, 0, time)] if record else new

    if steps == 1:
        return advance(0, first)
    carried = [*first, aten.zeros([steps, *first[0].shape], inputs.dtype)] if record else first
    return carried if steps == 0 else repeat(aten, steps, carried, advance)


@lowers(ops.RNN, ops.GRU, ops.LSTM, compute=Compute.FLOAT32)
def recurrent(
    aten: Aten, op: OnnxOp, x: Tensor, w: Tensor, r: Tensor, *optional: Tensor | None
) -> list[Tensor | None]:
    return run_layer(op, op.op_type, (x, w, r), optional, lambda _: (aten.linear, aten.linear))


def run_layer(
    op: OnnxOp,
    kind_name: str,
    operands: tuple[Tensor, Tensor, Tensor],
    optional: Sequence[Tensor | None],
    products: Callable[[int], tuple[Linear, Linear]],
) -> list[Tensor | None]:
    """`products(direction)` gives what multiplies the input, and what multiplies the state."""
    x, w, r = operands
    aten, direction, layout = aten_of(x), op.attribute("direction"), op.attribute("layout") or 0
    bias, lengths, *initial, peepholes = (*optional, *[None] * 5)[:5]
    if direction not in _BACKWARDS:
        raise Invalid(f"has an unknown direction, {direction!r}")
    kind, directions = _KINDS[kind_name], len(_BACKWARDS[direction])

    def time_first(values: Tensor) -> Tensor:
        values = aten.ranked(values, 3)
        return aten.transpose(values, 0, 1) if layout else values

    def shaped(values: Tensor, *shape: Size) -> Tensor:
        return aten.with_shape(aten.ranked(values, 1 + len(shape)), [directions, *shape])

    x, hidden = time_first(x), op.attribute("hidden_size") or r.size(2)
    initial = [state and time_first(state) for state in initial[: kind.states]]
    sizes = [values.size(1) for values in (x, *initial) if values]
    batch, width = next((n for n in sizes if isinstance(n, int)), sizes[0]), hidden * kind.gates
    x = aten.with_shape(x, [None, batch, None])
    w, r = shaped(w, width, x.size(2)), shaped(r, width, hidden)
    bias, peepholes = bias and shaped(bias, width * 2), peepholes and shaped(peepholes, hidden * 3)
    initial = [state and shaped(state, batch, hidden) for state in initial]
    if lengths:
        require_within(lengths, 0, x.size(0) + 1, "a length must fit the time axis")
    lengths = lengths and aten.unsqueeze(aten.with_shape(lengths, [batch]), 1)
    activations = list(_activations(op, kind.activations * directions))
    runs: list[list[Tensor]] = []
    for d, backwards in enumerate(_BACKWARDS[direction]):
        own_bias, own_peepholes, *states = (
            t and aten.select(t, 0, d) for t in (bias, peepholes, *initial)
        )
        functions = activations[d * len(kind.activations) :]
        project, recall = products(d)
        cell = Cell(op, aten.select(r, 0, d), own_bias, own_peepholes, functions, recall)
        inputs = project(x, aten.select(w, 0, d), own_bias and cell.gates(own_bias, 0, kind.gates))
        cell = cell._replace(bias=own_bias and cell.gates(own_bias, kind.gates, kind.gates))
        first = [state or aten.zeros([batch, hidden], x.dtype) for state in states]
        if any(states) and (lengths or low(x.size(0)) == 0):
            # As in onnxruntime, an empty sequence has no last state.
            is_filled = (lengths or aten.from_sizes(x.size(0))) > 0
            first = [aten.choose(is_filled, state, 0) for state in first]
        runs.append(
            _run(kind.step(cell), inputs, first, lengths, backwards=backwards, record=wants(op, 0))
        )
    last = [_joined(aten, [run[i] for run in runs], layout) for i in range(kind.states)]
    y = _joined(aten, [run[-1] for run in runs], 1) if wants(op, 0) else None
    return [y.permute([2, 0, 1, 3]) if y and layout else y, *last]


def _joined(aten: Aten, directions: list[Tensor], axis: int) -> Tensor:
    return aten.stack(directions, axis) if directions[1:] else aten.unsqueeze(directions[0], axis)
