"""Any target as an engine of the checker."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects.functions import entry_function
from ...targets.protocol import Executable, Options, Target
from ...targets.registry import lower_for
from ..graphs import root_of
from .sides import Engine


def target_engine(target: Target, options: Options, function: FuncOp) -> Engine:
    """For a lowered function, which is compiled when it is first run whole."""

    def compiled(function: FuncOp) -> Executable:
        module = with_entry(function)
        # Text is taken as it is where it can be: a pipeline might mend the fault in it.
        lowered = module if "torch" in target.stages else lower_for(target, module)
        return target.compile(lowered, options)

    whole = cache(partial(compiled, function))

    def run_whole(inputs: Sequence[Any]) -> list[Any]:
        return whole()(inputs)

    kernels = target.kernels(options)
    return Engine(target.title, kernels or _no_kernel, run_whole, None if kernels else compiled)


def _no_kernel(op: Operation) -> None:
    return None


def with_entry(function: FuncOp) -> ModuleOp:
    """A module that starts with `function`, and has those that it calls."""
    root = root_of(function)
    if isinstance(root, ModuleOp) and entry_function(root) is function:
        return root
    has_calls = any(op.name == "func.call" for op in function.walk())
    others = [op for op in root.regions[0].ops if op is not function] if has_calls else []
    return ModuleOp([op.clone() for op in (function, *others)])
