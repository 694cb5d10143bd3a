"""torch-mlir's casts between its own tensors and builtin ones."""

from __future__ import annotations

from xdsl.ir import Dialect
from xdsl.traits import Pure

from . import dtypes
from .base import traits
from .diagnostics import Invalid
from .specs import TensorSpec, spec_of
from .torch.base import TorchOp


def signless(spec: TensorSpec) -> TensorSpec:
    """IREE's builtin tensors have no unsigned integers."""
    if spec.dtype is None or spec.dtype.kind != "uint":
        return spec
    return TensorSpec(dtypes.BY_MLIR[f"i{spec.dtype.bits}"], spec.shape)


class FromBuiltinTensor(TorchOp):
    name = "torch_c.from_builtin_tensor"
    traits = traits(Pure())

    def verify_(self) -> None:
        self.expect_counts(1, 1)
        before, after = self.args[0].type, self.result.type
        spec = spec_of(after)
        if not isinstance(spec, TensorSpec) or spec_of(before) not in (spec, signless(spec)):
            raise Invalid(f"cannot turn {before} into {after}")


class ToBuiltinTensor(TorchOp):
    name = "torch_c.to_builtin_tensor"
    traits = traits(Pure())

    def verify_(self) -> None:
        self.expect_counts(1, 1)
        before, after = self.args[0].type, self.result.type
        spec = spec_of(before)
        if not isinstance(spec, TensorSpec) or spec_of(after) not in (spec, signless(spec)):
            raise Invalid(f"cannot turn {before} into {after}")


TORCH_C = Dialect("torch_c", [FromBuiltinTensor, ToBuiltinTensor])
