"""The lowering together with the passes that tidy its output."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ..dialects.onnx.torch_form import adopt_torch_form, has_torch_form
from ..lowering.torch.forms import FORMS
from ..lowering.torch.passes import ConvertOnnxToTorch, Origins, conversion_target, converted_module
from .adapt_control_flow import adapt_control_flow
from .simplify_pads import simplify_pads


def lower_module(
    module: ModuleOp,
    origins: Origins | None = None,
    *,
    legal_ops: Iterable[str] = (),
    partial: bool = False,
    plain: bool = False,
) -> ModuleOp:
    """A new module, as `onnx-to-torch` makes it."""
    if has_torch_form(module):
        adopt_torch_form(module := module.clone())
    target = conversion_target(module, legal_ops, partial)
    lowered = converted_module(module, origins, {} if plain else FORMS, target)
    _tidy(lowered, plain)
    return lowered


def _tidy(lowered: ModuleOp, plain: bool) -> None:
    simplify_pads(lowered)
    if not plain:
        adapt_control_flow(lowered)


@dataclass(frozen=True)
class OnnxToTorch(ConvertOnnxToTorch):
    """The whole lowering: convert-onnx-to-torch, with its options, and then the torch-* passes."""

    name = "onnx-to-torch"

    def convert(self, module: ModuleOp, origins: Origins | None) -> None:
        super().convert(module, origins)
        _tidy(module, self.plain)


@dataclass(frozen=True)
class ConvertTorchOnnxToTorch(OnnxToTorch):
    """The same as onnx-to-torch, under torch-mlir's name."""

    name = "convert-torch-onnx-to-torch"
