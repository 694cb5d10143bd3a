"""A bound on what all the rewrites of a run add to a model's constants."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter

from ...dialects.onnx.base import ConstantBase
from ...dialects.placing import in_no_block

SMALL_BYTES = 256
"""A rewrite may always add this much, which its ops would take too."""


class Budget:
    """The constants may grow by their own size, and by `slack` more."""

    def __init__(self, module: ModuleOp, slack: int) -> None:
        self._module, self._most = module, 2 * _bytes_in(module) + slack
        self.left = 0

    def recount(self) -> None:
        self.left = self._most - _bytes_in(self._module)

    def allows(self, new: object) -> bool:
        """Whether there is room for the constants of a new op. If not, it is dropped."""
        added = list(in_no_block(new.results)) if isinstance(new, Operation) else []
        if sum(map(_bytes_in, added)) <= max(self.left, SMALL_BYTES):
            return True
        for op in added:
            op.drop_all_references()
        return False

    @contextmanager
    def following(self, rewriter: PatternRewriter) -> Generator[None]:
        rewriter.operation_insertion_handler.append(self._spend)
        rewriter.operation_removal_handler.append(self._refund)
        yield
        rewriter.operation_insertion_handler.pop()
        rewriter.operation_removal_handler.pop()

    def _spend(self, op: Operation) -> None:
        self.left -= _bytes_in(op)

    def _refund(self, op: Operation) -> None:
        self.left += _bytes_in(op)


def _bytes_in(root: Operation) -> int:
    return sum(op.elements.stored_bytes for op in root.walk() if isinstance(op, ConstantBase))
