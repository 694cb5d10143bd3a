"""The ops of `arith` and `math`, on arrays. Signless integers are stored as signed ones."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS, CMPI_COMPARISON_OPERATIONS
from xdsl.ir import Attribute, Operation

from ...dialects.attributes import to_python
from ...dialects.constants import as_tensor_attr
from ...dialects.diagnostics import Invalid, Unsupported
from ...dialects.specs import TensorSpec, dtype_of, spec_of
from ..special import erf
from ..values import Array

Function = Callable[..., Any]


def numpy_type(type_: Attribute) -> np.dtype[Any]:
    """Of a scalar, or of a tensor's elements."""
    element: Attribute = getattr(type_, "element_type", type_)
    if element.name == "index":
        return np.dtype(np.int64)
    if (dtype := dtype_of(element)) is None:
        raise Unsupported(f"cannot be run: the interpreter has no type {type_}")
    return dtype.numpy


def _unsigned(x: Array) -> Array:
    return x if x.dtype == bool else x.view(f"u{x.itemsize}")


def _signed(x: Array) -> Array:
    return -x.astype(np.int8) if x.dtype == bool else x


def _on_unsigned(function: Function, *operands: Array) -> Array:
    return function(*map(_unsigned, operands))


def _on_signed(function: Function, *operands: Array) -> Array:
    return function(*map(_signed, operands))


def _on_floats(function: Function, *operands: Array) -> Array:
    return function(*[x.astype(np.float32) if x.itemsize < 4 else x for x in operands])


def _dividing(function: Function, x: Array, y: Array) -> Array:
    if not y.all():
        raise Invalid("divides an integer by zero")
    return function(x, y)


def _leading_zeros(x: Array) -> Array:
    smeared = _unsigned(x)
    for shift in (1, 2, 4, 8, 16, 32):
        smeared = smeared | smeared >> shift
    return 8 * x.itemsize - np.bitwise_count(smeared)


def _ceil_divide(x: Array, y: Array) -> Array:
    return x // y + (x % y != 0)


def _truncated_quotient(x: Array, y: Array) -> Array:
    return (x - np.fmod(x, y)) // y


def _add(x: Array, y: Array) -> Array:
    return x ^ y if x.dtype == bool else x + y


def _subtract(x: Array, y: Array) -> Array:
    return x ^ y if x.dtype == bool else x - y


def _truncated(x: Array, dtype: np.dtype[Any]) -> Array:
    return (x & 1 if dtype.kind == "b" else x).astype(dtype)


def _to_unsigned(x: Array, dtype: np.dtype[Any]) -> Array:
    return x.astype(np.float64).astype(np.uint64).astype(dtype)


def _reciprocal_root(x: Array) -> Array:
    return 1 / np.sqrt(x)


def _fused_multiply_add(x: Array, y: Array, z: Array) -> Array:
    return x.astype(np.promote_types(x.dtype, np.longdouble if x.itemsize > 4 else "d")) * y + z


_FLOATS: dict[str, Function] = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.negf": np.negative,
    "arith.maximumf": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "math.absf": np.abs,
    "math.powf": np.power,
    "math.roundeven": np.rint,
    "math.rsqrt": _reciprocal_root,
    "math.fma": _fused_multiply_add,
    "math.erf": erf,
}
for _name in "exp exp2 expm1 log log2 log10 log1p sqrt cbrt ceil floor trunc copysign".split():  # noqa: SIM905
    _FLOATS[f"math.{_name}"] = getattr(np, _name)
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _FLOATS.update(
        {f"math.{_name}": getattr(np, _name), f"math.a{_name}": getattr(np, f"arc{_name}")}
    )

_FUNCTIONS: dict[str, Function] = {
    **{name: partial(_on_floats, function) for name, function in _FLOATS.items()},
    "arith.addi": _add,
    "arith.subi": _subtract,
    "arith.muli": np.multiply,
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.shli": np.left_shift,
    "arith.floordivsi": partial(_dividing, np.floor_divide),
    "arith.select": np.where,
    "math.absi": np.abs,
    "math.ctlz": _leading_zeros,
}
_SIGNED_OR_NOT: dict[str, Function] = {
    "max": np.maximum,
    "min": np.minimum,
    "shr": np.right_shift,
    "div": partial(_dividing, _truncated_quotient),
    "ceildiv": partial(_dividing, _ceil_divide),
    "rem": partial(_dividing, np.fmod),
}
for _name, _function in _SIGNED_OR_NOT.items():
    _FUNCTIONS[f"arith.{_name}si"] = partial(_on_signed, _function)
    _FUNCTIONS[f"arith.{_name}ui"] = partial(_on_unsigned, _function)

# Every result is converted to its type, so these only say how to read the operand.
_FUNCTIONS.update(dict.fromkeys(("arith.extsi", "arith.sitofp", "arith.index_cast"), _signed))
_FUNCTIONS.update(dict.fromkeys(("arith.extui", "arith.uitofp"), _unsigned))
_FUNCTIONS.update(
    dict.fromkeys(("arith.extf", "arith.truncf", "arith.fptosi"), partial(_on_floats, np.asarray))
)
_TO_TYPE: dict[str, Function] = {
    "arith.trunci": _truncated,
    "arith.fptoui": _to_unsigned,
    "arith.bitcast": np.ndarray.view,
}
_ORDERS: dict[str, Function] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def _compare_floats(predicate: str, x: Array, y: Array) -> Array:
    if predicate == "une" or (predicate[0] == "o" and predicate not in ("one", "ord")):
        return _ORDERS[predicate[1:]](x, y)
    unordered = (x != x) | (y != y)
    holds = (
        _ORDERS[predicate[1:]](x, y) if predicate[1:] in _ORDERS else predicate in ("ord", "true")
    )
    return holds | unordered if predicate[0] in "ut" else holds & ~unordered


def _comparison(op: Operation) -> Function:
    number: int = to_python(op.properties["predicate"])
    if op.name == "arith.cmpf":
        return partial(_on_floats, partial(_compare_floats, CMPF_COMPARISON_OPERATIONS[number]))
    predicate = CMPI_COMPARISON_OPERATIONS[number]
    return partial(_on_unsigned if predicate[0] == "u" else _on_signed, _ORDERS[predicate[-2:]])


def _constant(op: Operation) -> Array:
    value, type_ = op.properties["value"], op.results[0].type
    if isinstance(spec_of(type_), TensorSpec):
        return as_tensor_attr(value).elements.to_array()
    return np.array(to_python(value)).astype(numpy_type(type_))


def element_function(op: Operation) -> Function | None:
    """It takes arrays of its operands' types, and gives one of its result's."""
    if op.name == "arith.constant":
        return partial(np.asarray, _constant(op))
    if op.name in _TO_TYPE:
        return partial(_with_type, _TO_TYPE[op.name], numpy_type(op.results[0].type))
    function = _comparison(op) if op.name.startswith("arith.cmp") else _FUNCTIONS.get(op.name)
    return function and partial(_converted, function, numpy_type(op.results[0].type))


def _with_type(function: Function, dtype: np.dtype[Any], x: Array) -> Array:
    return np.asarray(function(x, dtype))


def _converted(function: Function, dtype: np.dtype[Any], *operands: Array) -> Array:
    return np.asarray(function(*operands)).astype(dtype, copy=False)


def host_function(op: Operation, function: Function) -> Function:
    """Outside linalg ops, a scalar is a Python number."""
    types = [numpy_type(value.type) for value in op.operands]

    def apply(*operands: Any) -> Any:
        return function(*map(np.asarray, operands, types))[()]

    return apply
