"""The linalg builder, avoiding what IREE gets wrong or cannot compile."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from xdsl.ir import Attribute, Block, Operation, SSAValue

from .....dialects.specs import TensorSpec, onnx_type, spec_of
from .....lowering.linalg.builder import Linalg, Tensor
from .....lowering.linalg.builder.emitter import segments, static_list
from .....lowering.linalg.builder.values import replaced
from .....lowering.sizes import Size, same
from ..control_flow.while_loops import hands_on_dynamic_tensor, has_dynamic_size
from .algorithms import ALGORITHMS
from .elements import DECOMPOSITIONS
from .isolation import isolated

_DEEPEST_SLICE = 24
"""To fuse a `tensor.extract_slice`, MLIR bounds its sizes, in time exponential in their depth."""


def _joins_dynamic_tensors(op: Operation) -> bool:
    """IREE cannot compile an `scf.for` that holds such an op."""
    return op.name.startswith("scf.") and any(map(has_dynamic_size, op.result_types))


class LinalgForIree(Linalg):
    algorithms = ALGORITHMS
    decompositions = DECOMPOSITIONS
    generalized = ()
    skips_zeros = False

    def __init__(self, entry: Block) -> None:
        super().__init__(entry)
        self._isolations = count(1)

    def across_regions(self, x: Tensor, declared: Sequence[Size | None]) -> SSAValue:
        return isolated(self, x, declared, self._isolations)

    def can_count_trips(self, body: Block, yielded: Sequence[SSAValue]) -> bool:
        joins = any(map(_joins_dynamic_tensors, body.walk()))
        return not joins and not hands_on_dynamic_tensor(body, yielded)

    def slice(self, x: Tensor, axis: int, start: Size, length: Size, step: Size = 1) -> Tensor:
        sizes = (start, *replaced(x.shape, axis, length))
        is_deep = any(not isinstance(n, int) and n.depth > _DEEPEST_SLICE for n in sizes)
        build = self.strided if is_deep and not same(length, x.shape[axis]) else super().slice
        return build(x, axis, start, length, step)

    def bitcast(self, ssa: SSAValue, type_: Attribute) -> SSAValue:
        """That of a single element does not compile, so it is cast as one of a pair."""
        old, new = spec_of(ssa.type), spec_of(type_)
        assert isinstance(old, TensorSpec) and isinstance(new, TensorSpec)
        if old.shape is None or set(old.shape) - {1}:
            return self.value("tensor.bitcast", [ssa], type_)
        shape = (2, *old.shape[1:])
        before, after = (onnx_type(TensorSpec(spec.dtype, shape)) for spec in (old, new))
        first = {
            "static_offsets": static_list([0] * len(shape)),
            "static_sizes": static_list([1] * len(shape)),
            "static_strides": static_list([1] * len(shape)),
        }
        operands = [ssa, self.value("tensor.empty", [], before)]
        pair = self.value("tensor.insert_slice", operands, before, first | segments(1, 1, 0, 0, 0))
        cast = self.value("tensor.bitcast", [pair], after)
        return self.value("tensor.extract_slice", [cast], type_, first | segments(1, 0, 0, 0))
