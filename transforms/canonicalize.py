"""The passes that clean up the onnx dialect. Their patterns are in `cleanup`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.transforms.canonicalize import CanonicalizationRewritePattern
from xdsl.transforms.dead_code_elimination import region_dce

from ..dialects.onnx.torch_form import adopt_torch_form, has_torch_form

_FRAME = ("builtin.module", "func.func", "func.return")


class _OtherDialects(RewritePattern):
    """xDSL's canonicalize, but not on onnx ops, whose traits know nothing of our options."""

    def __init__(self, ctx: Context) -> None:
        patterns: list[RewritePattern] = [CanonicalizationRewritePattern()]
        self._stock = GreedyRewritePatternApplier(patterns, ctx, folding_enabled=True)

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not op.name.startswith("onnx."):
            self._stock.match_and_rewrite(op, rewriter)


@dataclass(frozen=True)
class Canonicalize(ModulePass):
    """Fold constants and shape arithmetic, drop what is dead or does nothing, and merge chains of
    onnx ops; other dialects get xDSL's canonicalize. The options max-folded-bytes and
    max-growth-bytes limit folding."""

    name = "canonicalize"

    max_folded_bytes: int = 1 << 30
    """No op with larger results is folded."""
    max_growth_bytes: int = 1 << 20
    """Nor one whose results exceed by more than this the constants that only it uses. All
    rewrites together add at most this and the size of the model's constants."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self._clean_up(ctx, op, fuse=False)

    def _clean_up(self, ctx: Context, module: ModuleOp, *, fuse: bool) -> None:
        names = {inner.name for inner in module.walk()}
        onnx_names = {name for name in names if name.startswith("onnx.")}
        if names.difference(onnx_names, _FRAME):
            walker = PatternRewriteWalker(_OtherDialects(ctx), post_walk_func=region_dce)
            walker.rewrite_module(module)
        # A torch.operator may have been left for the next tool, which must still find it so.
        if onnx_names and not has_torch_form(module):
            from .cleanup.driver import clean_up
            from .cleanup.folding import FoldingLimits

            clean_up(module, FoldingLimits(self.max_folded_bytes, self.max_growth_bytes), fuse=fuse)


@dataclass(frozen=True)
class Simplify(Canonicalize):
    """Canonicalize, and make the fusions that change rounding: BatchNormalization and scales into
    Conv, MatMul and Add into Gemm, spelled-out LayerNormalization, Gelu and HardSwish."""

    name = "onnx-simplify"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        adopt_torch_form(op)
        self._clean_up(ctx, op, fuse=True)
