"""A function's blocks, branches, loops and calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ....dialects.attributes import to_python
from ....dialects.captures import captured_values
from ....dialects.diagnostics import Diagnostic, Error, Unsupported
from ....dialects.functions import NEXT_SEED
from ..schedules.outlining import KERNEL
from .arithmetic import translate_arithmetic
from .code import Function, Module, Value, index, quoted, record_of, type_of
from .memory import MEMORY_OPS, Buffer, fields, is_buffer, new_buffer, shape_of

Translation = Value | Buffer
_ACCESSES = ("memref.load", "memref.store", "memref.prefetch", "vector.load", "vector.store")
_MOST_UNWATCHED_TRIPS = 1 << 24
_BUILT_IN = {NEXT_SEED: "call i64 @rt.next_seed(ptr %call)"}


@dataclass(frozen=True)
class Symbols:
    module: Module
    functions: Mapping[str, FuncOp]
    offsets: Mapping[str, int]
    """Of each global in the weights."""


def symbol_of(function: FuncOp) -> str:
    """No function of a model can be taken for one of the C library."""
    return quoted(f"f.{function.sym_name.data}")


def fresh(f: Function, types: Iterable[Attribute]) -> list[Translation]:
    return [new_buffer(f, x) if is_buffer(x) else Value(type_of(x), f.new_name()) for x in types]


def flat(values: Iterable[Translation], types: Iterable[Attribute]) -> list[Value]:
    pairs = zip(values, types)
    return [y for x, type_ in pairs for y in (fields(x, type_) if isinstance(x, Buffer) else [x])]


def _needed(value: Translation, user_view: SSAValue) -> list[Value]:
    """The size of a flat buffer is left behind if only its elements are used."""
    is_only_accessed = all(use.operation.name in _ACCESSES for use in user_view.uses)
    if isinstance(value, Buffer) and len(value.sizes) == 1 and is_only_accessed:
        return [value.pointer] if value.strides is None else flat([value], [user_view.type])
    return flat([value], [user_view.type])


def call(f: Function, callee: FuncOp, operands: Sequence[Translation]) -> list[Translation]:
    """Results come back in a record on the caller's stack."""
    arguments = [x for pair in zip(operands, callee.body.block.args) for x in _needed(*pair)]
    results = fresh(f, types := callee.function_type.outputs.data)
    if returned := flat(results, types):
        arguments.append(f.on_stack(record_of(returned)))
    f.calls = True
    listed = ", ".join(["ptr %call", *map(str, arguments)])
    f.go_on_if(f.let("i1", f"call i1 @{symbol_of(callee)}({listed})"))
    if returned:
        f.load_all(returned, arguments[-1])
    return results


def translate_function(function: FuncOp, symbols: Symbols) -> None:
    t = _Translator(symbols, {}, KERNEL not in function.attributes)
    block = function.body.block
    parameters = [x for pair in zip(t.define(block.args), block.args) for x in _needed(*pair)]
    if returned := t.block(block):
        parameters.append(Value("ptr", "%results"))
        t.f.store_all(returned, parameters[-1])
    t.f.define(symbol_of(function), parameters)


class _Translator:
    def __init__(self, symbols: Symbols, values: dict[SSAValue, Any], polls: bool) -> None:
        self.f, self._symbols, self._values = Function(symbols.module), symbols, values
        self._polls = polls
        """Whether loops look out for Ctrl-C."""

    def define(self, values: Sequence[SSAValue]) -> list[Translation]:
        made = fresh(self.f, [x.type for x in values])
        self._values.update(zip(values, made))
        return made

    def _flat(self, values: Sequence[SSAValue]) -> list[Value]:
        return flat((self._values[x] for x in values), (x.type for x in values))

    def block(self, block: Block) -> list[Value]:
        """Gives the operands of its terminator."""
        *ops, end = block.ops
        for op in ops:
            try:
                self._op(op, [self._values[x] for x in op.operands])
            except Unsupported as error:
                raise Error(Diagnostic.at(op, str(error))) from None
        return self._flat(end.operands)

    def _op(self, op: Operation, args: list[Any]) -> None:
        if op.name in _CONTROL:
            _CONTROL[op.name](self, op, *args)
        elif op.name in MEMORY_OPS:
            self._values.update(zip(op.results, [MEMORY_OPS[op.name](self.f, op, *args)]))
        elif len(op.results) == 1 and op.name.startswith(("arith.", "math.", "vector.")):
            self._values[op.results[0]] = translate_arithmetic(self.f, op, args)
        else:
            raise Unsupported("cannot be translated to LLVM")

    def _join(
        self, at: int, values: Sequence[Value], sources: Mapping[str, Sequence[Value]]
    ) -> None:
        """Defines `values` at line `at`, by the label that control came from."""
        self.f.lines[at:at] = [
            f"  {x.name} = phi {x.type} "
            + ", ".join(f"[{y[i].name}, %{k}]" for k, y in sources.items())
            for i, x in enumerate(values)
        ]

    def _defined(self, values: Sequence[SSAValue]) -> list[Value]:
        self.define(values)
        return self._flat(values)

    def _poll(self) -> None:
        if self._polls:
            self.f.go_on_if(self.f.let("i1", "call i1 @rt.go_on(ptr %call)"))

    def branch(self, op: Operation, condition: Value) -> None:
        f, sources = self.f, dict[str, list[Value]]()
        *labels, end = (f.new_name(stem) for stem in ("then", "else", "joined"))
        f.do(f"br {condition}, label %{labels[0]}, label %{labels[1]}")
        for label, region in zip(labels, op.regions):
            f.start(label)
            yielded = self.block(region.block) if region.first_block else []
            sources[f.label] = yielded
            f.do(f"br label %{end}")
        f.start(end)
        self._join(len(f.lines), self._defined(op.results), sources)

    def counted_loop(self, op: Operation, start: Value, stop: Value, step: Value, *_: Any) -> None:
        """The test is at the end, as LLVM's code generator expects."""
        f, block = self.f, op.regions[0].block
        body, end, initial = f.new_name("loop"), f.new_name("done"), self._flat(op.operands[3:])
        runs = start.name == "0" and stop.name.isdigit() and stop.name != "0"
        enters = Value("i1", "true") if runs else f.let("i1", f"icmp slt {start}, {stop.name}")
        f.do(f"br {enters}, label %{body}, label %{end}")
        before, f.loops = f.label, True
        f.start(body)
        top, carried = len(f.lines), self._defined(block.args)
        is_short = stop.name.isdigit() and int(stop.name) <= _MOST_UNWATCHED_TRIPS
        if not is_short or any(x.regions or x.name == "func.call" for x in block.ops):
            self._poll()
        following = self.block(block)
        counter = f.let(start.type, f"add nsw {carried[0]}, {step.name}")
        f.do(f"br {f.let('i1', f'icmp slt {counter}, {stop.name}')}, label %{body}, label %{end}")
        last = f.label
        self._join(top, carried, {before: [start, *initial], last: [counter, *following]})
        f.start(end)
        self._join(len(f.lines), self._defined(op.results), {before: initial, last: following})

    def while_loop(self, op: Operation, *_: Any) -> None:
        f, (test, body) = self.f, (region.block for region in op.regions)
        head, rest, end = (f.new_name(stem) for stem in ("while", "do", "done"))
        f.do(f"br label %{head}")
        before, f.loops = f.label, True
        f.start(head)
        top, carried = len(f.lines), self._defined(test.args)
        self._poll()
        f.do(f"br {self.block(test)[0]}, label %{rest}, label %{end}")
        assert test.last_op
        handed = [self._values[x] for x in test.last_op.operands[1:]]
        self._values.update([*zip(body.args, handed), *zip(op.results, handed)])
        f.start(rest)
        following = self.block(body)
        f.do(f"br label %{head}")
        self._join(top, carried, {before: self._flat(op.operands), f.label: following})
        f.start(end)

    def parallel_loop(self, op: Operation, *bounds: Value) -> None:
        """Its body becomes a function, which finds what it needs from here in a record."""
        if len(bounds) != 3 or (bounds[0], bounds[2]) != (index(0), index(1)):
            raise Unsupported(
                "cannot be translated to LLVM: it must be one loop, from 0 in steps of 1"
            )
        f, block = self.f, op.regions[0].block
        needed = (y for x in captured_values(op) for y in self._captured(x))
        captured = list(dict.fromkeys(x for x in needed if x.name.startswith("%")))
        f.store_all(captured, record := f.on_stack(record_of(captured)))
        task, name = _Translator(self._symbols, self._values, self._polls), f.new_name("task.")
        task.f.load_all(captured, parameter := Value("ptr", "%captured"))
        parameters = [parameter, *task._defined(block.args)]
        task.block(block)
        task.f.define(name, parameters)
        f.calls = True
        f.go_on_if(
            f.let("i1", f"call i1 @rt.parallel(ptr %call, ptr @{name}, {record}, {bounds[1]})")
        )

    def _captured(self, ssa: SSAValue) -> list[Value]:
        value = self._values[ssa]
        if isinstance(value, Buffer) and value.strides is not None:
            return [value.pointer, *value.sizes, *value.strides]
        return _needed(value, ssa)

    def assertion(self, op: Operation, condition: Value) -> None:
        f, message = self.f, self.f.module.message(op, to_python(op.properties["msg"]))
        fails, holds = f.new_name("fails"), f.new_name("holds")
        f.do(f"br {condition}, label %{holds}, label %{fails}")
        f.start(fails)
        f.do(f"call void @rt.fail(ptr %call, ptr {message})")
        f.do("br label %failed")
        f.start(holds)

    def call(self, op: Any, *args: Translation) -> None:
        f, callee = self.f, self._symbols.functions[name := op.callee.string_value()]
        if not callee.is_declaration:
            results = call(f, callee, args)
        elif name in _BUILT_IN:
            results = [f.let("i64", _BUILT_IN[name])]
        else:
            if len(op.results) > 1 or any(is_buffer(x.type) for x in op.results):
                raise Unsupported(
                    "cannot be translated to LLVM: a C function returns one scalar at most"
                )
            given = [
                y for x in args for y in ([x.pointer, *x.sizes] if isinstance(x, Buffer) else [x])
            ]
            results = [
                f.call(type_of(op.results[0].type) if op.results else "void", quoted(name), given)
            ]
        self._values.update(zip(op.results, results))

    def get_global(self, op: Any) -> None:
        f, offset = self.f, self._symbols.offsets[op.properties["name"].string_value()]
        weights = f.at_start("ptr", "call ptr @rt.weights(ptr %call)")
        pointer = f.let("ptr", f"getelementptr i8, {weights}, i64 {offset}")
        self._values[op.results[0]] = Buffer(pointer, [*map(index, shape_of(op.results[0].type))])


_CONTROL: dict[str, Callable[..., None]] = {
    "cf.assert": _Translator.assertion,
    "func.call": _Translator.call,
    "memref.get_global": _Translator.get_global,
    "scf.for": _Translator.counted_loop,
    "scf.if": _Translator.branch,
    "scf.parallel": _Translator.parallel_loop,
    "scf.while": _Translator.while_loop,
}
