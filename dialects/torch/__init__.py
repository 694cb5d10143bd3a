"""The torch dialect, in torch-mlir's text."""

from xdsl.ir import Dialect

from ..base import Op
from ..torch_types import TYPES
from . import literals, operator, structural
from .aten import ATEN_OPS

_DEFINED = [
    op
    for module in (literals, structural, operator)
    for op in vars(module).values()
    if isinstance(op, type) and issubclass(op, Op) and "name" in vars(op)
]

TORCH = Dialect("torch", [*_DEFINED, *ATEN_OPS.values()], [*TYPES])
