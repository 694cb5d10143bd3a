"""Keep only the part of a model between named values."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from xdsl.dialects.builtin import ArrayAttr, ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ..dialects.diagnostics import Error, node_name
from ..dialects.functions import NAME, Port, entry_function, inputs_of, outputs_of, port_attributes
from ..dialects.names import onnx_name, set_onnx_name
from ..dialects.onnx.defaults import defaults_of
from ..dialects.onnx.hints import stored_spec
from ..dialects.onnx.torch_form import adopt_torch_form
from ..dialects.specs import Spec, TensorSpec, innermost, is_absent, onnx_type, spec_of
from ..lowering.passes import called_functions
from .dead_code import erase_unused
from .facts import facts_of


def cut(module: ModuleOp, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """In place. The values in `inputs` become inputs, and those in `outputs` the only outputs.

    What no output then needs is dropped, old inputs too.
    """
    if not (inputs or outputs):
        return
    if isinstance(inputs, str) or isinstance(outputs, str):
        raise Error("a model is cut at lists of names, such as outputs=['y']")
    adopt_torch_form(module)
    function = entry_function(module)
    if function.sym_name.data in called_functions(module):
        raise Error(f"@{function.sym_name.data} cannot be cut, since another function calls it")
    values, block = _named_values(function), function.body.block
    starts = {_find(name, values, function): name for name in inputs}
    ports: dict[SSAValue, Port] = dict(zip(block.args, inputs_of(function)))
    given = {x: own for x, own in zip(block.args, function.arg_attrs or ()) if NAME in own.data}
    if outputs:
        _return(function, {name: _find(name, values, function) for name in outputs})
    inner = [value for value in starts if value not in ports]
    specs = facts_of(function).specs() if inner else {}
    for value in inner:
        type_ = _input_type(value, starts[value], specs)
        argument = block.insert_arg(type_, len(block.args))
        set_onnx_name(argument, starts[value])
        argument.name_hint = value.name_hint
        value.replace_all_uses_with(argument)
        ports[argument] = Port(starts[value], type_, {})
    erase_unused(block)
    for _, default in defaults_of(function):
        if default.result.first_use is None:
            block.erase_op(default)
    for argument in reversed(block.args):
        if argument.first_use is None and ports[argument].name in inputs:
            raise Error(f"no output depends on {ports[argument].name!r}, so it cannot be an input")
        if argument.first_use is None:
            block.erase_arg(argument)
    function.arg_attrs = ArrayAttr(
        given.get(argument) or port_attributes(ports[argument].name, ports[argument].dim_names)
        for argument in block.args
    )
    function.update_function_type()


def add_outputs(module: ModuleOp, names: Sequence[str]) -> None:
    """In place. A name is a value's or else a node's, or a pattern in which `*` is any text."""
    adopt_torch_form(module)
    function = entry_function(module)
    if function.sym_name.data in called_functions(module):
        raise Error(f"@{function.sym_name.data} keeps its outputs, since another function calls it")
    values, end = _named_values(function), function.body.block.last_op
    assert end is not None
    ports = outputs_of(function)
    added: dict[str, SSAValue] = {}
    for name in names:
        added |= _matching(name, values) or {name: _find(name, values, function)}
    for port in ports:
        added.pop(port.name, None)
    kept = function.res_attrs or [port_attributes(port.name, {}) for port in ports]
    function.res_attrs = ArrayAttr([*kept, *(port_attributes(name, {}) for name in added)])
    Rewriter.replace_op(end, ReturnOp(*end.operands, *added.values()))
    function.update_function_type()


def _matching(name: str, values: dict[str, SSAValue]) -> dict[str, SSAValue]:
    if name in values:
        return {name: values[name]}
    pattern = re.compile(".*".join(map(re.escape, name.split("*"))), re.DOTALL)
    return {
        own: value
        for own, value in values.items()
        if isinstance(op := value.owner, Operation)
        and op.operands
        and (pattern.fullmatch(own) or pattern.fullmatch(node_name(op) or own))
    }


def _named_values(function: FuncOp) -> dict[str, SSAValue]:
    """Those of the main graph, by their ONNX names, or in text by their SSA names."""
    block = function.body.block
    assert block.last_op is not None
    results = [value for op in block.ops for value in op.results if not is_absent(value.type)]
    named: dict[str, SSAValue] = {}
    for value in results:
        if name := onnx_name(value) or value.name_hint:
            named[name] = value
    named.update(zip((port.name for port in outputs_of(function)), block.last_op.operands))
    named.update(zip((port.name for port in inputs_of(function)), block.args))
    return named


def _find(name: str, values: dict[str, SSAValue], function: FuncOp) -> SSAValue:
    if name in values:
        return values[name]
    if any(onnx_name(value) == name for op in function.walk() for value in op.results):
        raise Error(f"{name!r} is inside a subgraph, where a model cannot be cut")
    hint = "".join(f": did you mean {near!r}?" for near in get_close_matches(name, values, 1))
    raise Error(f"the model has no value named {name!r}{hint}")


def _return(function: FuncOp, results: dict[str, SSAValue]) -> None:
    block = function.body.block
    assert block.last_op is not None
    dim_names = {port.name: port.dim_names for port in outputs_of(function)}
    block.erase_op(block.last_op)
    block.add_op(ReturnOp(*results.values()))
    function.res_attrs = ArrayAttr(port_attributes(x, dim_names.get(x, {})) for x in results)
    function.update_function_type()


def _input_type(value: SSAValue, name: str, specs: Mapping[SSAValue, Spec]) -> Attribute:
    """The inferred one. A stored shape may be stale, so it only gives a rank that is missing."""
    spec, stored = specs.get(value) or spec_of(value.type), stored_spec(value)
    if spec is None or value.type.name.startswith("torch."):
        return value.type
    if innermost(spec).dtype is None:
        raise Error(f"the element type of {name!r} is not known, so it cannot be an input")
    if isinstance(spec, TensorSpec) and spec.shape is None and isinstance(stored, TensorSpec):
        spec = spec._replace(shape=stored.shape and (None,) * len(stored.shape))
    return onnx_type(spec)
