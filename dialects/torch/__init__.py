"""The torch dialect, in torch-mlir's text. docs/reference/torch-dialect.md lists what is public."""

from typing import Any

from xdsl.ir import Dialect

from ..base import Op
from ..torch_types import TYPES
from . import literals, operator, structural
from .aten import ATEN_OPS, class_name
from .aten import AtenOp as AtenOp

_DEFINED = [
    op
    for module in (literals, structural, operator)
    for op in vars(module).values()
    if isinstance(op, type) and issubclass(op, Op) and "name" in vars(op)
]

TORCH = Dialect("torch", [*_DEFINED, *ATEN_OPS.values()], [*TYPES])


def __getattr__(name: str) -> Any:
    """Each op's class goes by torch-mlir's name for it."""
    if name.endswith("Op"):
        for op in (*_DEFINED, *ATEN_OPS.values()):
            if class_name(op.name) == name:
                return op
    raise AttributeError(f"the torch dialect has no {name!r}")
