"""`Aten`: one method per aten op, which infers the result's type and folds what it can."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from xdsl.dialects.builtin import UNKNOWN_LOC
from xdsl.ir import Block, Region, SSAValue

from ....dialects import dtypes
from ....dialects.attributes import string
from ....dialects.constants import Elements
from ....dialects.diagnostics import Diagnostic, Invalid, Unsupported
from ....dialects.dtypes import I64, DType
from ....dialects.specs import SequenceSpec, Spec, TensorSpec, torch_type
from ....dialects.torch import ATEN_OPS, structural
from ....dialects.torch.signatures import RANDOM
from ....support.limits import MAX_FOLDED_ELEMENTS, MAX_RANK
from ...sizes import (
    Condition,
    Flag,
    Real,
    Size,
    Symbol,
    UnknownRank,
    as_int,
    equal,
    is_static,
    normalized_axis,
)
from ...type_rules import TYPE_RULES
from ...type_rules.registry import Several, Shape, agreed
from . import folding, ratios, tracking
from .emitter import Emitter
from .methods import AtenMethods
from .values import OptionalValue, Scalar, Tensor, TensorList, Value, static_spec

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

Decomposition = Callable[..., Tensor | Sequence[Tensor] | None]


class Aten(Emitter, AtenMethods):
    """Builds torch ops at the end of a block, with PyTorch's names and parameters.

    Examples are `aten.softmax(x, -1)`, `aten.constant(values, dtype)` and, for any op by its key,
    `aten.call(key, *operands)`. It infers result types, shares constants and folds.
    """

    lower_region: Callable[[Region, Sequence[Value | None]], list[Value]]
    """Lowers a subgraph in place, given its inputs. The conversion pass sets it."""

    def __init__(
        self, entry: Block, decompositions: Mapping[str, Decomposition] | None = None
    ) -> None:
        super().__init__(entry)
        self.decompositions = decompositions or {}
        """By key, what a target wants in place of an op. Each takes the builder and the operands,
        and gives None where the op is good as it is. What it builds is decomposed in turn."""
        self.warnings: list[Diagnostic] = []
        self.ignored_condition: Callable[[], Condition] = lambda: True
        """Whether a Loop goes on where ONNX ignores its condition. Inference leaves that open."""
        self.settled_loops: dict[object, Any] = {}
        self._tracked: list[Tensor] = []
        self.strings: dict[str, int] = {}
        """The index that holds each string. See `rules/storage.py`."""

    def call(self, key: str, *operands: Any) -> Any:
        return self._build(key, operands, self.decompositions.get(key))

    def plain(self, key: str, *operands: Any) -> Any:
        """The op itself, though it has a decomposition."""
        return self._build(key, operands, None)

    def decomposed(self, step: str, *operands: Any) -> Any:
        """What the target wants for a named step of a rule, which is no single op, or None."""
        decomposition = self.decompositions.get(step)
        return decomposition(self, *operands) if decomposition else None

    def _build(self, key: str, operands: Sequence[Any], decomposition: Decomposition | None) -> Any:
        rule = TYPE_RULES[key]
        try:
            shape = rule.shape(*operands)
        except UnknownRank:
            shape = None
        if (same := folding.unchanged_operand(key, operands, shape)) is not None:
            return same
        types = [dtype if isinstance(dtype, DType) else dtype(*operands) for dtype in rule.dtypes]
        shapes = shape.shapes if isinstance(shape, Several) else [shape] * len(types)
        results = None if key in RANDOM else self._without_op(key, operands, types, shapes)
        if not results and key != "full" and shapes and 0 in (shapes[0] or ()):
            results = self._empty(types, shapes)
        if decomposition and not results and (made := decomposition(self, *operands)) is not None:
            parts = [made] if isinstance(made, Tensor) else made
            results = [
                x if known is None else self.with_shape(x, known) for x, known in zip(parts, shapes)
            ]
        if not results:
            results = self.emit(key, operands, types, shapes)
            if len(results) == 1:
                return self._with_what_is_known(key, operands, results[0])
        return results[0] if len(results) == 1 else tuple(results)

    def _with_what_is_known(self, key: str, operands: Sequence[Any], result: Tensor) -> Tensor:
        ratio = operands[0].ratio if key == "to.dtype" and result.dtype is I64 else None
        if ratio and (item := ratios.as_item(result, ratio)) is not None:
            return self.from_sizes(item).reshape(result.shape)
        result.some_items = tracking.partly_tracked(key, operands, result)
        self._tracked += [result] * (result.some_items is not None)
        result.ratio = ratios.ratio_of(key, operands, result)
        return result

    def emit(
        self,
        key: str,
        operands: Sequence[Any],
        types: Sequence[DType],
        shapes: Sequence[Shape | None],
    ) -> list[Tensor]:
        """Add the op with the given result types, unless the same one is in scope."""
        if any(shape is not None and len(shape) > MAX_RANK for shape in shapes):
            raise Unsupported(f"makes a tensor of a rank above {MAX_RANK}")
        arguments = self.operands(key, operands)
        identity = (key, *arguments)
        if key not in RANDOM and (known := self.recall(identity)):
            return known
        ir_types = [torch_type(static_spec(dtype, shape)) for dtype, shape in zip(types, shapes)]
        op = self.append(ATEN_OPS[key](arguments, ir_types))
        results = [Tensor(self, *each) for each in zip(types, shapes, op.results)]
        return self.remember(identity, results)

    def _without_op(
        self, key: str, operands: Sequence[Any], types: list[DType], shapes: Sequence[Shape | None]
    ) -> list[Tensor] | None:
        first = operands[0]
        if type(first) is Tensor and first.literal is None and first.items is None:
            return None
        count = 0
        for shape in shapes:
            known = [size for size in shape or () if isinstance(size, int)]
            if shape is None or len(known) < len(shape):
                return None
            count = max(count, math.prod(known))
        if count > MAX_FOLDED_ELEMENTS:
            return None
        if (arrays := folding.folded(key, operands)) is not None:
            results = [
                self.constant(*x) for x in zip(arrays if len(types) > 1 else [arrays], types)
            ]
            if types[0].is_float:
                results[0].location = folding.weight_location(operands)
            return results
        if count <= tracking.MAX_TRACKED_ELEMENTS and types[0] in tracking.TRACKED_TYPES:
            items = tracking.tracked(key, operands, types[0])
            return None if items is None else [self._of_items(items, types[0])]
        return None

    def _empty(self, types: list[DType], shapes: Sequence[Any]) -> list[Tensor] | None:
        """Results with no elements need no work."""
        if any(None in shape for shape in shapes):
            return None
        return [self.zeros(shape, dtype) for dtype, shape in zip(types, shapes)]

    def literal(self, elements: Elements) -> Tensor:
        tensor = Tensor(self, elements.dtype, elements.shape)
        tensor.literal, tensor.location = elements, self.location
        return tensor

    def constant(self, values: ArrayLike, dtype: DType | None = None) -> Tensor:
        import numpy as np

        array = np.asarray(values)
        if dtype and array.dtype != dtype.numpy:
            with np.errstate(all="ignore"):
                array = array.astype(dtype.numpy)
        tensor = self.literal(Elements.from_array(array))
        if tensor.dtype.is_float:  # With a name, a rule's own table would pass for a weight.
            tensor.location = UNKNOWN_LOC
        return tensor

    def from_sizes(self, values: Size | Sequence[Size]) -> Tensor:
        """An int64 tensor of rank 0 or 1."""
        import numpy as np

        return self._of_items(np.array(values, object), I64)

    def _of_items(self, items: NDArray[Any], dtype: DType) -> Tensor:
        if is_static(items.flat):
            return self.constant(items.astype("int64"), dtype)
        tensor = Tensor(self, dtype, items.shape)
        tensor.items = items
        self._tracked.append(tensor)
        return tensor

    def close(self) -> None:
        """Python cannot collect a cycle through an array of objects, and these hold the weights."""
        for tensor in self._tracked:
            tensor.items = tensor.some_items = None

    def from_items(self, tensor: Tensor) -> SSAValue:
        def emit(key: str, dtype: DType, shape: Shape, *operands: Any) -> Tensor:
            return self.emit(key, operands, [dtype], [shape])[0]

        parts = [
            self.constant(size, I64)
            if isinstance(size, int)
            else emit("prim.NumToTensor.Scalar", I64, [], size)
            for size in tensor.ints()
        ]
        result = emit("stack", I64, [len(parts)], parts, 0) if tensor.rank else parts[0]
        if tensor.rank > 1:
            result = emit("reshape", I64, tensor.shape, result, tensor.shape)
        return self.operand(result.to(tensor.dtype))

    def read_items(self, tensor: Tensor) -> list[Size]:
        """The elements of an integer tensor that is only known at run time."""
        if not isinstance(count := tensor.numel, int):
            raise UnknownRank
        if count > MAX_FOLDED_ELEMENTS:
            raise Unsupported(f"needs the {count} elements of an operand one by one")
        if (known := self.recall((tensor, "items"))) is None:
            flat = tensor.to(I64).reshape([count] if tensor.rank else [])
            parts = [self.select(flat, 0, i) for i in range(count)] if tensor.rank else [flat]
            known = self.remember((tensor, "items"), [Symbol("item", part) for part in parts])
        return list(known)

    def scalar(self, value: Scalar, dtype: DType) -> Tensor:
        """A tensor of rank 0."""
        if isinstance(value, Symbol):
            return self.from_sizes(value).to(dtype)
        return (
            self.full([], value, dtype=dtype)
            if isinstance(value, Real)
            else self.constant(value, dtype)
        )

    def zeros(self, shape: Sequence[Size], dtype: DType) -> Tensor:
        return self.full(shape, 0, dtype=dtype)

    def iota(self, count: Size, dtype: DType = I64) -> Tensor:
        """0, 1, ..., count - 1."""
        return self.arange(0, count, 1, dtype=dtype)

    def along(self, vector: Tensor, axis: int, rank: int) -> Tensor:
        """A vector, shaped to broadcast along `axis` of a tensor of the given rank."""
        return vector.reshape([vector.numel, *[1] * (rank - 1 - normalized_axis(axis, rank))])

    def choose(
        self, condition: Tensor, then: Tensor | Scalar, otherwise: Tensor | Scalar
    ) -> Tensor:
        """`where`, with numbers taking the other side's element type."""
        dtype = next(side.dtype for side in (then, otherwise) if isinstance(side, Tensor))
        sides = [x if isinstance(x, Tensor) else self.scalar(x, dtype) for x in (then, otherwise)]
        return self.where(condition, *sides)

    def with_shape(self, x: Tensor, shape: Shape) -> Tensor:
        """`x`, whose shape the rule knows better than the type rules do."""
        if x.sizes is not None:
            agreed(x.rank, len(shape), "an operand's rank and the expected one")
            shape = [agreed(new, old, "two sizes") for new, old in zip(shape, x.sizes)]
            if x.sizes == tuple(shape) or x.literal or x.items is not None:
                return x
            self.decomposed("assumed_shape", x, shape)
        ssa = self.cast(self.operand(x), torch_type(static_spec(x.dtype, shape)))
        return Tensor(self, x.dtype, shape, ssa)

    def ranked(self, x: Tensor, rank: int) -> Tensor:
        """`x`, which the operator's specification says has this rank."""
        if x.sizes is None:
            self.require(equal(Symbol("dim", x), rank), f"an operand must have rank {rank}")
            return self.with_shape(x, [None] * rank)
        if x.rank != rank:
            raise Invalid(f"needs an operand of rank {rank}, not {x}")
        return x

    def require(self, condition: Condition, message: str) -> None:
        """Refuse now, or else at run time, unless `condition` holds."""
        if condition is False:
            raise Invalid(f"is invalid: {message}")
        if isinstance(condition, Flag) and not self.recall((condition, "holds")):
            attributes = {"message": string(message)}
            op = structural.RuntimeAssert([self.operand(condition)], (), attributes)
            self.remember((condition, "holds"), self.append(op))

    def from_condition(self, condition: Condition) -> Tensor:
        return self.from_sizes(as_int(condition)).to(dtypes.BOOL)

    def wrap(self, ssa: SSAValue, spec: Spec) -> Value:
        """The builder's view of a value whose type is `ir_type(spec)`."""
        if isinstance(spec, TensorSpec):
            if spec.dtype is None:
                raise Unsupported("has a value whose element type is not known")
            return Tensor(self, spec.dtype, spec.shape, ssa)
        if not isinstance(spec, SequenceSpec):
            return OptionalValue(spec.element, ssa=ssa)
        if not isinstance(spec.element, TensorSpec):
            raise Unsupported(f"has a {spec}, but sequences must hold tensors")
        return TensorList(spec.element, ssa=ssa)

    def unwrap(self, ssa: SSAValue, spec: Spec) -> Value:
        """A container's item, with the shape that the container's type leaves out."""
        return self.wrap(
            self.cast(ssa, torch_type(spec)) if isinstance(spec, TensorSpec) else ssa, spec
        )


def aten_of(x: Tensor) -> Aten:
    """The builder that made `x`."""
    return cast(Aten, x.aten)
