"""A function on buffers as one side of a comparison. It runs whole, as native code."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import UnrealizedConversionCastOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region

from ...dialects.functions import inputs_of, is_on_buffers, outputs_of
from ...targets.protocol import Options
from ...targets.registry import target_named
from .alignment import Alignment, Trust
from .lockstep import Comparison
from .sides import Engine, Kernel, Limits, Side
from .target_engine import with_entry
from .tolerance import Tolerance


def compared_natively(
    reference: Side, candidate: FuncOp, tolerance: Tolerance, limits: Limits
) -> Comparison:
    """Of a candidate on buffers, only the outputs can be compared."""
    if is_on_buffers(reference.function):
        reference = _native_side(reference.function, limits)
    other = _native_side(candidate, limits)
    alignment = Alignment(reference.function, other.function, {}, Trust.GUESSED)
    return Comparison(reference, other, alignment, tolerance, limits)


def _native_side(function: FuncOp, limits: Limits) -> Side:
    """Its function has the same ports, on tensors, and one op that stands for the whole body."""
    target = target_named("native")
    compiled = target.compile(with_entry(function), Options(threads=1, seed=limits.seed))
    inputs, outputs = ([port.type for port in ports(function)] for ports in (inputs_of, outputs_of))
    block = Block(arg_types=inputs)
    for old, new in zip(function.args, block.args):
        new.name_hint = old.name_hint
    body = UnrealizedConversionCastOp.get(block.args, outputs)
    block.add_ops([body, ReturnOp(*body.results)])
    stand_in = FuncOp(function.sym_name.data, (inputs, outputs), Region(block))
    stand_in.arg_attrs, stand_in.res_attrs = function.arg_attrs, function.res_attrs
    stand_in.attributes = dict(function.attributes)

    def kernel(*arguments: Any) -> Any:
        results = compiled.run(list(arguments))
        return results[0] if len(results) == 1 else tuple(results)

    kernels: dict[Operation, Kernel] = {body: kernel}
    return Side(stand_in, Engine(target.title, kernels.get, None))
