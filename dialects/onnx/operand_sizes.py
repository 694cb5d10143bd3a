"""How the sizes of an op's operands must relate, where NumPy and PyTorch would broadcast or crop.

The interpreter checks these on numbers, and the lowering asserts them of symbols.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from .base import OnnxOp

Shape = Sequence[Any]
Shapes = Sequence[Shape | None]
"""Of an op's operands: None for one that is left out, and empty for one of unknown rank."""
_MOST_OPERANDS = 12


class Requirement(NamedTuple):
    size: Any
    relation: Literal["equals", "broadcasts to", "is at most"]
    other: Any


_Rule = Callable[[Any, Shapes], Iterator[Requirement]]


def has_requirements(op: OnnxOp) -> bool:
    return op.key in _RULES


def requirements(op: OnnxOp, shapes: Shapes) -> Iterator[Requirement]:
    """Wrong ranks are left to the op's kernel and rule."""
    padded = [*shapes, *[None] * _MOST_OPERANDS]
    for rule in _RULES.get(op.key, ()):
        yield from rule(op, padded)


def _size(shape: Shape | None, axis: int) -> Any:
    return shape[axis] if shape and -len(shape) <= axis < len(shape) else None


def _all_equal(*sizes: Any) -> Iterator[Requirement]:
    known = [size for size in sizes if size is not None]
    return (Requirement(size, "equals", known[0]) for size in known[1:])


def _same_shape(shape: Shape | None, other: Shape | None) -> Iterator[Requirement]:
    if shape and other and len(shape) == len(other):
        for sizes in zip(shape, other):
            yield from _all_equal(*sizes)


def _broadcasts(shape: Shape | None, target: Shape) -> Iterator[Requirement]:
    for size, other in zip(reversed(shape or ()), reversed(target)):
        if other is not None:
            yield Requirement(size, "broadcasts to", other)


def _equal(groups: str) -> _Rule:
    """Each group has sizes that must be equal, as in `operand:axis=operand:axis`."""
    parsed = [
        [tuple(map(int, place.split(":"))) for place in group.split("=")]
        for group in groups.split()
    ]

    def rule(op: Any, shapes: Shapes) -> Iterator[Requirement]:
        for places in parsed:
            yield from _all_equal(*(_size(shapes[operand], axis) for operand, axis in places))

    return rule


def _alike(first: int, second: int) -> _Rule:
    return lambda op, shapes: _same_shape(shapes[first], shapes[second])


def _attention(op: Any, shapes: Shapes) -> Iterator[Requirement]:
    query, key, value, mask, past = shapes[:5]
    if not (query and key and value) or not len(query) == len(key) == len(value) >= 3:
        return
    has_heads = len(query) == 4
    if has_heads:
        yield Requirement(key[1], "equals", value[1])
        yield Requirement(key[1], "is at most", query[1])
    if mask:
        heads = query[1] if has_heads else op.q_num_heads
        yield from _broadcasts(mask[:-1], (query[0], heads, query[-2]))
        if (earlier := _size(past, 2)) is not None or past is None:
            yield Requirement(mask[-1], "is at most", key[-2] + (0 if earlier is None else earlier))


def _kernel_shape(weights: int, op: Any, shapes: Shapes) -> Iterator[Requirement]:
    return _same_shape((shapes[weights] or ())[2:], op.kernel_shape)


def _recurrent(gates: int, op: Any, shapes: Shapes) -> Iterator[Requirement]:
    hidden = op.hidden_size or _size(shapes[2], 2)
    if hidden is None:
        return
    ways, is_batch_first = 2 if op.direction == "bidirectional" else 1, op.attribute("layout")
    batch, rows = _size(shapes[0], 0 if is_batch_first else 1), gates * hidden
    state = (batch, ways, hidden) if is_batch_first else (ways, batch, hidden)
    weights = [(ways, rows, _size(shapes[0], 2)), (ways, rows, hidden), (ways, 2 * rows)]
    for shape, wanted in zip(shapes[1:], [*weights, (batch,), state, state, (ways, 3 * hidden)]):
        yield from _same_shape(shape, wanted)


def _gemm(op: Any, shapes: Shapes) -> Iterator[Requirement]:
    a, b, c = shapes[:3]
    rows = _size(a, int(bool(op.attribute("transA")))) if len(a or ()) == 2 else None
    return _broadcasts(c, (rows, _size(b, int(not op.attribute("transB")))))


def _grouped_product(op: Any, shapes: Shapes) -> Iterator[Requirement]:
    return _all_equal(_size(shapes[3], 1), _size(shapes[1], 1 if op.trans_b else 2))


def _quantization(op: Any, shapes: Shapes) -> Iterator[Requirement]:
    x, axis, block = shapes[0], op.attribute("axis"), op.attribute("block_size") or 0
    if not x or axis is None or (length := _size(x, axis)) is None:
        return
    for shape in shapes[1:3]:
        if block <= 0:
            yield from _broadcasts(shape if len(shape or ()) == 1 else None, [length])
        elif any(not isinstance(size, int) or size != 1 for size in shape or ()):
            blocks = list(x)
            blocks[axis] = (length + block - 1) // block
            yield from _same_shape(shape, blocks)


def _per_output_channel(op: Any, shapes: Shapes) -> Iterator[Requirement]:
    for shape in shapes[4:6]:
        yield from _broadcasts(shape, [_size(shapes[3], 0)])


def _per_feature(names: str, axis: int, op: Any, shapes: Shapes) -> Iterator[Requirement]:
    for name in names.split():
        if values := op.attribute(name):
            yield from _broadcasts([len(values)], [_size(shapes[0], axis)])


def _rotation(op: Any, shapes: Shapes) -> Iterator[Requirement]:
    x, cosines, _, positions = shapes[:4]
    by_position = cosines if positions is None else positions
    return _same_shape((by_position or ())[:2], (_size(x, 0), _size(x, -2)))


def _scatter_nd(op: Any, shapes: Shapes) -> Iterator[Requirement]:
    data, indices, updates = shapes[:3]
    if data and indices and updates:
        depth = len(data) + len(indices) - 1 - len(updates)
        yield from _same_shape(updates, [*indices[:-1], *data[depth:]])


def _gather_nd(op: Any, shapes: Shapes) -> Iterator[Requirement]:
    batches = op.attribute("batch_dims") or 0
    return _same_shape((shapes[0] or ())[:batches], (shapes[1] or ())[:batches])


def _cache_update(op: Any, shapes: Shapes) -> Iterator[Requirement]:
    cache = list(shapes[0] or ())
    if _size(cache, op.axis) is not None:
        cache[op.axis] = None
        yield from _same_shape(shapes[1], cache)


def _reversal(op: Any, shapes: Shapes) -> Iterator[Requirement]:
    return _all_equal(_size(shapes[0], op.batch_axis), _size(shapes[1], 0))


def _skip(op: Any, shapes: Shapes) -> Iterator[Requirement]:
    return _broadcasts(shapes[1], shapes[0] or ())


_KERNEL = partial(_kernel_shape, 1)
_ONNX: dict[str, list[_Rule]] = {
    "Attention": [_equal("0:0=1:0=2:0=4:0=5:0=6:0 1:-2=2:-2 4:1=5:1 4:2=5:2"), _attention],
    "CausalConvWithState": [_equal("0:0=3:0 0:1=1:0=2:0=3:1")],
    **{name: [_KERNEL] for name in ("Conv", "ConvInteger", "ConvTranspose")},
    "DeformConv": [_equal("0:0=2:0=4:0 1:0=3:0 2:2=4:2 2:3=4:3"), _KERNEL],
    **{name: [_quantization] for name in ("QuantizeLinear", "DequantizeLinear")},
    "GatherND": [_gather_nd],
    "Gemm": [_gemm],
    "GridSample": [_equal("0:0=1:0")],
    "GroupedMatMul": [_equal("0:0=2:0 1:0=3:0"), _grouped_product],
    "GRU": [partial(_recurrent, 3)],
    "ImageScaler": [partial(_per_feature, "bias", 1)],
    "LinearAttention": [_equal("0:0=1:0=2:0=3:0=4:0 0:1=1:1=2:1=4:1")],
    "LSTM": [partial(_recurrent, 4)],
    "MaxUnpool": [_alike(0, 1)],
    "NegativeLogLikelihoodLoss": [_equal("0:1=2:0")],
    "OneHot": [lambda op, shapes: _same_shape(shapes[2], [2])],
    "QLinearConv": [partial(_kernel_shape, 3), _per_output_channel],
    "ReverseSequence": [_reversal],
    "RNN": [partial(_recurrent, 1)],
    "RoiAlign": [_equal("1:0=2:0")],
    "RotaryEmbedding": [_equal("1:0=2:0 1:1=2:1"), _rotation],
    **{name: [_alike(1, 2)] for name in ("Scatter", "ScatterElements")},
    "ScatterND": [_scatter_nd],
    "SoftmaxCrossEntropyLoss": [_equal("0:1=2:0")],
    "TensorScatter": [_equal("0:0=2:0"), _cache_update],
}
_MICROSOFT: dict[str, list[_Rule]] = {
    "CDist": [_equal("0:1=1:1")],
    "EmbedLayerNormalization": [_alike(0, 1), _alike(0, 7)],
    "FusedGemm": [_gemm],
    "GatedRMSNorm": [_alike(0, 2)],
    "GroupQueryAttention": [_equal("0:0=1:0=2:0=3:0"), _alike(3, 4)],
    "MultiHeadAttention": [_equal("0:0=1:0=2:0=6:0=7:0")],
    **{
        name: [_equal("0:-1=1:-1 0:-2=1:-2"), _skip]
        for name in ("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
    },
}
_MACHINE_LEARNING: dict[str, list[_Rule]] = {
    "Imputer": [partial(_per_feature, "imputed_value_floats imputed_value_int64s", -1)],
    "Scaler": [partial(_per_feature, "offset scale", -1)],
}
_DOMAINS = {"": _ONNX, "com.microsoft": _MICROSOFT, "ai.onnx.ml": _MACHINE_LEARNING}
_RULES = {(domain, name): x for domain, rules in _DOMAINS.items() for name, x in rules.items()}
