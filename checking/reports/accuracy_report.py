"""The accuracy of a changed model, as text and as JSON."""

from __future__ import annotations

import math

from ...dialects.diagnostics import node_name
from ...dialects.names import onnx_name
from ...support.tables import aligned, printable, shortened
from ..accuracy import Accuracy, Closeness, LayerAccuracy
from ..graphs import short_name
from .wording import Json, counted, first_few, plain

_MOST_LAYERS, _LONGEST_NAME = 40, 48


def as_lines(accuracy: Accuracy) -> list[str]:
    outputs = [("output", "cosine", "SNR", "largest error")]
    for name, closeness in accuracy.outputs.items():
        figures = _cosine(closeness), _decibels(closeness), f"{closeness.largest_error:.3g}"
        outputs.append((shortened(name, _LONGEST_NAME), *figures))
    lines = [*_layer_lines(accuracy), *aligned(outputs, right=(1, 2, 3)), ""]
    if accuracy.made_up:
        names = first_few(list(map(repr, accuracy.made_up)))
        lines.append(
            f"made up for {counted(accuracy.runs, 'run')}: {names}."
            " Give real values with --input, since quantization is tuned to them"
        )
    return list(map(printable, [*lines, _conclusion(accuracy)]))


def _layer_lines(accuracy: Accuracy) -> list[str]:
    """In the model's order. Of many, only those that lose most."""
    layers, worst = accuracy.layers, accuracy.worst_layers()[:_MOST_LAYERS]
    shown = layers if len(layers) <= _MOST_LAYERS else [x for x in layers if x in worst]
    rows = [("layer", "operator", "cosine", "SNR", "SNR alone")]
    for layer in shown:
        figures = _cosine(layer.so_far), _decibels(layer.so_far), _decibels(layer.alone)
        rows.append((shortened(_name(layer), _LONGEST_NAME), _operators(layer), *figures))
    lines = aligned(rows, right=(2, 3, 4)) if shown else []
    if shown and (hidden := len(layers) - len(shown)):
        lines.append(f"and {counted(hidden, 'layer')} that lose less; --json lists them all")
    return [*lines, ""] if lines else []


def _conclusion(accuracy: Accuracy) -> str:
    if not accuracy.layers:
        return "no layer was compared, since the two models share no names of values or nodes"
    if not (worst := accuracy.worst_layers()):
        return "no layer loses anything"
    layer = worst[0]
    loss = f"its SNR alone is {_decibels(layer.alone)}"
    if layer.alone.lost:
        loss = f"it has {layer.alone.lost:,} NaNs or infinities where the reference differs"
    return f"the most is lost at node {_name(layer)!r} ({_operators(layer)}): {loss}"


def _name(layer: LayerAccuracy) -> str:
    value = layer.pair.reference
    return node_name(layer.pair.nodes[0]) or onnx_name(value) or value.name_hint or ""


def _operators(layer: LayerAccuracy) -> str:
    return "+".join(map(short_name, layer.pair.nodes))


def _cosine(closeness: Closeness) -> str:
    return "-" if closeness.lost else f"{closeness.cosine:.6f}"


def _decibels(closeness: Closeness) -> str:
    if closeness.lost:
        return "not finite"
    return "exact" if closeness.snr == math.inf else f"{closeness.snr:.1f} dB"


def as_json(accuracy: Accuracy) -> Json:
    worst = accuracy.worst_layers()
    return {
        "runs": accuracy.runs,
        "made_up_inputs": accuracy.made_up,
        "outputs": {name: _figures(closeness) for name, closeness in accuracy.outputs.items()},
        "layers": [_layer(layer) for layer in accuracy.layers],
        "most_lost": _layer(worst[0]) if worst else None,
    }


def _layer(layer: LayerAccuracy) -> Json:
    return {
        "node": _name(layer),
        "op_type": _operators(layer),
        "value": onnx_name(layer.pair.reference),
        **_figures(layer.so_far),
        "snr_db_alone": plain(layer.alone.snr),
    }


def _figures(closeness: Closeness) -> Json:
    return {
        "cosine": plain(closeness.cosine),
        "snr_db": plain(closeness.snr),
        "largest_error": plain(closeness.largest_error),
        "not_finite": closeness.lost,
    }
