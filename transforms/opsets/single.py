"""A written model has one opset, though a pass may have made ops of a later one."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp

from ...dialects.functions import entry_function
from ...dialects.onnx.base import declared_opset
from ...exporter.versions import default_domain_ops, opset_bounds


def with_one_opset(module: ModuleOp) -> ModuleOp:
    """`module`, or if its ops fit no one opset, a copy that is raised as far as they need."""
    function = entry_function(module)
    first, last = opset_bounds(default_domain_ops(function))
    if first > last:
        from .converting import convert_opset

        convert_opset(module := module.clone(), max(first, declared_opset(function) or first))
    return module
