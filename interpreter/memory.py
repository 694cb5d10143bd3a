"""Keep the values of a run within its memory limit, at almost no cost while they are small."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any, cast

from ..dialects.specs import TensorSpec
from .planning import Task
from .resources import Resources
from .values import arrays_in, owner_of


def _names(onnx: str, aten: str, other: str = "") -> frozenset[str]:
    prefixed = (("onnx.", onnx), ("torch.aten.", aten), ("torch.", other))
    return frozenset(prefix + name for prefix, names in prefixed for name in names.split())


# These give a view or a part of their operand, so a huge compact one may pass through.
_VIEWS = _names(
    "Constant ConstantOfShape Expand Gather Identity If Loop Optional OptionalGetElement"
    " OptionalHasElement Shape Size Slice Split Squeeze Transpose Unsqueeze",
    "alias broadcast_to detach dim expand expand_as full narrow numel ones permute select.int size"
    " size.int slice.Tensor squeeze squeeze.dim t transpose.int unsqueeze zeros _shape_as_tensor",
    "derefine prim.If prim.Loop prim.unchecked_cast tensor_static_info_cast vtensor.literal",
) | {"linalg.fill", "tensor.cast", "tensor.dim", "tensor.empty", "tensor.extract_slice"}
# These do too if the operand is a splat. Otherwise they may copy it.
_RESHAPES = _names("Flatten Reshape", "flatten.using_ints reshape unflatten.int view")


class MemoryGuard:
    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.headroom = resources.max_memory
        """Less each result's size. Values are freed unseen, so at zero it is time to count."""
        self.has_huge_view = False

    def check_declared(self, task: Task) -> None:
        """Refuse an op whose result type alone is over the limit."""
        for spec in task.specs or ():
            if type(spec) is TensorSpec and spec.dtype and spec.shape and None not in spec.shape:
                size = math.prod(cast("tuple[int, ...]", spec.shape)) * spec.dtype.itemsize
                if size > self.resources.max_memory and task.op.name not in _VIEWS | _RESHAPES:
                    self.resources.check_memory(size)

    def check_operands(self, task: Task, operands: Sequence[Any]) -> None:
        """Refuse an op that would expand a huge view, or read all of it."""
        if task.op.name not in _VIEWS:
            for array in arrays_in(operands):
                if task.op.name not in _RESHAPES or any(array.strides):
                    self.resources.check_memory(array.nbytes)

    def count(self, values: Collection[Any]) -> None:
        limit = self.resources.max_memory
        arrays = list(arrays_in(values))
        self.has_huge_view |= any(array.nbytes > limit for array in arrays)
        owners = {id(owner): owner for owner in map(owner_of, arrays)}
        in_use = sum(owner.nbytes for owner in owners.values() if owner.flags.owndata)
        self.resources.check_memory(in_use)
        self.headroom = limit - in_use
