"""The values that rules handle. Each knows its type, and what else is known of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr
from xdsl.ir import SSAValue

from ....dialects.constants import Elements
from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BOOL, I64, DType
from ....dialects.specs import OptionalSpec, SequenceSpec, Spec, TensorSpec
from ....support.limits import MAX_FOLDED_ELEMENTS
from ...sizes import (
    MAX_SIZE,
    Condition,
    Flag,
    IntList,
    Real,
    Size,
    Symbol,
    equal,
    normalized_axis,
    product,
)
from ...type_rules.registry import Shape, Typed

if TYPE_CHECKING:
    from numpy.typing import NDArray

Scalar = float | Symbol | Real


class Builder(Protocol):
    """What a tensor's operators need of the `Aten` that made it, which `aten_of` gives whole."""

    def call(self, key: str, *operands: Any) -> Any: ...
    def read_items(self, tensor: Tensor) -> list[Size]: ...
    def to(self, x: Tensor, dtype: DType, /) -> Tensor: ...


class Tensor(Typed):
    """A value being built, with `dtype`, `rank`, `shape`, `size(axis)` and arithmetic operators.

    `constant` is its array, if that is known and small. A size is an `int` if it is known, and
    otherwise a symbol that takes the same arithmetic.
    """

    # An op computes it (`ssa`), or it is a constant (`literal`), or small integers known one by one
    # as sizes (`items`). The last two become ops only if an op needs them.

    __slots__ = ("aten", "items", "literal", "location", "ratio", "some_items", "ssa")

    def __init__(
        self, aten: Builder, dtype: DType, shape: Shape | None, ssa: SSAValue | None = None
    ) -> None:
        self.aten, self.dtype, self.ssa = aten, dtype, ssa
        self.literal: Elements | None = None
        self.items: NDArray[Any] | None = None
        self.some_items: NDArray[Any] | None = None
        """As `items`, for a tensor that an op computes, with None for each that is not known."""
        self.ratio: tuple[Size, int] | None = None
        """See `ratios.py`."""
        self.location: LocationAttr = UNKNOWN_LOC
        self.set_shape(shape)

    def set_shape(self, shape: Shape | None) -> None:
        """A size that is unknown, or longer to work out than to ask for, is asked for."""
        if shape is None:
            self.sizes = None
            return
        self.sizes = tuple(
            [
                size
                if isinstance(size, int) or (size is not None and size.depth <= 2 and size.low >= 0)
                else self._asked_size(axis, size)
                for axis, size in enumerate(shape)
            ]
        )

    def adopt_sizes(self, other: Tensor) -> None:
        """What is known of the sizes of an equal tensor, without coming to need that."""
        self.sizes = other.sizes and tuple(
            size if isinstance(size, int) else self._asked_size(axis, size)
            for axis, size in enumerate(other.sizes)
        )

    def _asked_size(self, axis: int, known: Symbol | None) -> Symbol:
        if known is None:
            return Symbol("size.int", self, axis, low=0, high=MAX_SIZE)
        least = min(max(known.low, 0), MAX_SIZE)
        most = max(min(known.high, MAX_SIZE), least)
        return Symbol("size.int", self, axis, low=least, high=most, meaning=known.meaning)

    @property
    def spec(self) -> TensorSpec:
        return static_spec(self.dtype, self.sizes)

    def __repr__(self) -> str:
        return str(self.spec)

    @property
    def constant(self) -> NDArray[Any] | None:
        """Its value, if that is known and small enough to fold."""
        literal = self.literal
        if literal is None or literal.data is None or literal.count > MAX_FOLDED_ELEMENTS:
            return None
        return literal.to_array()

    def axis(self, axis: int) -> int:
        """`axis` counted from the front. With an unknown rank it stays as it is."""
        return axis if self.sizes is None else normalized_axis(axis, len(self.sizes))

    def size(self, axis: Size) -> Size:
        if self.sizes is not None and isinstance(axis, int):
            return self.sizes[self.axis(axis)]
        return Symbol("size.int", self, axis, low=0, high=MAX_SIZE)

    @property
    def numel(self) -> Size:
        if self.sizes is None:
            return Symbol("numel", self, low=0, high=MAX_SIZE)
        return product(self.sizes)

    @property
    def shape_operand(self) -> Sequence[Size] | IntList:
        """The shape as an op's operand, also where the rank is unknown."""
        return IntList("size", self) if self.sizes is None else self.sizes

    def ints(self) -> list[Size]:
        """The elements of a small integer tensor, each an int if it is known."""
        if self.items is not None:
            return list(self.items.flat)
        if (known := self.constant) is not None:
            return [int(item) for item in known.flat]
        read = self.aten.read_items(self)
        if self.some_items is None:
            return read
        return [other if item is None else item for item, other in zip(self.some_items.flat, read)]

    def as_size(self) -> Size:
        """The one element of an integer tensor."""
        scalar = (
            self if self.sizes is not None and isinstance(self.numel, int) else self.reshape([])
        )
        if scalar.numel != 1:
            raise Invalid(f"needs one value, not {self}")
        return scalar.to(I64).ints()[0]

    def as_scalar(self) -> Scalar:
        """The one element, as an op's `Scalar` operand."""
        if not self.dtype.is_float:
            return self.as_size()
        scalar = self.reshape([])
        return Real("item", scalar) if scalar.constant is None else float(scalar.constant)

    def as_condition(self) -> Condition:
        if self.items is not None or self.constant is not None:
            return equal(self.to(BOOL).as_size(), 1)
        return Flag("Bool.Tensor", self)

    def to(self, dtype: DType) -> Tensor:
        return self if dtype is self.dtype else self.aten.to(self, dtype)

    def reshape(self, shape: Sequence[Size] | IntList) -> Tensor:
        return self.aten.call("reshape", self, shape)

    def permute(self, axes: Sequence[int]) -> Tensor:
        return self.aten.call("permute", self, axes)

    def _binary(self, name: str, other: Tensor | Scalar, *alpha: int) -> Tensor:
        overload = ".Tensor" if isinstance(other, Tensor) else ".Scalar"
        return self.aten.call(name + overload, self, other, *alpha)

    def __add__(self, other: Tensor | Scalar) -> Tensor:
        return self if self._is_neutral(other, 0) else self._binary("add", other, 1)

    def __sub__(self, other: Tensor | Scalar) -> Tensor:
        return self if self._is_neutral(other, 0) else self._binary("sub", other, 1)

    def __mul__(self, other: Tensor | Scalar) -> Tensor:
        return self if self._is_neutral(other, 1) else self._binary("mul", other)

    def __truediv__(self, other: Tensor | Scalar) -> Tensor:
        return self if self.dtype.is_float and other == 1 else self._binary("div", other)

    def _is_neutral(self, other: Tensor | Scalar, neutral: int) -> bool:
        keeps_type = self.dtype.is_float or (self.dtype.is_integer and type(other) is int)
        return keeps_type and other == neutral

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: Scalar) -> Tensor:
        return self.aten.call("rsub.Scalar", self, other, 1)

    def __floordiv__(self, other: Tensor | Scalar) -> Tensor:
        overload = "Tensor" if isinstance(other, Tensor) else "Scalar"
        return self.aten.call(f"div.{overload}_mode", self, other, "floor")

    def __mod__(self, other: Tensor | Scalar) -> Tensor:
        return self._binary("remainder", other)

    def __matmul__(self, other: Tensor) -> Tensor:
        return self.aten.call("matmul", self, other)

    def __neg__(self) -> Tensor:
        return self.aten.call("neg", self)

    def __lt__(self, other: Tensor | Scalar) -> Tensor:
        return self._binary("lt", other)

    def __le__(self, other: Tensor | Scalar) -> Tensor:
        return self._binary("le", other)

    def __gt__(self, other: Tensor | Scalar) -> Tensor:
        return self._binary("gt", other)

    def __ge__(self, other: Tensor | Scalar) -> Tensor:
        return self._binary("ge", other)

    def eq(self, other: Tensor | Scalar) -> Tensor:
        return self._binary("eq", other)

    def ne(self, other: Tensor | Scalar) -> Tensor:
        return self._binary("ne", other)

    def __and__(self, other: Tensor) -> Tensor:
        return self.aten.call("logical_and", self, other)

    def __or__(self, other: Tensor) -> Tensor:
        return self.aten.call("logical_or", self, other)

    def __invert__(self) -> Tensor:
        return self.aten.call("logical_not", self)


def static_spec(dtype: DType, shape: Shape | None) -> TensorSpec:
    if shape is None:
        return TensorSpec(dtype)
    return TensorSpec(dtype, tuple([size if isinstance(size, int) else None for size in shape]))


@dataclass(eq=False)
class TensorList:
    """An ONNX sequence: its `items` if their number is known, or else an `ssa` list.

    Torch cannot cast one list type to another, so the IR's type has no shape; `element` has.
    """

    element: TensorSpec
    items: Sequence[Tensor] | None = None
    ssa: SSAValue | None = None

    @property
    def spec(self) -> SequenceSpec:
        return SequenceSpec(self.element)


@dataclass(eq=False)
class OptionalValue:
    """An ONNX optional: an `ssa` value, or else known to hold `content` or nothing."""

    element: Spec
    content: Value | None = None
    ssa: SSAValue | None = None

    @property
    def spec(self) -> OptionalSpec:
        return OptionalSpec(self.element)


Value = Tensor | TensorList | OptionalValue
