"""The shape of each value, in terms of the sizes of the model's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from string import ascii_uppercase
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ..dialects.dtypes import DType
from ..dialects.functions import inputs_of
from ..dialects.onnx.base import ConstantBase
from ..dialects.specs import TensorSpec, spec_of
from ..lowering.polynomials import Polynomial, Unknown
from ..lowering.sizes import Size, Symbol
from ..lowering.torch.builder import Tensor
from ..lowering.torch.storage_types import own_spec
from ..transforms.infer_shapes import TolerantInference
from .counts import UNKNOWN, Count, OpenSize, product, total

Shape = tuple[Count, ...]
_NOMINAL_BATCH, _NOMINAL_SIZE = 1, 256
_MOST_TERMS, _LONGEST_NAME = 8, 15


class TensorShape(NamedTuple):
    dtype: DType | None
    sizes: Shape | None

    @staticmethod
    def of(dtype: DType | None, sizes: Sequence[int]) -> TensorShape:
        return TensorShape(dtype, tuple(map(Count.of, sizes)))

    @property
    def bytes(self) -> Count:
        elements = Count.of(UNKNOWN) if self.sizes is None else product(self.sizes)
        bits = self.dtype.stored_bits if self.dtype else 0
        return elements * (Fraction(bits, 8) if bits % 8 else bits // 8)

    def text(self, in_full: bool = False) -> str:
        sizes = ["*"] if self.sizes is None else [size.size_text(in_full) for size in self.sizes]
        return f"{self.dtype or 'tensor'}[{','.join(sizes)}]"


class Shapes:
    """A value that is no tensor has none, and neither has one in a branch that is never taken."""

    def __init__(self, function: FuncOp) -> None:
        inference = TolerantInference(function)
        inference.lower_body()
        self._values = inference.values
        self._counts: dict[Unknown, Count] = {}
        taken = {name for port in inputs_of(function) for name in port.dim_names.values()}
        self._letters = (letter for letter in ascii_uppercase if letter not in taken)
        self.known: dict[SSAValue, TensorShape] = {}
        """A run can put here the shapes that it saw."""
        for argument, port in zip(function.args, inputs_of(function)):
            value = self._values.get(argument)
            for axis, size in enumerate(value.sizes or () if isinstance(value, Tensor) else ()):
                if isinstance(size, Symbol):
                    self._name(size, port.shared_names.get(axis, f"{port.name}[{axis}]"), axis)

    def _name(self, size: Symbol, name: str, axis: int) -> None:
        for unknown in size.meaning.assumed.factors:
            if unknown not in self._counts:
                letter = next(self._letters, "") if len(name) > _LONGEST_NAME else ""
                nominal = _NOMINAL_SIZE if axis else _NOMINAL_BATCH
                self._counts[unknown] = Count.of(OpenSize(name, nominal, letter))

    def is_reached(self, value: SSAValue) -> bool:
        return value in self._values

    def of(self, value: SSAValue) -> TensorShape | None:
        if value not in self.known and (shape := self._inferred(value)):
            self.known[value] = shape
        return self.known.get(value)

    def number(self, value: SSAValue) -> Count | None:
        """The value of an integer scalar, if it follows from the shapes."""
        tensor = self._values.get(value)
        if isinstance(tensor, Tensor) and tensor.dtype.is_integer and tensor.numel == 1:
            is_known = tensor.items is not None or tensor.constant is not None
            return self._size(tensor.ints()[0]) if is_known else None
        return None

    def _inferred(self, value: SSAValue) -> TensorShape | None:
        if isinstance(value.owner, ConstantBase):
            return TensorShape.of(value.owner.elements.dtype, value.owner.elements.shape)
        tensor = self._values.get(value)
        spec = own_spec(tensor.spec, value.type) if isinstance(tensor, Tensor) else None
        if not isinstance(tensor, Tensor) or not isinstance(spec, TensorSpec):
            declared = spec_of(value.type)
            return TensorShape(declared.dtype, None) if isinstance(declared, TensorSpec) else None
        sizes = None if tensor.sizes is None else tuple(map(self._size, tensor.sizes))
        return TensorShape(spec.dtype, sizes)

    def _size(self, size: Size) -> Count:
        return Count.of(size) if isinstance(size, int) else self._count(size.meaning.assumed)

    def _count(self, polynomial: Polynomial) -> Count:
        terms = polynomial.terms.items()
        count = total(product(map(self._unknown, term)) * factor for term, factor in terms)
        is_vague = UNKNOWN in count.open_sizes and len(count.terms) > 1
        return Count.of(UNKNOWN) if is_vague or len(count.terms) > _MOST_TERMS else count

    def _unknown(self, unknown: Unknown) -> Count:
        if unknown not in self._counts:
            arguments = [self._count(argument) for argument in unknown.arguments]
            self._counts[unknown] = _applied(unknown.function, arguments)
        return self._counts[unknown]


def _applied(function: str, arguments: Sequence[Count]) -> Count:
    """What no polynomial spells is taken as it is near the nominal sizes."""
    if not arguments or any(UNKNOWN in argument.open_sizes for argument in arguments):
        return Count.of(UNKNOWN)
    first = arguments[0]
    match function:
        case "":
            return first
        case "//":
            return _quotient(first, arguments[1])
        case "max" | "broadcast":
            return max(arguments, key=lambda count: count.nominal).estimated()
        case "min":
            return min(arguments, key=lambda count: count.nominal).estimated()
        case "if":
            return arguments[1 if first.nominal else 2].estimated()
        case "<0":
            return Count.of(int(first.nominal < 0)).estimated()
        case "=0":
            return Count.of(int(not first.terms)).estimated()
        case _:
            return Count.of(UNKNOWN)


def _quotient(dividend: Count, divisor: Count) -> Count:
    """It is exact where the open sizes are multiples of the strides."""
    if len(divisor.terms) != 1:
        return Count.of(UNKNOWN)
    ((sizes, step),) = divisor.terms.items()
    terms: dict[tuple[OpenSize, ...], int | Fraction] = {}
    for term, factor in dividend.terms.items():
        left = list(term)
        for size in sizes:
            if size not in left:
                return Count.of(UNKNOWN)
            left.remove(size)
        terms[tuple(left)] = Fraction(factor) / step if left else factor // step
    return Count({term: factor for term, factor in terms.items() if factor}, is_estimate=True)
