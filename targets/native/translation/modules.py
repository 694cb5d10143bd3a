"""A whole module: its weights, its functions, and the entry that the runtime calls."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Operation

from ....dialects.attributes import to_python
from ....dialects.constants import as_tensor_attr
from ....dialects.diagnostics import Diagnostic, Error, Invalid, Unsupported
from ....dialects.functions import NEEDS_WEIGHTS, WEIGHT, entry_function
from ....lowering.loops.reading.scalars import element_dtype
from ..schedules.outlining import KERNEL
from .code import Function, Module, Value, index
from .control import Symbols, Translation, call, translate_function
from .memory import Buffer, allocated, is_buffer, loaded, shape_of, sizes_in_memory, store

_ALIGNMENT = 64
_TENSOR = "{ptr, ptr, i32, i32}"


def to_llvm(module: ModuleOp) -> tuple[str, NDArray[np.uint8]]:
    """The text and the weights."""
    functions = {x.sym_name.data: x for x in module.body.ops if isinstance(x, FuncOp)}
    _refuse_recursion(functions)
    offsets, weights = _weights([x for x in module.body.ops if x.name == "memref.global"])
    symbols = Symbols(Module(), functions, offsets)
    for function in functions.values():
        if not function.is_declaration:
            translate_function(function, symbols)
    _entry(Function(symbols.module), entry_function(module))
    return symbols.module.text(), weights


def _refuse_recursion(functions: Mapping[str, FuncOp]) -> None:
    """Nothing would stop it at the end of the stack."""
    callees = {
        name: [op.callee.string_value() for op in function.walk() if isinstance(op, CallOp)]
        for name, function in functions.items()
        if KERNEL not in function.attributes
    }
    try:
        TopologicalSorter(callees).prepare()
    except CycleError as error:
        first = functions[error.args[1][0]]
        raise Error(Diagnostic.at(first, "cannot be compiled: it calls itself")) from None


def _weights(globals_: Sequence[Operation]) -> tuple[dict[str, int], NDArray[np.uint8]]:
    offsets, arrays, size = dict[str, int](), list[NDArray[np.generic]](), 0
    for op in globals_:
        try:
            if WEIGHT in op.attributes:
                raise Unsupported(NEEDS_WEIGHTS)
            if "constant" not in op.properties:
                raise Unsupported("cannot be translated to LLVM: it is not constant")
            arrays.append(as_tensor_attr(op.properties["initial_value"]).elements.to_array())
        except (Invalid, Unsupported) as error:
            raise Error(Diagnostic.at(op, str(error))) from None
        offsets[to_python(op.properties["sym_name"])] = size
        size += -(-arrays[-1].nbytes // _ALIGNMENT) * _ALIGNMENT
    room = np.zeros(size + _ALIGNMENT, np.uint8)
    weights = room[-room.ctypes.data % _ALIGNMENT :][:size]
    for offset, array in zip(offsets.values(), arrays):
        weights[offset : offset + array.nbytes].view(array.dtype).reshape(array.shape)[...] = array
    return offsets, weights


def _entry(f: Function, main: FuncOp) -> None:
    types = main.function_type
    results = call(f, main, [_input(f, *each) for each in enumerate(types.inputs)])
    for number, (result, type_) in enumerate(zip(results, types.outputs)):
        if not isinstance(result, Buffer):
            data = allocated(f, main, index(element_dtype(type_).itemsize))
            store(f, result, type_, data)
            result = Buffer(data, [])
        rank, sizes = sizes_in_memory(f, result, type_)
        arguments = f"ptr %call, i64 {number}, {result.pointer}, {rank}, {sizes}"
        f.go_on_if(f.let("i1", f"call i1 @rt.output({arguments})"))
    f.define("entry", [Value("ptr", "%inputs")])


def _input(f: Function, number: int, type_: Attribute) -> Translation:
    def field(place: int) -> Value:
        address = f.let("ptr", f"getelementptr {_TENSOR}, ptr %inputs, i64 {number}, i32 {place}")
        return f.let("ptr", f"load ptr, {address}")

    def size(axis: int) -> Value:
        return f.let(
            "i64", f"load i64, {f.let('ptr', f'getelementptr i64, {field(1)}, i64 {axis}')}"
        )

    if not is_buffer(type_):
        return loaded(f, field(0), type_)
    return Buffer(field(0), [size(a) if n < 0 else index(n) for a, n in enumerate(shape_of(type_))])
