"""From ONNX through the torch dialect to linalg."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ..dialects.constants import Elements
from ..dialects.onnx.torch_form import adopt_torch_form, has_torch_form
from ..lowering.linalg import passes as to_linalg
from ..lowering.torch import passes as to_torch
from ..lowering.torch.forms.broadcasts import STRETCHING
from ..lowering.torch.forms.registry import IREE_FORMS
from ..lowering.torch.passes import Origins


def lower_to_linalg(module: ModuleOp, origins: Origins | None = None) -> ModuleOp:
    """A new module, as `onnx-to-linalg` makes it.

    The first step knows best which sizes are equal. It writes each stretch that may be needed,
    so the second need not look for any, unless the module had torch ops of its own. Most of
    its other forms avoid faults of torch-mlir, which this way does not pass through. IREE's faults
    with branches and loops lie deeper.
    """
    if has_torch_form(module):
        adopt_torch_form(module := module.clone())
    has_torch_ops = any(
        op.name.startswith(("torch.aten.", "torch.operator")) for op in module.walk()
    )
    first, second = (None, None) if origins is None else (Origins(), Origins())
    lowered = to_torch.converted_module(module, first, IREE_FORMS)
    result = to_linalg.converted_module(lowered, second, () if has_torch_ops else STRETCHING)
    if origins is not None and first and second is not None:
        for source, value in first.items():
            if (target := value if isinstance(value, Elements) else second.get(value)) is not None:
                origins[source] = target
    return result


@dataclass(frozen=True)
class OnnxToLinalg(to_linalg.ConvertTorchToLinalg):
    """The whole way to linalg: convert-onnx-to-torch, and then convert-torch-to-linalg."""

    name = "onnx-to-linalg"

    def converted(self, module: ModuleOp, origins: Origins | None) -> ModuleOp:
        return lower_to_linalg(module, origins)
