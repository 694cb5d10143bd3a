"""What runs the model that the checker takes for right."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ..checking.comparing.sides import Engine
from ..dialects.diagnostics import node_name
from ..dialects.functions import entry_function
from ..dialects.onnx.base import ConstantBase
from ..loading import is_model


def reference_engine(module: ModuleOp, args: Namespace) -> Engine | None:
    if args.reference != "onnxruntime":
        return None
    from ..checking.comparing.onnxruntime_engine import onnxruntime_engine

    function, names = entry_function(module), {name for name, _ in args.bind}
    constants = (op for op in reversed(function.body.block.ops) if isinstance(op, ConstantBase))
    bound: dict[Any, Any] = {
        node_name(op): op.elements.to_array() for op in constants if node_name(op) in names
    }
    return onnxruntime_engine(function, Path(args.input) if is_model(args.input) else None, bound)
