"""The static half of `auto_pad`, shown on its own in the onnx dialect."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ..dialects.onnx import OnnxOp, ops
from ..dialects.onnx.base import encode_attribute
from ..dialects.onnx.traits import Windowed
from ..dialects.specs import Spec, innermost
from ..lowering.sizes import MAX_SIZE, Size, Symbol
from ..lowering.torch.windows import auto_pad_of, forward_axes, transposed_axes
from .infer_shapes import inferred_specs, onnx_functions


def _spatial_sizes(value: SSAValue, specs: dict[SSAValue, Spec]) -> list[Size] | None:
    shape = innermost(specs[value]).shape if value in specs else None
    if shape is None:
        return None
    return [Symbol("", value, low=0, high=MAX_SIZE) if n is None else n for n in shape[2:]]


def _constant_pads(op: OnnxOp, specs: dict[SSAValue, Spec]) -> list[int] | None:
    kernel = op.attribute("kernel_shape")
    window = op.get_trait(Windowed)
    if not kernel and window and window.weights is not None:
        kernel = _spatial_sizes(op.args[window.weights], specs)
    if not kernel:
        return None
    unknown: list[Size] = [Symbol("", op, low=0, high=MAX_SIZE) for _ in kernel]
    axes_of = transposed_axes if isinstance(op, ops.ConvTranspose) else forward_axes
    axes = axes_of(op, _spatial_sizes(op.args[0], specs) or unknown, kernel)
    pads = [axis.before for axis in axes] + [axis.after for axis in axes]
    known = [pad for pad in pads if isinstance(pad, int) and pad >= 0]
    return known if len(known) == len(pads) else None


@dataclass(frozen=True)
class ResolveAutoPad(ModulePass):
    """Replace auto_pad, and ConvTranspose's output_shape, with constant pads wherever the sizes
    that they depend on are known."""

    name = "onnx-resolve-auto-pad"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in onnx_functions(op):
            windows = [
                inner
                for inner in function.walk()
                if isinstance(inner, OnnxOp)
                and inner.has_trait(Windowed)
                and (auto_pad_of(inner) != "NOTSET" or "output_shape" in inner.attributes)
            ]
            specs = inferred_specs(function) if windows else {}
            for window in windows:
                if (pads := _constant_pads(window, specs)) is not None:
                    # auto_pad ignores ceil_mode, so it must not take effect now.
                    for name in ("auto_pad", "output_shape", "ceil_mode"):
                        window.attributes.pop(name, None)
                    window.attributes["pads"] = encode_attribute("INTS", pads)
