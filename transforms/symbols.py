"""mlir-opt's passes on functions and locations, which xDSL lacks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    ArrayAttr,
    DictionaryAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
)
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass

from ..dialects.names import set_onnx_name


def modules_in(module: ModuleOp) -> list[ModuleOp]:
    """Each has symbols of its own."""
    return [op for op in module.walk() if isinstance(op, ModuleOp)]


def _references(attribute: Attribute) -> Iterator[str]:
    if isinstance(attribute, SymbolRefAttr):
        yield attribute.root_reference.data
        yield from (nested.data for nested in attribute.nested_references)
    elif isinstance(attribute, DictionaryAttr):
        for item in attribute.data.values():
            yield from _references(item)
    elif isinstance(attribute, ArrayAttr):
        for item in cast("ArrayAttr[Any]", attribute):
            yield from _references(item)


def unused_private_symbols(module: ModuleOp) -> list[Operation]:
    private: dict[str, list[Operation]] = {}
    pending: list[Operation] = [module]
    for op in (op for inner in modules_in(module) for op in inner.body.ops):
        name, visibility = map(op.get_attr_or_prop, ("sym_name", "sym_visibility"))
        is_private = visibility == StringAttr("private") and not op.results
        if is_private and isinstance(name, StringAttr):
            private.setdefault(name.data, []).append(op)
        else:
            pending.append(op)
    while pending:
        live = pending.pop()
        for op in [live] if isinstance(live, ModuleOp) else live.walk():
            for attribute in (*op.attributes.values(), *op.properties.values()):
                for name in _references(attribute):
                    pending += private.pop(name, ())
    return [op for ops in private.values() for op in ops]


@dataclass(frozen=True)
class SymbolDce(ModulePass):
    """Drop the private functions and globals that nothing public leads to."""

    name = "symbol-dce"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for symbol in unused_private_symbols(op):
            symbol.detach()


@dataclass(frozen=True)
class StripDebuginfo(ModulePass):
    """Drop every location, and so the names of nodes, weights and inner values."""

    name = "strip-debuginfo"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for inner in op.walk():
            inner.location = UNKNOWN_LOC
            vars(inner).pop("source_position", None)
            for result in inner.results:
                set_onnx_name(result, None)
            for block in (block for region in inner.regions for block in region.blocks):
                for argument in block.args:
                    argument.location = UNKNOWN_LOC
                    set_onnx_name(argument, None)
