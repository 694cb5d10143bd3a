"""The text of LLVM functions and of their module, and how MLIR's types are spelled in it."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute, Operation

from ....dialects.diagnostics import node_name
from ....dialects.dtypes import F32, F64, DType
from ....lowering.loops.reading.scalars import element_dtype

_FLOATS = {F32: "float", F64: "double"}
_SPELLINGS: dict[int, tuple[Attribute, str]] = {}
_LONGEST_OPTIMIZED = 3000
"""In lines, for a function that calls others."""


class Value(NamedTuple):
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def index(name: object) -> Value:
    return Value("i64", str(name))


def scalar_type(dtype: DType) -> str:
    """Floats of fewer than 32 bits are only moved, as integers."""
    return _FLOATS.get(dtype) or f"i{dtype.bits}"


def lanes_of(type_: Attribute) -> int:
    vector: Any = type_
    return vector.get_shape()[0] if isinstance(type_, VectorType) else 0


def with_lanes(scalar: str, lanes: int) -> str:
    return f"<{lanes} x {scalar}>" if lanes else scalar


def type_of(type_: Attribute) -> str:
    if id(type_) not in _SPELLINGS:  # Hashing an attribute is slow.
        _SPELLINGS[id(type_)] = (
            type_,
            with_lanes(scalar_type(element_dtype(type_)), lanes_of(type_)),
        )
    return _SPELLINGS[id(type_)][1]


def number(value: float, dtype: DType) -> str:
    if dtype in _FLOATS:
        exact = float(np.float32(value)) if dtype is F32 else value
        return f"0x{struct.unpack('Q', struct.pack('d', exact))[0]:016X}"
    if dtype.is_float:
        return str(np.array(value, dtype.numpy).view(f"i{dtype.itemsize}"))
    return str(int(value) & 1 if dtype.bits == 1 else int(value))


def splat(type_: str, text: object) -> Value:
    """A constant in each lane."""
    is_vector = type_.startswith("<")
    return Value(type_, f"splat ({type_[1:-1].split()[-1]} {text})" if is_vector else str(text))


def quoted(text: str) -> str:
    """Any text stays text."""
    data = text.encode(errors="backslashreplace")
    return (
        '"'
        + "".join(chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:02X}" for c in data)
        + '"'
    )


class Module:
    def __init__(self) -> None:
        self.numbers = count()
        self.definitions: list[str] = []
        self._declarations: dict[str, str] = {}
        self._messages: dict[str, str] = {}

    def declare(self, name: str, text: str) -> None:
        self._declarations.setdefault(name, text)

    def message(self, op: Operation, text: str) -> str:
        """A pointer to `text`, after the name of the node that `op` comes from."""
        name = node_name(op)
        text = (text if name is None else f"node {name!r}: {text}").replace("\0", " ") + "\0"
        if text not in self._messages:
            self._messages[text] = symbol = f"@message.{len(self._messages)}"
            size = len(text.encode(errors="backslashreplace"))
            self.declare(symbol, f"{symbol} = private constant [{size} x i8] c{quoted(text)}")
        return self._messages[text]

    def text(self) -> str:
        return "\n".join([*self._declarations.values(), "", *self.definitions])


class Function:
    """It returns whether it succeeded. Names are unique in the module."""

    def __init__(self, module: Module) -> None:
        self.module, self.label = module, "start"
        self.lines: list[str] = []
        self.calls = self.loops = False
        """One that only leaves its work to others is not worth LLVM's time."""
        self._stack: list[str] = []
        self._once: dict[str, Value] = {}

    def new_name(self, stem: str = "%v") -> str:
        return f"{stem}{next(self.module.numbers)}"

    def do(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def let(self, type_: str, instruction: str) -> Value:
        self.lines.append(f"  {(name := self.new_name())} = {instruction}")
        return Value(type_, name)

    def on_stack(self, type_: str, alignment: int = 8) -> Value:
        self._stack.append(f"  {(name := self.new_name())} = alloca {type_}, align {alignment}")
        return Value("ptr", name)

    def at_start(self, type_: str, instruction: str) -> Value:
        """Once in the function."""
        if instruction not in self._once:
            self._once[instruction] = Value(type_, self.new_name())
            self._stack.append(f"  {self._once[instruction].name} = {instruction}")
        return self._once[instruction]

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.label = label

    def go_on_if(self, condition: Value, otherwise: str = "failed") -> None:
        self.do(f"br {condition}, label %{(label := self.new_name('ok'))}, label %{otherwise}")
        self.start(label)

    def call(self, type_: str, name: str, arguments: Sequence[Value]) -> Value:
        """Of an intrinsic or a C function, which is declared here."""
        types = ", ".join(x.type for x in arguments)
        self.module.declare(name, f"declare {type_} @{name}({types})")
        instruction = f"call {type_} @{name}({', '.join(map(str, arguments))})"
        if type_ == "void":
            self.do(instruction)
            return Value(type_, "")
        return self.let(type_, instruction)

    def field(self, values: Sequence[Value], record: Value, place: int) -> Value:
        return self.let("ptr", f"getelementptr {record_of(values)}, {record}, i32 0, i32 {place}")

    def store_all(self, values: Sequence[Value], record: Value) -> None:
        for place, value in enumerate(values):
            self.do(f"store {value}, {self.field(values, record, place)}, align 1")

    def load_all(self, values: Sequence[Value], record: Value) -> None:
        """Defines `values`."""
        for place, value in enumerate(values):
            self.do(
                f"{value.name} = load {value.type}, {self.field(values, record, place)}, align 1"
            )

    def define(self, name: str, parameters: Sequence[Value]) -> None:
        listed = ", ".join(["ptr %call", *map(str, parameters)])
        is_long = len(self.lines) > _LONGEST_OPTIMIZED
        attributes = "nounwind noinline" + " optnone" * (self.calls and (is_long or not self.loops))
        header = f"define internal i1 @{name}({listed}) {attributes} {{"
        ending = ["  ret i1 true", "failed:", "  ret i1 false", "}", ""]
        self.module.definitions.append(
            "\n".join([header, "start:", *self._stack, *self.lines, *ending])
        )


def record_of(values: Sequence[Value]) -> str:
    return f"<{{{', '.join(x.type for x in values)}}}>"
