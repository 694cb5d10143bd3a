"""Buffers: a pointer with sizes, and the ops that allocate, view, read and write them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, UnrankedMemRefType
from xdsl.ir import Attribute, Operation

from ....dialects.attributes import to_python
from ....dialects.diagnostics import Unsupported
from ....dialects.dtypes import BOOL, DType
from ....lowering.loops.reading.scalars import element_dtype
from .code import Function, Value, index, lanes_of, scalar_type, type_of, with_lanes

_HIGHEST_RANK = 32
_SIZES = f"[{_HIGHEST_RANK} x i64]"
_TIMES = """define internal i64 @saturated.product(i64 %a, i64 %b) nounwind {
  %pair = call {i64, i1} @llvm.umul.with.overflow.i64(i64 %a, i64 %b)
  %product = extractvalue {i64, i1} %pair, 0
  %overflows = extractvalue {i64, i1} %pair, 1
  %result = select i1 %overflows, i64 -1, i64 %product
  ret i64 %result
}
declare {i64, i1} @llvm.umul.with.overflow.i64(i64, i64)"""
_ALLOCATE = """define internal ptr @allocate.or.fail(ptr %call, i64 %bytes, ptr %message) nounwind {
  %data = call ptr @rt.allocate(ptr %call, i64 %bytes)
  %is_null = icmp eq ptr %data, null
  br i1 %is_null, label %failed, label %done
failed:
  call void @rt.fail(ptr %call, ptr %message)
  br label %done
done:
  ret ptr %data
}"""


@dataclass(frozen=True)
class Buffer:
    """Without a rank, `sizes` are the rank and an array that starts with the sizes."""

    pointer: Value
    sizes: Sequence[Value]
    strides: Sequence[Value] | None = None
    """None if it is dense."""


def is_buffer(type_: Attribute) -> bool:
    return isinstance(type_, MemRefType | UnrankedMemRefType)


def shape_of(type_: Any) -> Sequence[int]:
    return type_.get_shape()


def new_buffer(f: Function, type_: Attribute) -> Buffer:
    """With names that are yet to be defined."""
    if isinstance(type_, UnrankedMemRefType):
        return Buffer(
            Value("ptr", f.new_name()), [index(f.new_name()), Value(_SIZES, f.new_name())]
        )
    sizes = [index(f.new_name() if size < 0 else size) for size in shape_of(type_)]
    return Buffer(Value("ptr", f.new_name()), sizes)


def fields(buffer: Buffer, type_: Attribute) -> list[Value]:
    """What takes it into another block or function."""
    if buffer.strides is not None:
        raise Unsupported("cannot be translated to LLVM: it hands on a subview")
    if isinstance(type_, UnrankedMemRefType):
        return [buffer.pointer, *buffer.sizes]
    return [buffer.pointer, *(x for x, n in zip(buffer.sizes, shape_of(type_)) if n < 0)]


def stored_type(dtype: DType) -> str:
    return "i8" if dtype is BOOL else scalar_type(dtype)


def _mixed(static: Iterable[int], dynamic: Iterable[Value]) -> list[Value]:
    dynamic = iter(dynamic)
    return [next(dynamic) if size == DYNAMIC_INDEX else index(size) for size in static]


def _times(f: Function, x: Value, y: Value) -> Value:
    return x if y.name == "1" else f.let("i64", f"mul {x}, {y.name}")


def _address(f: Function, buffer: Buffer, dtype: DType, indices: Sequence[Value]) -> Value:
    offset = indices[0] if indices else index(0)
    if buffer.strides is None:
        for at, size in zip(indices[1:], buffer.sizes[1:]):
            offset = f.let("i64", f"add {_times(f, offset, size)}, {at.name}")
    else:
        offset = index(0)
        for at, stride in zip(indices, buffer.strides):
            offset = f.let("i64", f"add {offset}, {_times(f, at, stride).name}")
    return f.let("ptr", f"getelementptr {stored_type(dtype)}, {buffer.pointer}, {offset}")


def allocated(f: Function, op: Operation, byte_count: Value) -> Value:
    f.module.declare("allocate.or.fail", _ALLOCATE)
    message = f.module.message(op, "there is not enough memory for a tensor")
    data = f.let("ptr", f"call ptr @allocate.or.fail(ptr %call, {byte_count}, ptr {message})")
    f.go_on_if(f.let("i1", f"icmp ne {data}, null"))
    return data


def _alloc(f: Function, op: Operation, *dynamic: Value) -> Buffer:
    type_ = op.results[0].type
    known = math.prod(n for n in shape_of(type_) if n >= 0) * element_dtype(type_).itemsize
    byte_count = index(min(known, 2**63 - 1))
    for size in dynamic:
        f.module.declare("saturated.product", _TIMES)
        byte_count = f.let("i64", f"call i64 @saturated.product({byte_count}, {size})")
    return Buffer(allocated(f, op, byte_count), _mixed(shape_of(type_), dynamic))


def _alloca(f: Function, op: Operation, *dynamic: Value) -> Buffer:
    if dynamic:
        raise Unsupported("cannot be translated to LLVM: its size is not known")
    shape, element = shape_of(op.results[0].type), stored_type(element_dtype(op.results[0].type))
    return Buffer(f.on_stack(f"[{math.prod(shape)} x {element}]", 64), [*map(index, shape)])


def _dealloc(f: Function, op: Operation, buffer: Buffer) -> None:
    f.do(f"call void @rt.free(ptr %call, {buffer.pointer})")


def loaded(f: Function, address: Value, type_: Attribute) -> Value:
    dtype = element_dtype(type_)
    stored = with_lanes(stored_type(dtype), lanes_of(type_))
    value = f.let(stored, f"load {stored}, {address}, align {dtype.itemsize}")
    return f.let(type_of(type_), f"icmp ne {value}, zeroinitializer") if dtype is BOOL else value


def store(f: Function, value: Value, type_: Attribute, address: Value) -> None:
    if (dtype := element_dtype(type_)) is BOOL:
        stored = with_lanes("i8", lanes_of(type_))
        value = f.let(stored, f"zext {value} to {stored}")
    f.do(f"store {value}, {address}, align {dtype.itemsize}")


def _load(f: Function, op: Operation, buffer: Buffer, *indices: Value) -> Value:
    type_ = op.results[0].type
    return loaded(f, _address(f, buffer, element_dtype(type_), indices), type_)


def _store(f: Function, op: Operation, value: Value, buffer: Buffer, *indices: Value) -> None:
    type_ = op.operands[0].type
    store(f, value, type_, _address(f, buffer, element_dtype(type_), indices))


def _prefetch(f: Function, op: Operation, buffer: Buffer, *indices: Value) -> None:
    address = _address(f, buffer, element_dtype(op.operands[0].type), indices)
    hints = (0, to_python(op.properties["localityHint"]), 1)
    f.call("void", "llvm.prefetch.p0", [address, *(Value("i32", str(n)) for n in hints)])


def _dim(f: Function, op: Operation, buffer: Buffer, axis: Value) -> Value:
    if not axis.name.isdigit() or not isinstance(op.operands[0].type, MemRefType):
        raise Unsupported("cannot be translated to LLVM: its axis is not known")
    return buffer.sizes[int(axis.name)]


def sizes_in_memory(f: Function, buffer: Buffer, type_: Attribute) -> Sequence[Value]:
    """The rank, and a pointer to the sizes."""
    if isinstance(type_, UnrankedMemRefType):
        f.store_all(buffer.sizes[1:], listed := f.on_stack(_SIZES))
        return [buffer.sizes[0], listed]
    f.store_all(buffer.sizes, listed := f.on_stack(f"[{len(buffer.sizes)} x i64]"))
    return [index(len(buffer.sizes)), listed]


def _without_rank(f: Function, buffer: Buffer) -> Buffer:
    if len(buffer.sizes) > _HIGHEST_RANK:
        raise Unsupported(f"cannot be translated to LLVM: its rank is over {_HIGHEST_RANK}")
    listed = Value(_SIZES, "zeroinitializer")
    for axis, size in enumerate(buffer.sizes):
        listed = f.let(_SIZES, f"insertvalue {listed}, {size}, {axis}")
    return replace(buffer, sizes=[index(len(buffer.sizes)), listed])


def _cast(f: Function, op: Operation, buffer: Buffer) -> Buffer:
    source, result = op.operands[0].type, op.results[0].type
    if isinstance(result, UnrankedMemRefType):
        return buffer if isinstance(source, UnrankedMemRefType) else _without_rank(f, buffer)
    if isinstance(source, UnrankedMemRefType):
        raise Unsupported("cannot be translated to LLVM: its operand has no rank")
    sizes = [own if size < 0 else index(size) for own, size in zip(buffer.sizes, shape_of(result))]
    return replace(buffer, sizes=sizes)


def _unchanged(f: Function, op: Operation, buffer: Buffer) -> Buffer:
    return buffer


def _slice(op: Operation, dynamic: Iterable[Value]) -> list[list[Value]]:
    dynamic, names = iter(dynamic), ("static_offsets", "static_sizes", "static_strides")
    return [_mixed(to_python(op.properties[name]), dynamic) for name in names]


def _flattened(f: Function, op: Operation, buffer: Buffer, *dynamic: Value) -> Buffer:
    offsets, sizes, strides = _slice(op, dynamic)
    if buffer.strides is not None or [*offsets, *strides] != [index(0), index(1)]:
        raise Unsupported("cannot be translated to LLVM: it does more than flatten a buffer")
    return Buffer(buffer.pointer, sizes)


def _subview(f: Function, op: Operation, buffer: Buffer, *dynamic: Value) -> Buffer:
    offsets, sizes, steps = _slice(op, dynamic)
    if len(sizes) != len(shape_of(op.results[0].type)):
        raise Unsupported("cannot be translated to LLVM: it drops axes")
    strides = list(buffer.strides or [index(1)])
    for size in reversed(buffer.sizes[1:]) if buffer.strides is None else ():
        strides.insert(0, _times(f, size, strides[0]))
    pointer = _address(f, buffer, element_dtype(op.results[0].type), offsets)
    return Buffer(pointer, sizes, [_times(f, *pair) for pair in zip(strides, steps)])


MEMORY_OPS: dict[str, Callable[..., Buffer | Value | None]] = {
    "builtin.unrealized_conversion_cast": _unchanged,
    "memref.alloc": _alloc,
    "memref.alloca": _alloca,
    "memref.cast": _cast,
    "memref.dealloc": _dealloc,
    "memref.dim": _dim,
    "memref.load": _load,
    "memref.prefetch": _prefetch,
    "memref.reinterpret_cast": _flattened,
    "memref.store": _store,
    "memref.subview": _subview,
    "vector.load": _load,
    "vector.store": _store,
}
