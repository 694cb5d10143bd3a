"""Keep an input that has a default value as an argument, or bind it to that value."""

from __future__ import annotations

from collections.abc import Collection

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects.constants import TensorAttr
from ..dialects.diagnostics import Diagnostic, warn
from ..dialects.functions import DIM_NAMES, Port, entry_function, port_attributes
from ..dialects.names import onnx_name, pass_on_name
from ..dialects.onnx.base import DEFAULT_OF, ConstantBase
from ..dialects.onnx.defaults import DEFAULT, defaults_of, optional_inputs
from ..dialects.onnx.metadata import metadata_of
from .rewriting import replace
from .values import constant

_MOST_NAMED = 3


def keep_inputs(module: ModuleOp, names: Collection[str]) -> None:
    """In place. Those of `names` that have a default value become the last arguments."""
    function = entry_function(module)
    kept = [(port, op) for port, op in _replaceable(module) if port.name in names]
    if not kept:
        return
    block = function.body.block
    attributes = list(function.arg_attrs or [DictionaryAttr({})] * len(block.args))
    for port, op in kept:
        argument = block.insert_arg(port.type, len(block.args))
        pass_on_name(op.result, argument)
        op.result.replace_all_uses_with(argument)
        block.erase_op(op)
        own = port_attributes(port.name, port.dim_names).data
        attributes.append(DictionaryAttr({**own, DEFAULT: TensorAttr.of(op.elements)}))
    function.arg_attrs = ArrayAttr(attributes)
    function.update_function_type()


def taking(module: ModuleOp, names: Collection[str]) -> ModuleOp:
    """`module`, or a copy in which those of `names` that have a default value are arguments."""
    if given := [x.name for x in optional_inputs(entry_function(module)) if x.name in names]:
        keep_inputs(module := module.clone(), given)
    return module


def _replaceable(module: ModuleOp) -> list[tuple[Port, ConstantBase]]:
    """Before IR version 4 every initializer was an input, so none is marked as one."""
    function = entry_function(module)
    if not 0 < metadata_of(module).ir_version < 4:
        return defaults_of(function)
    constants = (op for op in function.body.ops if isinstance(op, ConstantBase))
    return [(Port(onnx_name(op.result) or "", op.result.type, {}), op) for op in constants]


def bind_defaults(function: FuncOp) -> None:
    """Make them plain constants, and say so, since the model loses those inputs."""
    defaults = defaults_of(function)
    for _, op in defaults:
        del op.attributes[DEFAULT_OF]
        op.attributes.pop(DIM_NAMES, None)
        if op.result.type != TensorAttr.of(op.elements).type:
            replace(op, constant(op.elements.to_array()))
    if defaults:
        listed = ", ".join(repr(port.name) for port, _ in defaults[:_MOST_NAMED])
        more = f" and {len(defaults) - _MOST_NAMED} more" * (len(defaults) > _MOST_NAMED)
        message = f"inputs with default values became constants: {listed}{more}"
        warn(Diagnostic(f"{message} (--keep-input NAME keeps one an input)"))
