"""The ops of `arith`, `math` and `vector` that touch no memory. None of them can trap."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import Operation

from ....dialects.attributes import to_python
from ....dialects.diagnostics import Unsupported
from ....dialects.dtypes import F16, F32
from ....lowering.loops.reading.scalars import element_dtype, predicate_of
from .code import Function, Value, lanes_of, number, scalar_type, splat, type_of, with_lanes


def _table(**dialects: str) -> dict[str, str]:
    """From words that are `ours:theirs`, or one name for both."""
    words = (
        (dialect, word.split(":")) for dialect in dialects for word in dialects[dialect].split()
    )
    return {f"{dialect}.{names[0]}": names[-1] for dialect, names in words}


_BINARY = _table(
    arith="addi:add subi:sub muli:mul andi:and ori:or xori:xor "
    "addf:fadd subf:fsub mulf:fmul divf:fdiv remf:frem"
)
_SHIFTS = _table(arith="shli:shl shrui:lshr shrsi:ashr")
_DIVISIONS = _table(arith="divui:udiv remui:urem divsi:sdiv remsi:srem")
_CASTS = _table(
    arith="extsi:sext extui:zext trunci:trunc extf:fpext truncf:fptrunc "
    "bitcast sitofp uitofp fptosi fptoui",
    vector="bitcast",
)
_INTRINSICS = _table(
    arith="maxsi:smax minsi:smin maxui:umax minui:umin maxnumf:maxnum minnumf:minnum",
    math="absf:fabs sqrt floor ceil trunc round roundeven copysign fma ctpop",
    vector="fma",
)
_WITH_FLAG = _table(math="absi:abs ctlz cttz")
_LIBM = _table(
    math="exp exp2 expm1 log log2 log10 log1p powf:pow cbrt erf "
    "sin cos tan atan2 asin acos atan sinh cosh tanh asinh acosh atanh"
)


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
    negated = f.let(x.type, f"sub {splat(x.type, 0)}, {x.name}")
    x = f.let(x.type, f"select {negates}, {negated}, {x}")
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
    instruction = "fcmp" if op.name == "arith.cmpf" else "icmp"
    return f.let(type_, f"{instruction} {predicate_of(op)} {x}, {y.name}")


def _negation(f: Function, op: Operation, type_: str, x: Value) -> Value:
    return f.let(type_, f"fneg {x}")


def _selection(f: Function, op: Operation, type_: str, flag: Value, x: Value, y: Value) -> Value:
    return f.let(type_, f"select {flag}, {x}, {y}")


def _index_cast(f: Function, op: Operation, type_: str, x: Value) -> Value:
    instruction = "sext" if element_dtype(op.results[0].type).bits == 64 else "trunc"
    return _cast(f, op, type_, instruction, x)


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
    "arith.negf": _negation,
    "arith.select": _selection,
    "vector.broadcast": _broadcast,
    "vector.extract": _extract,
    "vector.from_elements": _from_elements,
    "vector.shuffle": _shuffle,
}
