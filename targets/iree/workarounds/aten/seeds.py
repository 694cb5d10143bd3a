"""torch-mlir gives all random ops one generator, whatever their attributes."""

from __future__ import annotations

from .....dialects.diagnostics import Diagnostic
from .....dialects.onnx import OnnxOp
from .....lowering.torch.builder import Aten
from .registry import decomposes


@decomposes("seed")
def ignored_seed(aten: Aten, op: OnnxOp) -> None:
    aten.warnings.append(Diagnostic.at(op, "has a seed, which torch-mlir and IREE ignore"))
