"""Bridges between the torch dialect and PyTorch, which is imported only when one is used."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..dialects.diagnostics import require_ir
from .availability import require_torch

if TYPE_CHECKING:
    from torch.export import ExportedProgram
    from torch.fx import GraphModule
    from xdsl.dialects.builtin import ModuleOp

__all__ = ["from_exported_program", "to_fx"]


def to_fx(lowered: ModuleOp, *, layers: bool = False) -> GraphModule:
    """A PyTorch module that computes what `lowered` does, with its own copy of the weights.

    It takes its inputs in order, and returns one value or a tuple. With `layers`, each product with
    a weight is an `nn.Linear`, and weights that the exporter left nameless sit in their layers.
    """
    require_torch()
    require_ir(lowered, "to_fx")
    from .fx.graph import build_module

    return build_module(lowered, layers)


def from_exported_program(program: ExportedProgram) -> ModuleOp:
    """A `torch.export` program in the torch dialect."""
    require_torch()
    from .programs.importing import import_program

    return import_program(program)
