"""The ops of `arith`, `math` and `vector` that touch no memory. None of them can trap."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS, CMPI_COMPARISON_OPERATIONS
from xdsl.ir import Operation

from ....dialects.attributes import to_python
from ....dialects.diagnostics import Unsupported
from ....dialects.dtypes import F16, F32
from ....lowering.loops.reading.scalars import element_dtype
from .code import Function, Value, lanes_of, number, scalar_type, splat, type_of, with_lanes


def _table(dialect: str, pairs: str) -> dict[str, str]:
    """Of `ours:theirs`, or of one name for both."""
    return {f"{dialect}.{x.split(':')[0]}": x.split(":")[-1] for x in pairs.split()}


_BINARY = _table("arith", "addi:add subi:sub muli:mul andi:and ori:or xori:xor")
_BINARY |= _table("arith", "addf:fadd subf:fsub mulf:fmul divf:fdiv remf:frem")
_SHIFTS = _table("arith", "shli:shl shrui:lshr shrsi:ashr")
_DIVISIONS = _table("arith", "divui:udiv remui:urem divsi:sdiv remsi:srem")
_CASTS = _table("arith", "extsi:sext extui:zext trunci:trunc extf:fpext truncf:fptrunc bitcast")
_CASTS |= _table("arith", "sitofp uitofp fptosi fptoui") | _table("vector", "bitcast")
_INTRINSICS = _table("arith", "maxsi:smax minsi:smin maxui:umax minui:umin")
_INTRINSICS |= _table("arith", "maxnumf:maxnum minnumf:minnum") | _table("vector", "fma")
_INTRINSICS |= _table("math", "absf:fabs sqrt floor ceil trunc round roundeven copysign fma ctpop")
_WITH_FLAG = _table("math", "absi:abs ctlz cttz")
_LIBM = _table("math", "exp exp2 expm1 log log2 log10 log1p powf:pow cbrt erf sin cos tan atan2")
_LIBM |= _table("math", "asin acos atan sinh cosh tanh asinh acosh atanh")


def translate_arithmetic(f: Function, op: Operation, args: Sequence[Value]) -> Value:
    name, type_ = op.name, type_of(op.results[0].type)
    if name in _BINARY:
        return f.let(type_, f"{_BINARY[name]} {args[0]}, {args[1].name}")
    if name in _SPECIAL:
        return _SPECIAL[name](f, op, type_, *args)
    if name in _INTRINSICS or name in _WITH_FLAG:
        intrinsic = f"llvm.{_INTRINSICS.get(name) or _WITH_FLAG[name]}.{_suffix(op)}"
        return f.call(type_, intrinsic, [*args, *[Value("i1", "false")] * (name in _WITH_FLAG)])
    if name in _CASTS:
        return _cast(f, op, type_, _CASTS[name], args[0])
    if name in _SHIFTS:  # By too much it is poison, which must not spread to an address.
        return _frozen(f, f.let(type_, f"{_SHIFTS[name]} {args[0]}, {args[1].name}"), args[1])
    if name in _DIVISIONS:
        return _division(f, op, _DIVISIONS[name], *args)
    if name in _LIBM:
        return _library_call(f, op, type_, args)
    raise Unsupported("cannot be translated to LLVM")


def _suffix(op: Operation) -> str:
    dtype, lanes = element_dtype(op.results[0].type), lanes_of(op.results[0].type)
    return f"{f'v{lanes}' if lanes else ''}{'f' if dtype.is_float else 'i'}{dtype.bits}"


def _is_positive_constant(x: Value) -> bool:
    text = x.name.rstrip(")").split()[-1]
    return text.isdigit() and text != "0"


def _frozen(f: Function, value: Value, unless_constant: Value | None = None) -> Value:
    if unless_constant and _is_positive_constant(unless_constant):
        return value
    return f.let(value.type, f"freeze {value}")


def _cast(f: Function, op: Operation, type_: str, instruction: str, x: Value) -> Value:
    if x.type == type_:
        return x
    half = with_lanes("half", lanes_of(op.results[0].type))
    if instruction == "fpext" and element_dtype(op.operands[0].type) is F16:
        x = f.let(half, f"bitcast {x} to {half}")
    if instruction == "fptrunc" and element_dtype(op.results[0].type) is F16:
        x, instruction = f.let(half, f"fptrunc {x} to {half}"), "bitcast"
    result = f.let(type_, f"{instruction} {x} to {type_}")
    return _frozen(f, result) if instruction in ("fptosi", "fptoui") else result


def _division(f: Function, op: Operation, instruction: str, x: Value, y: Value) -> Value:
    """By zero it gives some value, and the least integer over -1 wraps round."""
    if _is_positive_constant(y):
        return f.let(x.type, f"{instruction} {x}, {y.name}")
    one, flags = splat(x.type, 1), with_lanes("i1", lanes_of(op.results[0].type))
    safe = f.call(x.type, f"llvm.umax.{_suffix(op)}", [y, one])
    if instruction.startswith("u"):
        # LLVM rebuilds an address that it can trace to such a division inside the innermost loop.
        return _frozen(f, f.let(x.type, f"{instruction} {x}, {safe.name}"))
    negates = f.let(flags, f"icmp eq {y}, {splat(x.type, -1).name}")
    safe = f.let(x.type, f"select {negates}, {one}, {safe}")
    x = f.let(
        x.type, f"select {negates}, {f.let(x.type, f'sub {splat(x.type, 0)}, {x.name}')}, {x}"
    )
    return f.let(x.type, f"{instruction} {x}, {safe.name}")


def _library_call(f: Function, op: Operation, type_: str, args: Sequence[Value]) -> Value:
    dtype, lanes = element_dtype(op.results[0].type), lanes_of(op.results[0].type)
    name, scalar = _LIBM[op.name] + "f" * (dtype is F32), scalar_type(dtype)
    if not lanes:
        return f.call(scalar, name, args)
    each = ([f.let(scalar, f"extractelement {x}, i32 {n}") for x in args] for n in range(lanes))
    return _from_elements(f, op, type_, *(f.call(scalar, name, operands) for operands in each))


def _constant(f: Function, op: Operation, type_: str) -> Value:
    value = to_python(op.properties["value"])
    if not isinstance(value, int | float):
        raise Unsupported("cannot be translated to LLVM: it is not a scalar")
    return Value(type_, number(value, element_dtype(op.results[0].type)))


def _comparison(f: Function, op: Operation, type_: str, x: Value, y: Value) -> Value:
    is_float = op.name == "arith.cmpf"
    known = CMPF_COMPARISON_OPERATIONS if is_float else CMPI_COMPARISON_OPERATIONS
    predicate = known[to_python(op.properties["predicate"])]
    return f.let(type_, f"{'fcmp' if is_float else 'icmp'} {predicate} {x}, {y.name}")


def _index_cast(f: Function, op: Operation, type_: str, x: Value) -> Value:
    return _cast(
        f, op, type_, "sext" if element_dtype(op.results[0].type).bits == 64 else "trunc", x
    )


def _broadcast(f: Function, op: Operation, type_: str, x: Value) -> Value:
    if not x.name.startswith("%"):
        return splat(type_, x.name)
    first = f.let(type_, f"insertelement {type_} poison, {x}, i32 0")
    picks = with_lanes("i32", lanes_of(op.results[0].type))
    return f.let(type_, f"shufflevector {first}, {type_} poison, {picks} zeroinitializer")


def _from_elements(f: Function, op: Operation, type_: str, *elements: Value) -> Value:
    vector = Value(type_, "poison")
    for lane, element in enumerate(elements):
        vector = f.let(type_, f"insertelement {vector}, {element}, i32 {lane}")
    return vector


def _shuffle(f: Function, op: Operation, type_: str, x: Value, y: Value) -> Value:
    picks: list[int] = to_python(op.properties["mask"])
    listed = ", ".join(f"i32 {pick}" for pick in picks)
    return f.let(type_, f"shufflevector {x}, {y}, <{len(picks)} x i32> <{listed}>")


def _extract(f: Function, op: Operation, type_: str, x: Value, *lane: Value) -> Value:
    place = lane[0] if lane else f"i64 {to_python(op.properties['static_position'])[0]}"
    return f.let(type_, f"extractelement {x}, {place}")


_SPECIAL: dict[str, Callable[..., Value]] = {
    "arith.constant": _constant,
    "arith.cmpf": _comparison,
    "arith.cmpi": _comparison,
    "arith.index_cast": _index_cast,
    "arith.negf": lambda f, op, type_, x: f.let(type_, f"fneg {x}"),
    "arith.select": lambda f, op, type_, *args: f.let(type_, f"select {', '.join(map(str, args))}"),
    "vector.broadcast": _broadcast,
    "vector.extract": _extract,
    "vector.from_elements": _from_elements,
    "vector.shuffle": _shuffle,
}
