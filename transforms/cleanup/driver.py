"""Apply the patterns, and learn more of the values, in turn until neither finds anything new."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, get_type_hints

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from ...dialects.diagnostics import Diagnostic, Error, warn
from ...dialects.onnx import Custom, OnnxOp, ops
from ...dialects.onnx.base import ConstantBase
from ...dialects.onnx.hints import keeping_output_hints
from ...dialects.onnx.loops import IGNORED_CONDITION, keeps_going
from ...lowering.passes import called_functions
from ..dead_code import erase_unused
from ..defaults import bind_defaults
from ..facts import Facts, facts_of
from ..infer_shapes import onnx_functions, set_inferred_types
from ..pattern_passes import apply_patterns
from ..rewriting import replace
from . import (
    activations,
    affine,
    casts,
    identities,
    matrices,
    normalization,
    pads,
    reshapes,
    sequences,
    slices,
    transposes,
)
from .branches import InlineConstantBranch
from .budget import Budget
from .folding import Folder, FoldingLimits
from .operands import must_stay, operand
from .sharing import share_values

Pattern = Callable[[Any, Facts], Any]

EXACT: list[Pattern] = [
    *identities.PATTERNS,
    *casts.PATTERNS,
    *reshapes.PATTERNS,
    *transposes.PATTERNS,
    *slices.PATTERNS,
    *pads.PATTERNS,
    *sequences.PATTERNS,
]
_FUSIONS: list[Pattern] = [
    *activations.PATTERNS,
    *normalization.PATTERNS,
    *matrices.PATTERNS,
    *affine.PATTERNS,
]
_FIRST_OPSET = 7
"""Before it, operators broadcast by other rules, so they are only folded."""
_MOST_ROUNDS = 20


class PatternTable:
    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._patterns = [(get_type_hints(pattern)["op"], pattern) for pattern in patterns]
        self._by_class: dict[type[OnnxOp], list[Pattern]] = {}

    def replacements(self, op: OnnxOp, facts: Facts) -> Iterator[Any]:
        if type(op) not in self._by_class:
            self._by_class[type(op)] = [x for kind, x in self._patterns if isinstance(op, kind)]
        patterns = self._by_class[type(op)]
        for pattern in patterns if patterns and op.opset >= _FIRST_OPSET else ():
            with suppress(Error):  # An invalid op may stand in a branch that is never taken.
                if (new := pattern(op, facts)) is not None:
                    yield new


class _Patterns(RewritePattern):
    def __init__(self, folder: Folder, budget: Budget, patterns: Sequence[Pattern]) -> None:
        self.facts = Facts({})
        self._folder, self._budget = folder, budget
        self._table = PatternTable(patterns)

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, OnnxOp) or isinstance(op, ConstantBase | Custom):
            return
        if must_stay(op, self.facts) or (new := self._replacement(op)) is None:
            return
        rewriter.operation_replacement_handler.append(self.facts.pass_on)
        with self._budget.following(rewriter):
            replace(op, new, rewriter)
        rewriter.operation_replacement_handler.pop()

    def _replacement(self, op: OnnxOp) -> Any:
        if isinstance(op, ops.Identity):
            return op.args[0]
        if (folded := self._folder.folded(op, self.facts, self._budget.left)) is not None:
            return folded
        allowed = filter(self._budget.allows, self._table.replacements(op, self.facts))
        return next(allowed, None)


def clean_up(module: ModuleOp, limits: FoldingLimits, *, fuse: bool) -> None:
    functions = [f for f in onnx_functions(module) if len(f.body.blocks) == 1]
    for function in functions:
        bind_defaults(function)
        erase_unused(function.body.block)
    with ExitStack() as stack:
        for end in filter(None, (function.body.block.last_op for function in functions)):
            stack.enter_context(keeping_output_hints(end))
        _rewrite(module, functions, limits, fuse)
    for op in module.walk():
        if isinstance(op, ops.Loop) and operand(op, 1) is None and not keeps_going(op):
            warn(Diagnostic.at(op, IGNORED_CONDITION))


def _rewrite(module: ModuleOp, functions: list[FuncOp], limits: FoldingLimits, fuse: bool) -> None:
    called, budget = called_functions(module), Budget(module, limits.max_growth_bytes)
    patterns = _Patterns(Folder(limits), budget, EXACT + _FUSIONS if fuse else EXACT)
    for _ in range(_MOST_ROUNDS):
        facts = patterns.facts = Facts({})
        budget.recount()
        for function in functions:
            facts.known.update((own := facts_of(function)).known)
            set_inferred_types(function, own.specs(), function.sym_name.data in called)
        changed = apply_patterns(module, InlineConstantBranch(), patterns)
        for function in functions:
            changed |= share_values(function.body.block, facts)
            changed |= erase_unused(function.body.block)
        if not changed:
            return
