"""Arithmetic and mathematical functions, element by element."""

from __future__ import annotations

import operator
from functools import reduce

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BF16, F16, F32, F64, I64, U64
from ....dialects.onnx import OnnxOp, ops
from ..builder import Aten, Tensor
from . import unsigned
from .checks import divisor
from .elements import binary, common_float, number_in, precise, result_dtype
from .registry import lowers
from .widening import Compute

_SAME_NAME = (
    *(ops.Ceil, ops.Floor, ops.Round, ops.Neg, ops.Reciprocal, ops.Sqrt),
    *(ops.Exp, ops.Expm1, ops.Log, ops.Log1p),
    *(ops.Sin, ops.Cos, ops.Tan, ops.Asin, ops.Acos, ops.Atan),
    *(ops.Sinh, ops.Cosh, ops.Tanh, ops.Asinh, ops.Acosh, ops.Atanh),
)


@lowers(*_SAME_NAME)
def function(aten: Aten, op: OnnxOp, x: Tensor) -> Tensor:
    return aten.call(op.op_type.lower(), x)


@lowers(ops.Erf, compute=Compute.STORED)
def erf(aten: Aten, op: ops.Erf, x: Tensor) -> Tensor:
    return aten.erf(x if x.dtype.is_float else x.to(F64)).to(x.dtype)


@lowers(ops.Abs, compute=Compute.STORED)
def abs_(aten: Aten, op: ops.Abs, x: Tensor) -> Tensor:
    return x if x.dtype.kind == "uint" else aten.abs(x)


@lowers(ops.Sign, compute=Compute.STORED)
def sign(aten: Aten, op: ops.Sign, x: Tensor) -> Tensor:
    if x.dtype.kind == "uint":
        return x.to(I64).ne(0).to(x.dtype)
    # PyTorch's sign of NaN is 0.
    return aten.where(aten.isnan(x), x, aten.sign(x)) if x.dtype.is_float else aten.sign(x)


@lowers(ops.Add, compute=Compute.MODULAR)
def add(aten: Aten, op: ops.Add, a: Tensor, b: Tensor) -> Tensor:
    return binary("add", a, b, 1, swapped="add")


@lowers(ops.Sub, compute=Compute.MODULAR)
def sub(aten: Aten, op: ops.Sub, a: Tensor, b: Tensor) -> Tensor:
    return binary("sub", a, b, 1, swapped="rsub")


@lowers(ops.Mul, compute=Compute.MODULAR)
def mul(aten: Aten, op: ops.Mul, a: Tensor, b: Tensor) -> Tensor:
    return binary("mul", a, b, swapped="mul")


@lowers(ops.Div, compute=Compute.MODULAR)
def div(aten: Aten, op: ops.Div, a: Tensor, b: Tensor) -> Tensor:
    if not a.dtype.is_integer:
        return binary("div", a, b)
    b = divisor(b)
    if result_dtype(op) is U64:
        return unsigned.quotient(a, b)
    if (number := number_in(b, a)) is not None:
        return aten.call("div.Scalar_mode", a, number, "trunc")
    return aten.call("div.Tensor_mode", a, b, "trunc")


@lowers(ops.Mod, compute=Compute.MODULAR)
def mod(aten: Aten, op: ops.Mod, a: Tensor, b: Tensor) -> Tensor:
    if op.fmod not in (0, 1):
        raise Invalid(f"has fmod {op.fmod}, which is neither 0 nor 1")
    b = divisor(b)
    if result_dtype(op) is U64:
        return a - unsigned.quotient(a, b) * b
    if op.fmod:
        return aten.fmod(a, b)
    rest = binary("remainder", a, b)
    if not a.dtype.is_float:
        return rest
    # PyTorch gives a zero the dividend's sign, and ONNX the divisor's.
    return aten.where(rest.eq(0), aten.sign(b) * 0.0, rest)


@lowers(ops.Pow, compute=Compute.STORED)
def pow_(aten: Aten, op: ops.Pow, base: Tensor, exponent: Tensor) -> Tensor:
    dtype, number = base.dtype, number_in(exponent, base)
    if number is not None and number == int(number) and -256 * dtype.is_float <= number <= 256:
        return aten.pow_tensor_scalar(base, int(number))  # Every type holds such an exponent.
    if dtype.is_integer and exponent.dtype.is_integer:
        work = dtype if exponent.dtype is dtype else I64
    elif dtype.is_float and exponent.dtype.is_float:
        work = common_float(base, exponent)
    else:
        work = F32 if dtype.is_float and dtype is not F64 and exponent.dtype.bits <= 16 else F64
    # With the number 0.5 PyTorch takes a square root, which differs at -inf.
    if number is not None and work.is_float and work.bits >= 32 and abs(number) != 0.5:
        return aten.pow_tensor_scalar(base.to(work), float(number)).to(dtype)
    is_cut = dtype.is_integer and work.is_float
    if is_cut and (y := aten.decomposed("power_as_integer", base, exponent, work)):
        return y
    return aten.pow(base.to(work), exponent.to(work)).to(dtype)


@lowers(ops.Max, ops.Min, compute=Compute.ORDERED)
def extreme(aten: Aten, op: ops.Max | ops.Min, *operands: Tensor) -> Tensor:
    return reduce(aten.maximum if isinstance(op, ops.Max) else aten.minimum, operands)


@lowers(ops.Sum)
def sum_(aten: Aten, op: ops.Sum, *operands: Tensor) -> Tensor:
    terms = map(precise, operands) if len(operands) > 2 else operands
    return reduce(operator.add, terms).to(result_dtype(op))


@lowers(ops.Mean, compute=Compute.FLOAT32)
def mean(aten: Aten, op: ops.Mean, *operands: Tensor) -> Tensor:
    return reduce(operator.add, operands) / len(operands)


_LARGEST_FINITE = {
    F16: float.fromhex("0x1.ffcp15"),
    BF16: float.fromhex("0x1.fep127"),
    F32: float.fromhex("0x1.fffffep127"),
    F64: float.fromhex("0x1.fffffffffffffp1023"),
}
"""What Clip takes for a bound that is left out."""


@lowers(ops.Clip, compute=Compute.ORDERED)
def clip(aten: Aten, op: ops.Clip, x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor:
    bounds = [None if b is None or b.numel == 0 else b.reshape([]) for b in (low, high)]
    if (largest := _LARGEST_FINITE.get(x.dtype)) is not None:
        defaults = [aten.constant(limit, x.dtype) for limit in (-largest, largest)]
        bounds = [given or default for given, default in zip(bounds, defaults)]
    if not any(bounds):
        return x
    numbers = [bound and number_in(bound) for bound in bounds]
    if all(bound is None or number is not None for bound, number in zip(bounds, numbers)):
        return aten.call("clamp", x, *numbers)
    return aten.call("clamp.Tensor", x, *bounds)
