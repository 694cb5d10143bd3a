"""onnxruntime, PyTorch and IREE as engines of the checker. Each is imported only if it is used."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..checking.comparing.sides import Engine
from ..checking.graphs import root_of
from ..dialects.diagnostics import Error, node_name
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


def backend_engine(args: Namespace) -> Callable[[FuncOp], Engine] | None:
    """What gives the engine for a lowered function."""
    if args.backend == "iree":
        return partial(_iree_engine, args.iree_seconds)
    return partial(_torch_engine, args.device or "cpu") if args.backend == "torch" else None


def _with_entry(function: FuncOp) -> ModuleOp:
    """A module that starts with `function`, and has those that it calls."""
    root = root_of(function)
    if isinstance(root, ModuleOp) and entry_function(root) is function:
        return root
    has_calls = any(op.name == "func.call" for op in function.walk())
    others = [op for op in root.regions[0].ops if op is not function] if has_calls else []
    return ModuleOp([op.clone() for op in (function, *others)])


def _torch_engine(device: str, function: FuncOp) -> Engine:
    from ..pytorch.availability import require_torch

    require_torch()
    from ..pytorch.running import run_on_torch
    from ..pytorch.single_ops import torch_kernels

    run_whole = partial(run_on_torch, _with_entry(function), device=device)
    return Engine("PyTorch", torch_kernels(device), run_whole)


def _iree_engine(seconds: int, function: FuncOp) -> Engine:
    from ..targets.iree.compiling import Compiled, compile_module

    def compiled(function: FuncOp) -> Compiled:
        return compile_module(_with_entry(function), seconds=seconds)

    whole = cache(partial(compiled, function))

    def no_kernel(op: Operation) -> None:
        return None

    def run_whole(inputs: Sequence[Any]) -> list[Any]:
        return whole().run(inputs)

    def runner(changed: FuncOp) -> Callable[[Sequence[Any]], list[Any]]:
        return compiled(changed).run

    def run_each(sets: Sequence[Sequence[Any]]) -> Sequence[list[Any] | Error]:
        return whole().run_each([(whole().entry, inputs) for inputs in sets])

    return Engine("IREE", no_kernel, run_whole, runner, run_each)
