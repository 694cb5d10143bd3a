"""References to weights as `memref.global`, for text that is not meant for IREE.

Such a global is uninitialized, and has the tensor's name in the file as an attribute.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from xdsl.dialects.bufferization import ToTensorOp
from xdsl.dialects.builtin import MemRefType, ModuleOp, TensorType, UnitAttr
from xdsl.dialects.memref import GetGlobalOp, GlobalOp
from xdsl.rewriter import Rewriter

from ..dialects.attributes import string, to_python
from ..dialects.constants import Elements, as_tensor_attr
from ..dialects.diagnostics import Diagnostic, Error
from ..dialects.functions import WEIGHT
from ..dialects.iree import Global, GlobalLoad, NamedParameter
from ..dialects.specs import TensorSpec, spec_of
from ..dialects.upstream import dense


def _tensor_type(op: GlobalOp) -> TensorType[Any]:
    return TensorType(op.type.element_type, op.type.get_shape())


def _buffer_type(type_: Any) -> MemRefType[Any]:
    return MemRefType(type_.element_type, type_.get_shape())


def constant_globals(module: ModuleOp) -> Iterator[tuple[GlobalOp, Elements]]:
    for op in module.body.ops:
        if isinstance(op, GlobalOp) and op.constant and op.initial_value != UnitAttr():
            yield op, as_tensor_attr(op.initial_value).elements


def refer(op: GlobalOp, name: str) -> None:
    op.initial_value, op.attributes[WEIGHT] = UnitAttr(), string(name)


def references(module: ModuleOp) -> dict[GlobalOp, str]:
    globals_ = (op for op in module.body.ops if isinstance(op, GlobalOp))
    return {op: str(to_python(op.attributes[WEIGHT])) for op in globals_ if WEIGHT in op.attributes}


def initialize(op: GlobalOp, elements: Elements, path: Path) -> None:
    needed, found = spec_of(_tensor_type(op)), TensorSpec(elements.dtype, elements.shape)
    if needed != found:
        message = f"needs {needed} as tensor {op.attributes[WEIGHT]}, but {path} holds {found}"
        raise Error(Diagnostic.at(op, message))
    op.properties["initial_value"] = dense(elements)
    del op.attributes[WEIGHT]


def from_util(module: ModuleOp) -> None:
    for op in list(module.walk()):
        if isinstance(op, Global):
            type_ = _buffer_type(op.type)
            refer(
                new := GlobalOp.get(string(op.symbol), type_, UnitAttr(), constant=UnitAttr()),
                op.key,
            )
            Rewriter.replace_op(op, new)
        elif isinstance(op, GlobalLoad):
            buffer = GetGlobalOp(op.symbol, _buffer_type(op.result.type))
            tensor = ToTensorOp(buffer, restrict=True)
            tensor.attributes = {name: x for name, x in op.attributes.items() if name != "global"}
            Rewriter.replace_op(op, [buffer, tensor])


def to_util(module: ModuleOp, scope: str) -> None:
    """For the references that are used as tensors."""
    declared = {op.sym_name.data: (op, key) for op, key in references(module).items()}
    loaded, in_use = dict[str, None](), set[str]()
    for op in [x for x in module.walk() if isinstance(x, GetGlobalOp)]:
        symbol, user = op.name_.string_value(), op.memref.get_user_of_unique_use()
        if symbol in declared and isinstance(user, ToTensorOp):
            load = GlobalLoad.of(symbol, user.tensor.type)
            load.attributes = user.attributes | load.attributes
            Rewriter.replace_op(user, load)
            Rewriter.erase_op(op)
            loaded[symbol] = None
        else:
            in_use.add(symbol)
    for symbol in loaded:
        op, key = declared[symbol]
        if symbol in in_use:
            raise Error(Diagnostic.at(op, "is a weight that is used as a tensor and as a buffer"))
        Rewriter.replace_op(op, Global.of(symbol, NamedParameter((scope, key)), _tensor_type(op)))
