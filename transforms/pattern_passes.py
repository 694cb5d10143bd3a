"""A pass from one function that says what an op becomes, or from xDSL's patterns."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint
from xdsl.utils.worklist import Worklist

from ..dialects.diagnostics import Diagnostic, Error, Invalid, Unsupported
from ..dialects.names import pass_on_name
from ..dialects.onnx.torch_form import adopt_torch_form, has_torch_form
from ..dialects.placing import settle
from ..dialects.torch.onnx_operators import restore_torch_form
from .rewriting import erase_dead, replace

_REWRITES_PER_OP = 100
_Function = Callable[[Any], Any]


class _FunctionPattern(RewritePattern):
    def __init__(self, function: _Function) -> None:
        self.function = function
        parameter, *_ = inspect.signature(function, eval_str=True).parameters.values()
        is_annotated = parameter.annotation is not parameter.empty
        self.kind: Any = parameter.annotation if is_annotated else Operation

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, self.kind):
            return
        feeding = [operand.owner for operand in op.operands]
        new = self.function(op)
        if new is op:
            rewriter.notify_op_modified(op)
            erase_dead(feeding, rewriter)
        elif new is not None:
            replace(op, new, rewriter)


class _Rewriting:
    """As xDSL's walker, but it keeps locations and names, and its errors name a node in a line."""

    def __init__(self, patterns: Sequence[RewritePattern], module: ModuleOp) -> None:
        self.patterns, self.module = patterns, module
        self.pending = Worklist[Operation]()
        self.added: list[Operation] = []
        self.rewriter = rewriter = PatternRewriter(InsertPoint.at_end(module.body.block))
        rewriter.operation_insertion_handler += [self.pending.push, self.added.append]
        rewriter.operation_modification_handler.append(self.pending.push)
        rewriter.operation_removal_handler.append(self._forget)
        rewriter.operation_replacement_handler.append(_pass_on_names)
        self.rewrites_left = _REWRITES_PER_OP * sum(1 for _ in module.walk())

    def sweep(self) -> bool:
        """Says whether anything changed."""
        before = self.rewrites_left
        for op in self.module.body.walk(reverse=True, region_first=True):
            self.pending.push(op)
        while self.pending:
            op = self.pending.pop()
            if op.parent is not None and self._rewrite(op):
                self.rewrites_left -= 1
                if self.rewrites_left < 0:
                    raise Error(Diagnostic.at(op, "is rewritten again and again"))
        return self.rewrites_left != before

    def _rewrite(self, op: Operation) -> bool:
        rewriter = self.rewriter
        rewriter.has_done_action, rewriter.name_hint = False, None
        rewriter.current_operation, rewriter.insertion_point = op, InsertPoint.before(op)
        for pattern in self.patterns:
            try:
                pattern.match_and_rewrite(op, rewriter)
            except (Invalid, Unsupported) as error:
                raise Error(Diagnostic.at(op, str(error))) from error
            if rewriter.has_done_action:
                break
        while self.added:
            settle(self.added.pop(), op)
        return rewriter.has_done_action

    def _forget(self, op: Operation) -> None:
        for inner in op.walk():
            self.pending.remove(inner)


def _pass_on_names(op: Operation, values: Sequence[SSAValue | None]) -> None:
    for old, new in zip(op.results, values):
        if new is not None:
            pass_on_name(old, new)


def apply_patterns(module: ModuleOp, *patterns: RewritePattern | _Function) -> bool:
    """Apply xDSL patterns, or functions as `rewrite_pass` takes them, until none changes the IR.

    It says whether any did. A pattern that never settles is an error.
    """
    adopted = [op for op in module.walk() if isinstance(op, FuncOp) and has_torch_form(op)]
    adopt_torch_form(module)
    given = [x if isinstance(x, RewritePattern) else _FunctionPattern(x) for x in patterns]
    rewriting, changed = _Rewriting(given, module), False
    while rewriting.sweep():
        changed = True
    _forget_abandoned_ops(module)
    for function in adopted:
        restore_torch_form(function)
    return changed


def _forget_abandoned_ops(module: ModuleOp) -> None:
    """An op that a pattern made and did not put in place would still count as a user."""
    for op in module.walk():
        arguments = [x for region in op.regions for block in region.blocks for x in block.args]
        users = {use.operation for value in (*op.results, *arguments) for use in value.uses}
        for user in users:
            if user.parent_op() is None:
                user.drop_all_references()


def rewrite_pass(name: str) -> Callable[[_Function], type[ModulePass]]:
    """Make a pass of `function(op)`, which is called on each op of its parameter's type.

    It returns what `replace` takes, or None to leave the op, or the op itself if it changed that
    in place. The parameter's type may be a union. Its docstring is the pass's.
    """

    def decorate(function: _Function) -> type[ModulePass]:
        def apply(self: ModulePass, ctx: Context, op: ModuleOp) -> None:
            apply_patterns(op, function)

        members = {
            "name": name,
            "apply": apply,
            "__doc__": function.__doc__ or f"Apply {function.__name__} to each op.",
            "__module__": function.__module__,
        }
        return dataclass(frozen=True)(type(function.__name__, (ModulePass,), members))

    return decorate
