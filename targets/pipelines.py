"""From ONNX to torch or linalg: the lowering steps, with IREE's work-arounds unless `plain`."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ..dialects.constants import Elements
from ..dialects.onnx.torch_form import adopt_torch_form, has_torch_form, in_onnx_dialect
from ..dialects.torch.aten import AtenOp
from ..lowering.passes import LoweringPass, Origins
from ..lowering.torch import passes as to_torch
from ..lowering.torch.decompositions import (
    BROADCASTING,
    OF_PLAIN_LINALG,
    STABLE_SORTS,
    WITHOUT_FFT,
    noting_broadcasts,
)
from ..transforms.simplify_pads import simplify_pads
from .iree.workarounds.aten import DECOMPOSITIONS
from .iree.workarounds.common import COMMON_DECOMPOSITIONS
from .iree.workarounds.control_flow.adapting import adapt_control_flow
from .iree.workarounds.open_ranks import warn_of_open_rank


def _onnx_to_torch(
    module: ModuleOp, origins: Origins | None, legal_ops: Iterable[str], partial: bool, plain: bool
) -> ModuleOp:
    target = to_torch.conversion_target(module, legal_ops, partial)
    if plain:
        return to_torch.converted_module(module, origins, {}, target)
    review = None if target else warn_of_open_rank
    return to_torch.converted_module(module, origins, DECOMPOSITIONS, target, review)


def _torch_to_linalg(
    module: ModuleOp, origins: Origins | None, plain: bool, strict: Container[Operation] = ()
) -> ModuleOp:
    from ..lowering.linalg.passes import converted_module  # Slow to import.

    if plain:
        return converted_module(module, origins, strict)
    from .iree.workarounds.linalg.builder import LinalgForIree

    return converted_module(module, origins, strict, LinalgForIree)


def _tidy(lowered: ModuleOp, plain: bool) -> None:
    simplify_pads(lowered)
    if not plain:
        adapt_control_flow(lowered)


def lower_to_torch(
    module: ModuleOp,
    origins: Origins | None = None,
    *,
    legal_ops: Iterable[str] = (),
    partial: bool = False,
    plain: bool = False,
) -> ModuleOp:
    """A new module, as `onnx-to-torch` makes it."""
    lowered = _onnx_to_torch(in_onnx_dialect(module), origins, legal_ops, partial, plain)
    _tidy(lowered, plain)
    return lowered


def lower_to_linalg(
    module: ModuleOp,
    origins: Origins | None = None,
    *,
    legal_ops: Iterable[str] = (),
    plain: bool = False,
) -> ModuleOp:
    """A new module, as `onnx-to-linalg` makes it.

    The first step knows best which sizes are equal. So it says which ops may broadcast a run-time
    size, and the second looks no further, unless the module had torch ops of its own.
    """
    module = in_onnx_dialect(module)
    first, second = (None, None) if origins is None else (Origins(), Origins())
    broadcasts = set[Operation]()
    kept = to_torch.conversion_target(module, legal_ops, partial=False, on_builtin_tensors=True)
    if plain:
        decompositions = noting_broadcasts(broadcasts) | WITHOUT_FFT | OF_PLAIN_LINALG
        lowered = to_torch.converted_module(module, first, decompositions, kept)
    else:
        lowered = to_torch.converted_module(
            module, first, COMMON_DECOMPOSITIONS | STABLE_SORTS, kept, warn_of_open_rank
        )
    strict = set[Operation]()
    if not any(op.name.startswith(("torch.aten.", "torch.operator")) for op in module.walk()):
        strict.update(x for x in lowered.walk() if isinstance(x, AtenOp) and x.key in BROADCASTING)
    result = _torch_to_linalg(lowered, second, plain, strict - broadcasts)
    if origins is not None and first and second is not None:
        for source, value in first.items():
            if (target := value if isinstance(value, Elements) else second.get(value)) is not None:
                origins[source] = target
    return result


@dataclass(frozen=True)
class ConvertOnnxToTorch(LoweringPass):
    """Replace each ONNX op with torch ops, folding constants and shape arithmetic. Options:
    legal-ops=Conv,Gemm leaves those as they are, and partial=true what cannot be lowered.
    plain=true leaves out the work-arounds that only torch-mlir and IREE need."""

    name = "convert-onnx-to-torch"
    legal_ops: tuple[str, ...] = ()
    partial: bool = False
    plain: bool = False

    def converted(self, module: ModuleOp, origins: Origins | None) -> ModuleOp:
        if has_torch_form(module):
            adopt_torch_form(module)
        return _onnx_to_torch(module, origins, self.legal_ops, self.partial, self.plain)


@dataclass(frozen=True)
class OnnxToTorch(ConvertOnnxToTorch):
    """The whole lowering: convert-onnx-to-torch, with its options, and then the torch-* passes.

    Its fields `legal_ops` and `partial` say which operators stay.
    """

    name = "onnx-to-torch"

    def convert(self, module: ModuleOp, origins: Origins | None) -> None:
        super().convert(module, origins)
        _tidy(module, self.plain)


@dataclass(frozen=True)
class ConvertTorchOnnxToTorch(OnnxToTorch):
    """The same as onnx-to-torch, under torch-mlir's name."""

    name = "convert-torch-onnx-to-torch"


@dataclass(frozen=True)
class ConvertTorchToLinalg(LoweringPass):
    """Replace each torch op with linalg, tensor, arith, math and scf ops on builtin tensors.
    plain=true leaves out the work-arounds for IREE."""

    name = "convert-torch-to-linalg"
    plain: bool = False

    def converted(self, module: ModuleOp, origins: Origins | None) -> ModuleOp:
        return _torch_to_linalg(module, origins, self.plain)


@dataclass(frozen=True)
class OnnxToLinalg(ConvertTorchToLinalg):
    """The whole way to linalg: convert-onnx-to-torch, and then convert-torch-to-linalg.
    legal-ops=Conv,Gemm leaves those as onnx ops, and plain=true leaves out the work-arounds for
    IREE."""

    name = "onnx-to-linalg"
    legal_ops: tuple[str, ...] = ()

    def converted(self, module: ModuleOp, origins: Origins | None) -> ModuleOp:
        return lower_to_linalg(module, origins, legal_ops=self.legal_ops, plain=self.plain)


@dataclass(frozen=True)
class OnnxToLoops(LoweringPass):
    """The whole way to scalar loops: plain onnx-to-linalg, linalg-fuse, linalg-bufferize and
    linalg-to-loops."""

    name = "onnx-to-loops"

    def converted(self, module: ModuleOp, origins: Origins | None) -> ModuleOp:
        from ..lowering.loops.passes import to_loops

        return to_loops(lower_to_linalg(module, plain=True))


@dataclass(frozen=True)
class AdaptControlFlow(ModulePass):
    """Rewrite the branches and loops that torch-mlir or IREE would get wrong."""

    name = "torch-adapt-control-flow"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        adapt_control_flow(op)
