"""Move a module's weights to a safetensors file and back.

On tensors, references have the form that IREE reads, unless they are to be `plain`.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation
from xdsl.rewriter import Rewriter

from ..dialects.attributes import name_location, to_python
from ..dialects.constants import Elements, TensorAttr, as_tensor_attr
from ..dialects.diagnostics import Diagnostic, Error, node_name
from ..dialects.dtypes import F64
from ..dialects.functions import DIM_NAMES, entry_function, is_linalg
from ..dialects.iree import Global, GlobalLoad, NamedParameter
from ..dialects.onnx.base import DEFAULT_OF
from ..dialects.onnx.defaults import is_default
from ..dialects.onnx.ops import Constant
from ..dialects.specs import TensorSpec, onnx_type, spec_of, tensor_spec
from ..dialects.torch.literals import TensorLiteral
from ..dialects.torch_c import FromBuiltinTensor, signless
from . import weight_globals
from .weights_file import CODES, METADATA, TensorFile, write_tensors

SCOPE = "model"
_MOST_INLINE_INTEGERS = 16
"""Short integer tensors are shapes and axes, which readers and compilers need to see."""
_ESCAPED = re.compile(r'[^ -~]|["\\]')
"""IREE compares a name with the file's JSON without decoding it."""


def write_weights(module: ModuleOp, file: BinaryIO, plain: bool = False) -> None:
    """Write the weights to `file`, and leave references to them in `module`."""
    module = _symbol_table(module)
    taken = {METADATA} | _symbols(module)
    weights: dict[Hashable, tuple[str, Elements]] = {}
    for op, elements in (*_constants(module, plain), *weight_globals.constant_globals(module)):
        if _is_weight(elements) and _identity(elements) not in weights:
            name = _ESCAPED.sub("_", node_name(op) or "constant")
            weights[_identity(elements)] = _unused(name, taken), elements
    write_tensors(named := dict(weights.values()), file)
    refer_to_weights(module, named, plain)


def refer_to_weights(
    module: ModuleOp, weights: Mapping[str, Elements], plain: bool = False
) -> None:
    """Replace each constant that holds one of `weights` by a reference to that name."""
    module = _symbol_table(module)
    names = {_identity(elements): name for name, elements in weights.items()}
    taken = _symbols(module)
    declared: dict[tuple[str, Attribute], Global] = {}
    for op, elements in list(_constants(module, plain)):
        if (name := names.get(_identity(elements))) is None:
            continue
        spec = TensorSpec(elements.dtype, elements.shape)
        type_ = onnx_type(spec if isinstance(op, Constant) else signless(spec))
        if (name, type_) not in declared:
            parameter = NamedParameter((SCOPE, name))
            declared[name, type_] = Global.of(_unused(name, taken), parameter, type_)
        new: list[Operation] = [load := GlobalLoad.of(declared[name, type_].symbol, type_)]
        load.attributes |= _default_mark(op)
        if isinstance(op, TensorLiteral):
            new.append(FromBuiltinTensor([load.result], op.result_types))
        Rewriter.replace_op(op, new)
    if first := module.body.block.first_op:
        module.body.block.insert_ops_before(list(declared.values()), first)
    for op, elements in weight_globals.constant_globals(module):
        if (name := names.get(_identity(elements))) is not None:
            weight_globals.refer(op, name)
    if plain:
        weight_globals.from_util(module)


def attach_weights(module: ModuleOp, path: Path) -> dict[str, Elements]:
    """Replace the module's references by constants from the file, and return those."""
    file, module = TensorFile(Path(path)), _symbol_table(module)
    weight_globals.to_util(module, SCOPE)
    declared = {op.symbol: op for op in module.body.ops if isinstance(op, Global)}
    weights = {op.key: file.read(op.key) for op in declared.values()}
    for op in declared.values():
        found = TensorSpec(weights[op.key].dtype, weights[op.key].shape)
        if spec_of(op.type) not in (found, signless(found)):
            message = f"needs {spec_of(op.type)} as tensor {op.key!r}, but {path} holds {found}"
            raise Error(Diagnostic.at(op, message))
    loads = [op for op in module.walk() if isinstance(op, GlobalLoad)]
    for load in loads:
        if load.symbol not in declared or declared[load.symbol].type != load.result.type:
            raise Error(Diagnostic.at(load, f"needs a global {load.symbol!r} of its own type"))
        _check_signs(load, weights[declared[load.symbol].key], path)
    in_linalg = is_linalg(module)
    for load in loads:
        key = declared[load.symbol].key
        _inline(load, key, weights[key], in_linalg)
    for op in declared.values():
        Rewriter.erase_op(op)
    for op, key in weight_globals.references(module).items():
        weight_globals.initialize(op, weights.setdefault(key, file.read(key)), path)
    return weights


def _check_signs(load: GlobalLoad, elements: Elements, path: Path) -> None:
    """A global is signless, so its users say which of the two types the file must hold."""
    found = TensorSpec(elements.dtype, elements.shape)
    for user in (use.operation for use in load.result.uses):
        needed = spec_of((user if isinstance(user, FromBuiltinTensor) else load).result.type)
        if needed != found:
            message = f"needs {needed} as {load.symbol!r}, but {path} holds {found}"
            raise Error(Diagnostic.at(user, message))


def _inline(load: GlobalLoad, name: str, elements: Elements, in_linalg: bool) -> None:
    location = name_location(name)
    signed = onnx_type(TensorSpec(elements.dtype, elements.shape), signed=True)
    for use in list(load.result.uses):
        if isinstance(user := use.operation, FromBuiltinTensor):
            value = {"value": TensorAttr.of(elements, signed)}
            Rewriter.replace_op(user, TensorLiteral((), user.result_types, value, (), location))
    if load.result.first_use is None:
        Rewriter.erase_op(load)
    elif in_linalg:
        from ..dialects.upstream import OPS, dense

        constant = OPS["arith.constant"].create(
            result_types=load.result_types, properties={"value": dense(elements)}, location=location
        )
        Rewriter.replace_op(load, constant)
    else:
        value = {"value": TensorAttr.of(elements), **_default_mark(load)}
        Rewriter.replace_op(load, Constant((), load.result_types, value, (), location))


def _default_mark(op: Operation) -> dict[str, Attribute]:
    return {name: op.attributes[name] for name in (DEFAULT_OF, DIM_NAMES) if name in op.attributes}


def _symbol_table(module: ModuleOp) -> ModuleOp:
    parent = entry_function(module).parent_op()
    return parent if isinstance(parent, ModuleOp) else module


def _symbols(module: ModuleOp) -> set[str]:
    names = (op.get_attr_or_prop("sym_name") for op in module.body.ops)
    return {str(to_python(name)) for name in names if name is not None}


def _constants(module: ModuleOp, plain: bool) -> Iterator[tuple[Operation, Elements]]:
    """Those that may be in the file."""
    float64_is_safe = plain or _signature_has_float64(module)
    for op in module.walk():
        value = op.attributes.get("value") if isinstance(op, TensorLiteral | Constant) else None
        if op.name == "arith.constant" and _is_plain_tensor(op.results[0].type):
            value = as_tensor_attr(op.properties["value"])
        if not isinstance(value, TensorAttr) or (
            is_default(op) and op.results[0].type != value.type
        ):
            continue
        if value.elements.dtype is not F64 or float64_is_safe or isinstance(op, Constant):
            yield op, value.elements


def _is_plain_tensor(type_: Attribute) -> bool:
    spec = spec_of(type_)
    return isinstance(spec, TensorSpec) and spec.dtype in CODES and spec == signless(spec)


def _signature_has_float64(module: ModuleOp) -> bool:
    """Only then must IREE be told to keep float64. Otherwise it narrows a parameter's type, and
    misreads its bytes.
    """
    signature = entry_function(module).function_type
    return any(tensor_spec(x).dtype is F64 for x in (*signature.inputs, *signature.outputs))


def _is_weight(elements: Elements) -> bool:
    if elements.data is None or elements.is_splat or elements.dtype not in CODES:
        return False
    return elements.count > (1 if elements.dtype.is_float else _MOST_INLINE_INTEGERS)


def _identity(elements: Elements) -> Hashable:
    """Comparing the bytes would read them all."""
    return id(elements.data), elements.dtype, elements.shape


def _unused(name: str, taken: set[str]) -> str:
    candidate, suffix = name, len(taken)
    while candidate in taken:
        candidate, suffix = f"{name}_{suffix}", suffix + 1
    taken.add(candidate)
    return candidate
