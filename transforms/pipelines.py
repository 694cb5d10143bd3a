"""The lowering together with the passes that tidy its output."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ..dialects.onnx.torch_form import adopt_torch_form, has_torch_form
from ..lowering.passes import ConvertOnnxToTorch, Origins, conversion_target, converted_module
from .adapt_control_flow import adapt_control_flow
from .simplify_pads import simplify_pads


def lower_module(
    module: ModuleOp,
    origins: Origins | None = None,
    *,
    legal_ops: Iterable[str] = (),
    partial: bool = False,
) -> ModuleOp:
    """A new module, as `onnx-to-torch` makes it."""
    if has_torch_form(module):
        adopt_torch_form(module := module.clone())
    lowered = converted_module(
        module, origins, target=conversion_target(module, legal_ops, partial)
    )
    simplify_pads(lowered)
    adapt_control_flow(lowered)
    return lowered


@dataclass(frozen=True)
class OnnxToTorch(ConvertOnnxToTorch):
    """The whole lowering: convert-onnx-to-torch, with its options, and then the torch-* passes."""

    name = "onnx-to-torch"

    def convert(self, module: ModuleOp, origins: Origins | None) -> None:
        super().convert(module, origins)
        simplify_pads(module)
        adapt_control_flow(module)


@dataclass(frozen=True)
class ConvertTorchOnnxToTorch(OnnxToTorch):
    """The same as onnx-to-torch, under torch-mlir's name."""

    name = "convert-torch-onnx-to-torch"
