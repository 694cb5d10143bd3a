"""A module's entry function, and the ONNX names that its signature keeps."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    SymbolRefAttr,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from .attributes import string, to_python
from .diagnostics import Error
from .dtypes import BY_NAME, DType
from .specs import tensor_spec

if TYPE_CHECKING:
    import numpy as np

NAME, DIM_NAMES = "onnx.name", "onnx.dim_params"
STANDS_FOR = "onnx.element_type"
"""On a lowered input or output: the element type that it has in ONNX, if PyTorch lacks that."""
LABELS = "onnx.labels"
"""On a lowered output of ZipMap: the key of each column."""
STRINGS = "onnx.strings"
"""On a lowered function: the strings that its integers stand for, by index."""
NEXT_SEED = "xdsl_onnx.next_seed"
"""A function that the runtime provides. Each call gives another `i64`, for one random op."""
SEED = "xdsl_onnx.seed"
"""On a random aten op: the bits of its node's seed, for which PyTorch has no parameter."""
RESULTS_LIKE = "xdsl_onnx.results_like"
"""On the call of an external function: for each result, the operand whose shape it has.
That operand is not passed."""
WEIGHT = "xdsl_onnx.weight"
"""On an uninitialized `memref.global`: the name of its tensor in the file of weights."""
NEEDS_WEIGHTS = "needs the file that holds the weights: give it with --weights"
TAKE_ANY_SHAPE = ("onnx.", "torch.", "func.return")
"""How the names of the ops begin that stay valid when an operand's type gains sizes."""
_PLACEHOLDERS = ("", "?", "*", "-1", "None")
_DIM_NAME = re.compile(r"(\d+):(.*?)(?:,(?=\d+:)|\Z)", re.DOTALL)


class Port(NamedTuple):
    """An input or output of a function."""

    name: str
    type: Attribute
    dim_names: Mapping[int, str]
    stands_for: DType | None = None

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The element type that a tensor has in the model."""
        dtype = tensor_spec(self.type).dtype
        return (self.stands_for or dtype).numpy if dtype else None

    @property
    def shape(self) -> tuple[int | None, ...] | None:
        """That of a tensor of known rank, with None for each size that is open."""
        return tensor_spec(self.type).shape

    @property
    def shared_names(self) -> Mapping[int, str]:
        """The dimension names that make sizes equal: not those that exporters give to any size."""
        return {axis: name for axis, name in self.dim_names.items() if name not in _PLACEHOLDERS}


def port_attributes(name: str, dim_names: Mapping[int, str]) -> DictionaryAttr:
    entries = {NAME: string(name)}
    if dim_names:
        entries[DIM_NAMES] = string(",".join(f"{axis}:{dim}" for axis, dim in dim_names.items()))
    return DictionaryAttr(entries)


def entry_function(module: ModuleOp) -> FuncOp:
    """The function that an `onnx.EntryPoint` names, or else the first one with a body."""
    ops = list(module.body.ops)
    functions = [op for op in ops if isinstance(op, FuncOp) and op.body.first_block is not None]
    named = [op.attributes.get("func") for op in ops if op.name == "onnx.EntryPoint"]
    names = [name.root_reference for name in named if isinstance(name, SymbolRefAttr)]
    if functions:
        return next((f for f in functions if f.sym_name in names), functions[0])
    if len(ops) == 1 and isinstance(ops[0], ModuleOp):
        return entry_function(ops[0])
    raise Error("the module has no function")


def is_linalg(root: Operation) -> bool:
    """Whether a module or function has been lowered to linalg on tensors."""
    dialects = {op.name.partition(".")[0] for op in root.walk()}
    is_earlier = not dialects.isdisjoint(("onnx", "torch"))
    return not is_earlier and not dialects.isdisjoint(("arith", "linalg", "tensor"))


def is_on_buffers(root: Operation) -> bool:
    """Whether a module or function has been bufferized, so that only native code can run it."""
    functions = [op for op in (root, *root.regions[0].ops) if isinstance(op, FuncOp)]
    types = (x for op in functions for x in (*op.function_type.inputs, *op.function_type.outputs))
    return any(isinstance(type_, MemRefType | UnrankedMemRefType) for type_ in types)


def refers_to_weights(module: ModuleOp) -> bool:
    """Whether it needs a file of weights."""
    return any(op.name == "util.global" or WEIGHT in op.attributes for op in module.walk())


def inputs_of(function: FuncOp) -> list[Port]:
    """An input without an ONNX name goes by its SSA name, or else by `argN`."""
    block = function.body.first_block
    assert block is not None
    defaults = [arg.name_hint or f"arg{arg.index}" for arg in block.args]
    return _ports(function.function_type.inputs.data, function.arg_attrs, defaults)


def outputs_of(function: FuncOp) -> list[Port]:
    types = function.function_type.outputs.data
    return _ports(types, function.res_attrs, [f"output{i}" for i in range(len(types))])


def strings_of(function: FuncOp) -> list[str]:
    table = function.attributes.get(STRINGS, ArrayAttr[Attribute](()))
    texts: list[object] = to_python(table)
    return list(map(str, texts)) if type(texts) is list else []


def _ports(
    types: tuple[Attribute, ...], attributes: ArrayAttr[DictionaryAttr] | None, defaults: list[str]
) -> list[Port]:
    ports: list[Port] = []
    for index, (type_, default) in enumerate(zip(types, defaults)):
        given: Mapping[str, Attribute] = (
            attributes.data[index].data if attributes and index < len(attributes) else {}
        )
        ports.append(port_with(given, _as_tensor(type_), default))
    return ports


def _as_tensor(type_: Attribute) -> Attribute:
    """A caller sees no difference between a buffer and a tensor."""
    buffer: Any = type_
    if type(type_) is UnrankedMemRefType:
        return UnrankedTensorType(buffer.element_type)
    is_buffer = type(type_) is MemRefType
    return TensorType(buffer.element_type, buffer.get_shape()) if is_buffer else type_


def port_with(given: Mapping[str, Attribute], type_: Attribute, default_name: str) -> Port:
    name = str(to_python(given[NAME])) if NAME in given else default_name
    dims = str(to_python(given[DIM_NAMES])) if DIM_NAMES in given else ""
    dim_names = {int(axis): dim for axis, dim in _DIM_NAME.findall(dims)}
    original = BY_NAME.get(str(to_python(given[STANDS_FOR]))) if STANDS_FOR in given else None
    return Port(name, type_, dim_names, original)


def seed_of(op: Operation) -> int | None:
    seed = op.attributes.get(SEED)
    return seed.value.data if isinstance(seed, IntegerAttr) else None
