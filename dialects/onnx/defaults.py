"""Inputs that have a default value, and so may be left out.

Such an input is a marked constant of the input's type. Nothing may rely on its value until it is
bound, which the lowering and the clean-up do. One that is kept becomes an argument.
"""

from __future__ import annotations

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.dialects.func import FuncOp

from ..attributes import to_python
from ..functions import Port, port_with
from .base import DEFAULT_OF, ConstantBase

DEFAULT = "onnx.default"
"""On an argument: the default value with which it is written to a model."""


def is_default(op: object) -> bool:
    return isinstance(op, ConstantBase) and DEFAULT_OF in op.attributes


def defaults_of(function: FuncOp) -> list[tuple[Port, ConstantBase]]:
    constants = (op for op in function.body.ops if isinstance(op, ConstantBase) and is_default(op))
    return [
        (port_with(op.attributes, op.result.type, str(to_python(op.attributes[DEFAULT_OF]))), op)
        for op in constants
    ]


def optional_inputs(function: FuncOp) -> list[Port]:
    return [port for port, _ in defaults_of(function)]


def without_defaults(ports: ArrayAttr[DictionaryAttr] | None) -> ArrayAttr[DictionaryAttr] | None:
    if ports is None:
        return None
    kept = ({name: x for name, x in port.data.items() if name != DEFAULT} for port in ports)
    return ArrayAttr(map(DictionaryAttr, kept))
