"""The accelerator runs Conv itself, and multiplies faster than it takes a power."""

from dataclasses import dataclass

from xdsl_onnx import onnx
from xdsl_onnx.extension import Aten, OnnxToTorch, Tensor, lowers


@lowers(onnx.Pow)
def square(aten: Aten, op: onnx.Pow, x: Tensor, exponent: Tensor) -> Tensor:
    known = exponent.constant
    if known is None or known.shape or known != 2:
        return NotImplemented  # The built-in rule takes it.
    return x * x


@dataclass(frozen=True)
class LowerForAcme(OnnxToTorch):
    """Lower to torch, but keep Conv for the accelerator."""

    name = "acme-lower"
    legal_ops: tuple[str, ...] = ("Conv",)
