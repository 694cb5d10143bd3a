"""Bring torch's pad ops to one form, and remove those that need not stand alone."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ..dialects.specs import TensorSpec, spec_of
from ..dialects.torch import ATEN_OPS, structural
from ..dialects.torch.aten import AtenOp
from ..lowering.torch.windows import Axis
from ..lowering.type_rules.windows import for_each_axis
from .editing import UNKNOWN, constant_of, erase_if_unused, insert_before, set_operands

_OLDER_PADS = {"constant_pad_nd": "constant"} | {
    f"{kind}_pad{rank}d": mode
    for kind, mode in (("reflection", "reflect"), ("replication", "replicate"))
    for rank in (1, 2, 3)
}
_PADS = {ATEN_OPS[key] for key in ("pad", *_OLDER_PADS)}


class _Pad(NamedTuple):
    """An `aten.pad` whose widths, mode and fill are constants."""

    op: AtenOp
    widths: list[int]
    mode: str
    fill: float

    @staticmethod
    def of(op: object) -> _Pad | None:
        if not isinstance(op, AtenOp) or op.key != "pad":
            return None
        widths, mode, fill = (constant_of(value) for value in op.args[1:])
        if any(value is UNKNOWN for value in (widths, mode, fill)) or len(widths) % 2:
            return None
        return _Pad(op, widths, mode, 0.0 if fill is None else fill)


def _in_one_form(op: AtenOp) -> AtenOp:
    if op.key not in _OLDER_PADS:
        return op
    fill: Any = op.args[2] if op.key == "constant_pad_nd" else None
    if fill is not None and fill.type.name != "torch.float":
        number = constant_of(fill)
        if number is UNKNOWN or abs(number) > 2**53:  # aten.pad's float could not hold it.
            return op
        fill = float(number)
    operands = [*op.args[:2], insert_before(op, _OLDER_PADS[op.key]), insert_before(op, fill)]
    pad = ATEN_OPS["pad"](operands, op.result_types, op.attributes, (), op.location)
    _replace(op, insert_before(op, pad))
    return pad


def _replace(op: AtenOp, value: SSAValue) -> None:
    if value.type != op.result.type:
        cast = structural.StaticInfoCast([value], op.result_types, None, (), op.location)
        value = insert_before(op, cast)
    op.result.replace_all_uses_with(value)
    erase_if_unused(op)


def _merges_exactly(inner: _Pad, outer: _Pad) -> bool:
    pairs = list(zip_longest(inner.widths, outer.widths, fillvalue=0))
    if inner.mode != outer.mode:
        return False
    if inner.mode == "constant":
        if all(a <= 0 and b <= 0 for a, b in pairs):
            return True
        same_fill = repr(inner.fill) == repr(outer.fill)  # Tells -0.0 from 0.0, and takes NaN.
        return same_fill and all(a >= 0 and a + b >= 0 for a, b in pairs)
    if min(map(min, pairs), default=0) < 0:
        return False
    # A second reflection or wrap along an axis reads what the first one added.
    axes = zip(pairs[::2], pairs[1::2])
    return inner.mode == "replicate" or not any((a or c) and (b or d) for (a, b), (c, d) in axes)


def _fold_into(window: Operation, pad: _Pad) -> None:
    """Move a pad into the `padding` of the convolution or pool that reads it, if that is exact."""
    if not isinstance(window, AtenOp) or not window.key.endswith(("convolution", "1d", "2d", "3d")):
        return
    spec, kind = spec_of(pad.op.args[0].type), window.key.rstrip("123d")
    given = {name: constant_of(x) for (name, _), x in zip(window.parameters[1:], window.args[1:])}
    if kind not in ("convolution", "max_pool", "avg_pool") or given["padding"] is UNKNOWN:
        return
    if not isinstance(spec, TensorSpec) or spec.shape is None or spec.dtype is None:
        return
    rank = len(spec.shape) - 2 if kind == "convolution" else int(window.key[-2])
    widths = pad.widths + [0] * (2 * rank - len(pad.widths))
    if widths[::2] != widths[1::2] or min(widths, default=0) < 0 or any(widths[2 * rank :]):
        return
    sizes, own = spec.shape[-rank:], for_each_axis(given["padding"], rank)
    padding = [a + b for a, b in zip(own, widths[: 2 * rank][::-2])]
    least = -math.inf if spec.dtype.is_float else spec.dtype.min
    if pad.fill != (least if kind == "max_pool" else 0) or 0 in sizes or len(padding) != rank:
        return
    if kind == "convolution":
        if given["transposed"] is False:
            set_operands(window, {window.parameters[0][0]: pad.op.args[0], "padding": padding})
    elif _pool_takes(given, sizes, own, padding, is_average=kind == "avg_pool"):
        counted = {"count_include_pad": True} if kind == "avg_pool" else {}
        set_operands(window, {"self": pad.op.args[0], "padding": padding, **counted})


def _pool_takes(
    given: dict[str, Any],
    sizes: tuple[int | None, ...],
    own: list[int],
    padding: list[int],
    *,
    is_average: bool,
) -> bool:
    if any(value is UNKNOWN for value in given.values()):
        return False
    if is_average and any(own) and not given["count_include_pad"]:
        return False
    rank = len(sizes)
    kernel = for_each_axis(given["kernel_size"], rank)
    steps = (
        for_each_axis(given["stride"] or kernel, rank),
        for_each_axis(given.get("dilation", [1]), rank),
    )
    for size, taps, stride, dilation, old, new in zip(sizes, kernel, *steps, own, padding):
        if new > taps // 2 or min(stride, dilation) < 1:
            return False
        if is_average and rank == 3 and new > old and (size or 0) < taps:
            return False
        if given["ceil_mode"] and new > old:  # It drops a window that starts in its own padding.
            if size is None:
                return False
            before = Axis(size + 2 * (new - old), taps, stride, dilation, old, old)
            if before.windows(True) != Axis(size, taps, stride, dilation, new, new).windows(True):
                return False
    return True


def _simplify(op: AtenOp) -> None:
    if (pad := _Pad.of(_in_one_form(op))) is None:
        return
    inner = _Pad.of(pad.op.args[0].owner)
    if inner and inner.op.result.has_one_use() and _merges_exactly(inner, pad):
        widths = [a + b for a, b in zip_longest(inner.widths, pad.widths, fillvalue=0)]
        set_operands(pad.op, {"self": inner.op.args[0], "pad": widths})
        pad = pad._replace(widths=widths)
    if not any(pad.widths):
        _replace(pad.op, pad.op.args[0])
    elif pad.mode == "constant":
        for use in list(pad.op.result.uses):
            if use.index == 0:
                _fold_into(use.operation, pad)


def simplify_pads(module: ModuleOp) -> None:
    for op in [op for op in module.walk() if type(op) in _PADS]:
        if isinstance(op, AtenOp) and op.parent is not None:
            _simplify(op)


@dataclass(frozen=True)
class SimplifyPads(ModulePass):
    """Write every pad as aten.pad, drop empty ones, merge neighbours, and fold a pad into the
    convolution or pool after it where that is exact."""

    name = "torch-simplify-pads"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        simplify_pads(op)
