"""Operators that put the contents of windows back into an image."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.diagnostics import Invalid
from ....dialects.onnx import ops
from ...sizes import Size, bounded, high, product
from ..builder import Aten, Tensor
from ..windows import Axis, forward_axes
from .checks import as_length, inside_axis
from .pads import cropped
from .registry import lowers
from .widening import Compute


def window_positions(aten: Aten, axes: Sequence[Axis]) -> list[Tensor]:
    """For each axis, where in the padded image each tap of each window is, as [tap, window]."""
    kernel, counts = [axis.kernel for axis in axes], [bounded(axis.windows(), 0) for axis in axes]

    def coordinates(shape: Sequence[Size], axis: int) -> Tensor:
        steps = aten.along(aten.iota(shape[axis]), axis, len(shape))
        return aten.flatten(aten.broadcast_to(steps, shape))

    return [
        aten.unsqueeze(coordinates(kernel, i) * axis.dilation, 1)
        + coordinates(counts, i) * axis.stride
        for i, axis in enumerate(axes)
    ]


@lowers(ops.Col2Im, compute=Compute.MODULAR)
def col2im(aten: Aten, op: ops.Col2Im, columns: Tensor, image: Tensor, block: Tensor) -> Tensor:
    rank = image.numel if isinstance(image.numel, int) else block.numel
    sizes, kernel = (
        [as_length(aten, n) for n in aten.with_shape(t, [rank]).ints()] for t in (image, block)
    )
    if any(high(n) < 1 for n in kernel):
        raise Invalid(f"has a block_shape of {kernel}")
    columns, axes = aten.ranked(columns, 3), forward_axes(op, sizes, kernel)
    padded = [axis.before + axis.size + axis.after for axis in axes]
    at, *others = window_positions(aten, axes)
    for positions, size in zip(others, padded[1:]):
        at = at * size + positions
    planes = [columns.size(0), columns.size(1) // product(kernel)]
    terms = columns.reshape([*planes, at.numel])
    indices = aten.broadcast_to(aten.flatten(at), terms.shape)
    empty = aten.zeros([*planes, product(padded)], columns.dtype)
    y = aten.scatter_reduce(empty, 2, indices, terms, "sum")
    return cropped(aten, y.reshape([*planes, *padded]), [(a.before, a.after) for a in axes])


@lowers(ops.MaxUnpool)
def max_unpool(
    aten: Aten, op: ops.MaxUnpool, x: Tensor, indices: Tensor, output_shape: Tensor | None
) -> Tensor:
    x = aten.ranked(x, len(op.kernel_shape) + 2)
    if output_shape:
        shape = aten.with_shape(output_shape, [x.rank]).ints()
    else:
        axes = forward_axes(op, x.shape[2:], op.kernel_shape)
        shape = [
            *x.shape[:2],
            *((a.size - 1) * a.stride + a.kernel - a.before - a.after for a in axes),
        ]
    shape = [as_length(aten, size) for size in shape]
    places = inside_axis(aten.flatten(aten.with_shape(indices, x.shape)), product(shape))
    y = aten.scatter(aten.zeros([product(shape)], x.dtype), 0, places, aten.flatten(x))
    return y.reshape(shape)
