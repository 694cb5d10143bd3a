"""One element inside a linalg op. Python's operators pick the op by its type and sign."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from xdsl.ir import SSAValue

from ....dialects.dtypes import BOOL, F8E4M3FN, F32, I64, U64, DType
from ...sizes import Flag, Real, Symbol
from .emitter import Emitter, rounded
from .types import INDEX, scalar_type

Number = float | Symbol | Flag | Real
"""A Python number, or a torch one that only run time knows. A `Real` holds a tensor of rank 0."""

_Operator = Callable[["Element", "Element | Number"], "Element"]
_E4M3_LIMIT = 448


def _arithmetic(of_floats: str, signed: str, unsigned: str = "", neutral: Any = None) -> _Operator:
    def apply(self: Element, given: Element | Number) -> Element:
        other = self.like(given)
        is_exact = neutral == 1 or not self.dtype.is_float  # As -0.0 + 0 is 0.0.
        if is_exact and neutral is not None and other.known == neutral:
            return self
        if self.dtype.is_float:
            return self.op(f"arith.{of_floats}", other)
        name = signed if self.dtype.kind == "int" else unsigned or signed
        return self.op(f"arith.{name}", other)

    return apply


def _reflected(operator: _Operator) -> _Operator:
    return lambda self, other: operator(self.like(other), self)


def _comparison(name: str) -> _Operator:
    def apply(self: Element, other: Element | Number) -> Element:
        if self.dtype.is_float:
            prefix = "u" if name == "ne" else "o"
        else:
            prefix = "" if name in ("eq", "ne") else "s" if self.dtype.kind == "int" else "u"
        ssa = self.b.compare(prefix + name, self.ssa, self.like(other).ssa, self.dtype.is_float)
        return Element(self.b, BOOL, ssa)

    return apply


class Element:
    """The other operand of an operator is converted to this one's type.

    As in C, `//` and `%` truncate: they are for positions, which are not negative.
    """

    __slots__ = ("_ssa", "b", "dtype", "known")

    def __init__(
        self, b: Emitter, dtype: DType, ssa: SSAValue | None = None, known: float | None = None
    ) -> None:
        self.b, self.dtype, self._ssa, self.known = b, dtype, ssa, known

    @staticmethod
    def of(b: Emitter, value: Element | Number, dtype: DType) -> Element:
        if isinstance(value, Element):
            return value.to(dtype)
        if isinstance(value, Symbol):
            return Element(b, INDEX, b.index(value)).to(dtype)
        if isinstance(value, Flag):
            return Element(b, BOOL, b.condition(value)).to(dtype)
        if isinstance(value, Real):
            return value.operands[0][()].to(dtype)
        return Element(b, dtype, known=rounded(value, dtype))

    @property
    def ssa(self) -> SSAValue:
        if self._ssa is None:
            assert self.known is not None
            self._ssa = self.b.constant(self.known, self.dtype)
        return self._ssa

    def like(self, value: Element | Number) -> Element:
        return Element.of(self.b, value, self.dtype)

    def op(self, name: str, *others: Element | Number) -> Element:
        """The op of that name, on operands and with a result of this one's type."""
        decomposition = self.b.decompositions.get(name)
        made = decomposition(self, *map(self.like, others)) if decomposition else None
        return self.plain(name, *others) if made is None else made

    def plain(self, name: str, *others: Element | Number) -> Element:
        """The op itself, though it has a decomposition."""
        operands = [self.ssa, *[self.like(other).ssa for other in others]]
        return Element(self.b, self.dtype, self.b.value(name, operands, scalar_type(self.dtype)))

    def _cast(self, name: str, dtype: DType) -> Element:
        decomposition = self.b.decompositions.get(f"arith.{name}")
        if decomposition and (made := decomposition(self, dtype)) is not None:
            return made
        return Element(self.b, dtype, self.b.value(f"arith.{name}", [self.ssa], scalar_type(dtype)))

    def to(self, dtype: DType) -> Element:
        """PyTorch's conversion, in which integers wrap round."""
        source = self.dtype
        if dtype is source:
            return self
        if self.known is not None and dtype is not F8E4M3FN:
            return Element.of(self.b, self.known, dtype)
        if INDEX in (source, dtype):
            is_direct = I64 in (source, dtype)
            return self._cast("index_cast", dtype) if is_direct else self.to(I64).to(dtype)
        if source.is_float and source.bits < 32:
            return self._cast("extf", F32).to(dtype)
        if dtype is BOOL:
            return self.ne(0)
        if dtype.is_float:
            return self._to_float(dtype)
        if source.is_float:
            if dtype is U64:
                return self._cast("fptoui", dtype)
            is_direct = dtype.kind == "int" and dtype.bits >= 32
            return self._cast("fptosi", dtype if is_direct else I64).to(dtype)
        if dtype.bits == source.bits:
            return Element(self.b, dtype, self.ssa)
        widening = "extsi" if source.kind == "int" else "extui"
        return self._cast("trunci" if dtype.bits < source.bits else widening, dtype)

    def _to_float(self, dtype: DType) -> Element:
        if dtype.bits < 32:
            single = self.to(F32)
            if dtype is F8E4M3FN:  # The only type at whose limits PyTorch saturates.
                single = single.clamp(-_E4M3_LIMIT, _E4M3_LIMIT)
            return single._cast("truncf", dtype)
        if self.dtype.is_float:
            return self._cast("extf" if dtype.bits > self.dtype.bits else "truncf", dtype)
        return self._cast("sitofp" if self.dtype.kind == "int" else "uitofp", dtype)

    def with_bits_as(self, dtype: DType) -> Element:
        is_same = scalar_type(dtype) is scalar_type(self.dtype)
        return Element(self.b, dtype, self.ssa) if is_same else self._cast("bitcast", dtype)

    def __bool__(self) -> NoReturn:
        raise TypeError("this value is only known at run time")

    def __add__(self, other: Element | Number) -> Element:
        return self | other if self.dtype is BOOL else _add(self, other)

    __radd__ = __add__
    __sub__ = _arithmetic("subf", "subi", neutral=0)
    __rsub__ = _reflected(__sub__)
    __mul__ = __rmul__ = _arithmetic("mulf", "muli", neutral=1)
    __truediv__ = __floordiv__ = _arithmetic("divf", "divsi", "divui", neutral=1)
    __rtruediv__ = _reflected(__truediv__)
    __mod__ = _arithmetic("remf", "remsi", "remui")
    __and__ = _arithmetic("", "andi")
    __or__ = _arithmetic("", "ori")
    __xor__ = _arithmetic("", "xori")
    __lshift__ = _arithmetic("", "shli", neutral=0)
    __rshift__ = _arithmetic("", "shrsi", "shrui", neutral=0)
    max = _arithmetic("maximumf", "maxsi", "maxui")
    min = _arithmetic("minimumf", "minsi", "minui")
    eq, ne = _comparison("eq"), _comparison("ne")
    __lt__, __le__ = _comparison("lt"), _comparison("le")
    __gt__, __ge__ = _comparison("gt"), _comparison("ge")

    def __invert__(self) -> Element:
        return self ^ -1

    def __neg__(self) -> Element:
        return self.op("arith.negf") if self.dtype.is_float else 0 - self

    def __abs__(self) -> Element:
        if self.dtype.is_float:
            return self.op("math.absf")
        return self.max(-self) if self.dtype.kind == "int" else self

    def clamp(self, least: Element | Number, most: Element | Number) -> Element:
        return self.max(least).min(most)

    def is_nan(self) -> Element:
        return self.ne(self)

    def floor(self) -> Element:
        return self.op("math.floor")

    def sqrt(self) -> Element:
        return self.op("math.sqrt")

    def exp(self) -> Element:
        return self.op("math.exp")

    def expm1(self) -> Element:
        return self.op("math.expm1")

    def log(self) -> Element:
        return self.op("math.log")

    def log1p(self) -> Element:
        return self.op("math.log1p")

    def tanh(self) -> Element:
        return self.op("math.tanh")


_add = _arithmetic("addf", "addi", neutral=0)


def where(condition: Element, then: Element | Number, otherwise: Element | Number) -> Element:
    """A number takes the type of the other side."""
    if not isinstance(model := then if isinstance(then, Element) else otherwise, Element):
        raise TypeError("one side must be an element")
    first, second = model.like(then), model.like(otherwise)
    if condition.known is not None:
        return first if condition.known else second
    operands = [condition.ssa, first.ssa, second.ssa]
    ssa = model.b.value("arith.select", operands, scalar_type(model.dtype))
    return Element(model.b, model.dtype, ssa)
