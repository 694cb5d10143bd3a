"""PyTorch's pads, adaptive pools and upsampling, in the forms that ONNX's are lowered to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ...dialects.diagnostics import Unsupported
from ...lowering.sizes import Size, ceil_div, is_static, less, maximum
from ...lowering.torch.builder import Aten, Scalar, Tensor
from ...lowering.torch.rules.elements import precise
from ...lowering.torch.rules.pads import cropped, pad_with
from .translations import translates


@translates("pad")
def pad(aten: Aten, x: Tensor, flat: Sequence[Size], mode: str, fill: Scalar | None) -> Tensor:
    widths = list(zip(flat[::2], flat[1::2]))[::-1]
    if mode == "constant":
        return pad_with(aten, x, widths, 0 if fill is None else fill)
    added = [maximum(width, 0) for width in flat]
    cut = [(maximum(-before, 0), maximum(-after, 0)) for before, after in widths]
    # ONNX crops first, as PyTorch does only when it wraps. The two differ if the other modes
    # read what is cropped.
    reach = [maximum(*pair) if mode == "reflect" else 0 for pair in widths]
    if mode == "circular" or all(
        pair == (0, 0) or less(sum(pair) + maximum(most, 0), size) is True
        for size, pair, most in zip(x.shape[-len(widths) :], cut, reach)
    ):
        return aten.pad(cropped(aten, x, cut), added, mode)
    return cropped(aten, aten.pad(x, added, mode), cut)


@translates("constant_pad_nd")
def constant_pad(aten: Aten, x: Tensor, widths: Sequence[Size], fill: Scalar) -> Tensor:
    return pad(aten, x, widths, "constant", fill)


def _adaptive(
    reduce: Callable[..., Tensor], aten: Aten, x: Tensor, counts: Sequence[int]
) -> Tensor:
    """The windows are boxes, so that they can be reduced one axis at a time."""
    if all(count == 1 for count in counts):
        return reduce(x, list(range(-len(counts), 0)), True)
    for axis, count in enumerate(counts, -len(counts)):
        size = x.size(axis)
        windows = [(i * size // count, ceil_div((i + 1) * size, count)) for i in range(count)]
        x = aten.cat([reduce(aten.slice(x, axis, *ends), [axis], True) for ends in windows], axis)
    return x


def _even_kernel(x: Tensor, counts: Sequence[int]) -> list[Size] | None:
    """The kernel of the ordinary pool that has the same windows, if there is one."""
    if not is_static(counts):
        raise Unsupported("needs its output size to be known")
    sizes = x.shape[-len(counts) :]
    is_even = is_static(sizes) and all(size % count == 0 for size, count in zip(sizes, counts))
    return [size // count for size, count in zip(sizes, counts)] if is_even else None


@translates("_adaptive_avg_pool2d _adaptive_avg_pool3d")
def adaptive_average(aten: Aten, x: Tensor, counts: Sequence[int]) -> Tensor:
    if kernel := _even_kernel(x, counts):
        padding = [0] * len(counts)
        return aten.call(f"avg_pool{len(counts)}d", x, kernel, kernel, padding, False, True, None)
    return _adaptive(aten.mean, aten, precise(x), counts).to(x.dtype)


@translates("adaptive_max_pool2d adaptive_max_pool3d")
def adaptive_max(aten: Aten, x: Tensor, counts: Sequence[int]) -> tuple[Tensor, Tensor | None]:
    if kernel := _even_kernel(x, counts):
        settings = kernel, kernel, [0] * len(counts), [1] * len(counts), False
        return aten.call(f"max_pool{len(counts)}d_with_indices", x, *settings)
    return _adaptive(aten.amax, aten, x, counts), None


def _upsample(key: str, aten: Aten, x: Tensor, sizes: Sequence[Size] | None, *rest: Any) -> Tensor:
    *align_corners, scales = rest
    if sizes is None:
        sizes = [_scaled(size, scale) for size, scale in zip(x.shape[2:], scales)]
    return aten.call(key, x, sizes, *align_corners, *(scales or (None, None)))


def _scaled(size: Size, scale: float) -> Size:
    if isinstance(size, int):
        return int(size * scale)
    numerator, denominator = scale.as_integer_ratio()
    if denominator > 1024:  # Beyond this the product may be rounded.
        raise Unsupported(f"cannot scale a size that is not known by {scale}")
    return size * numerator // denominator


for _rank in (1, 2, 3):
    translates(f"reflection_pad{_rank}d")(partial(pad, mode="reflect", fill=None))
    translates(f"replication_pad{_rank}d")(partial(pad, mode="replicate", fill=None))
for _key in ("upsample_nearest2d", "upsample_bilinear2d"):
    translates(f"{_key}.vec")(partial(_upsample, _key))
