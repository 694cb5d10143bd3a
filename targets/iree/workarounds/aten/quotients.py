"""Integer division where torch-mlir turns tensors of sizes into numbers.

It then floors each quotient and truncates each remainder, whichever the op asked for. These
correct a result that was rounded the other way, and leave a right one as it is.
"""

from __future__ import annotations

from typing import Any

from xdsl.ir import SSAValue

from .....dialects.specs import spec_of
from .....dialects.torch import structural
from .....dialects.torch.aten import AtenOp
from .....dialects.torch.literals import TensorLiteral
from .....lowering.sizes import Real
from .....lowering.torch.builder import Aten, Tensor
from .registry import decomposes, decomposes_each

_MOST_NUMBERS = 16


def _is_made_of_numbers(value: SSAValue) -> bool:
    pending, seen = [value], set[SSAValue]()
    while pending:
        op = pending.pop().owner
        if not isinstance(op, AtenOp | TensorLiteral | structural.Cast | structural.ListConstruct):
            return False
        tensors = [x for x in op.operands if spec_of(x.type) and x not in seen]
        seen.update(tensors)
        pending += tensors
    return True


def _become_numbers(*operands: object) -> bool:
    return not any(isinstance(x, float | Real) for x in operands) and all(
        x.dtype.kind == "int"
        and x.sizes is not None
        and isinstance(x.numel, int)
        and x.numel <= _MOST_NUMBERS
        and (x.ssa is None or _is_made_of_numbers(x.ssa))
        for x in operands
        if isinstance(x, Tensor)
    )


@decomposes_each("div.Tensor_mode div.Scalar_mode")
def truncated(key: str, aten: Aten, a: Tensor, b: Any, mode: str | None) -> Tensor | None:
    if mode != "trunc" or not _become_numbers(a, b):
        return None
    quotient = aten.plain(key, a, b, mode)
    rest = a - quotient * b
    return quotient + (rest.ne(0) & (rest < 0).ne(a < 0)).to(quotient.dtype)


@decomposes("fmod.Tensor")
def truncated_rest(aten: Aten, a: Tensor, b: Tensor) -> Tensor | None:
    return a - aten.call("div.Tensor_mode", a, b, "trunc") * b if _become_numbers(a, b) else None


@decomposes_each("remainder.Tensor remainder.Scalar")
def floored_rest(key: str, aten: Aten, a: Tensor, b: Any) -> Tensor | None:
    if not _become_numbers(a, b):
        return None
    rest, divisor = aten.plain(key, a, b), b if isinstance(b, Tensor) else aten.scalar(b, a.dtype)
    return aten.where(rest.ne(0) & (rest < 0).ne(divisor < 0), rest + divisor, rest)
