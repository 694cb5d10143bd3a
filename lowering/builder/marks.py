"""Mark a result that is right in PyTorch, but that IREE gets wrong in every form."""

from __future__ import annotations

from xdsl.ir import Operation

from ...dialects.attributes import string
from ...dialects.diagnostics import Diagnostic
from ...dialects.iree import WRONG_ON_IREE
from .values import Tensor


def wrong_on_iree(result: Tensor, node: Operation, reason: str) -> Tensor:
    """`result`, with a warning now, and a mark in the text for which `--backend iree` refuses it.

    A result that was folded needs neither.
    """
    if result.ssa is not None and isinstance(owner := result.ssa.owner, Operation):
        warning = Diagnostic.at(node, f"gives wrong values on IREE: {reason}")
        result.aten.warnings.append(warning)
        owner.attributes[WRONG_ON_IREE] = string(warning.message)
    return result
