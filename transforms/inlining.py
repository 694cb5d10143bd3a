"""Replace calls with the bodies of their functions."""

from __future__ import annotations

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from xdsl.context import Context
from xdsl.dialects.builtin import CallSiteLoc, ModuleOp, UnknownLoc
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ..dialects.attributes import integer
from ..dialects.diagnostics import Diagnostic, Error, source_position
from ..dialects.onnx import Custom, OnnxOp, ops
from ..dialects.onnx.base import OPSET, opset_at
from ..dialects.onnx.torch_form import TORCH_OPSET, operator_of
from ..support.limits import MAX_INLINED_NODES
from .symbols import modules_in, unused_private_symbols


@dataclass(frozen=True)
class Inline(ModulePass):
    """Inline the calls of functions that have one block and are not recursive, and drop the
    private functions that this leaves unused."""

    name = "inline"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        inlined = {callee for module in modules_in(op) for callee in _inline_calls(module)}
        for symbol in unused_private_symbols(op):
            if symbol in inlined:
                symbol.detach()


def _inline_calls(module: ModuleOp) -> set[FuncOp]:
    functions = [op for op in module.body.ops if isinstance(op, FuncOp)]
    simple = {f.sym_name.data: f for f in functions if len(f.body.blocks) == 1}
    calls: dict[FuncOp, dict[CallOp, FuncOp]] = {function: {} for function in functions}
    for function in functions:
        for op in function.walk():
            if isinstance(op, CallOp) and (callee := simple.get(op.callee.string_value())):
                calls[function][op] = callee
    order = _callees_first(calls)
    sizes: dict[FuncOp, int] = {}
    for function in order:
        own = sum(1 for _ in function.walk())
        sizes[function] = own + sum(sizes[callee] for callee in calls[function].values())
        if sizes[function] - own > MAX_INLINED_NODES:
            message = f"would have over {MAX_INLINED_NODES} ops with its calls inlined"
            raise Error(Diagnostic.at(function, message))
    for function in order:
        for call, callee in calls[function].items():
            _inline(call, callee)
    return {callee for made in calls.values() for callee in made.values()}


def _callees_first(calls: dict[FuncOp, dict[CallOp, FuncOp]]) -> list[FuncOp]:
    """Takes the calls of recursive functions out of `calls`."""
    while True:
        graph = {function: list(made.values()) for function, made in calls.items()}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            recursive = set(error.args[1])
        for function, made in calls.items():
            calls[function] = {call: f for call, f in made.items() if f not in recursive}


def _inline(call: CallOp, callee: FuncOp) -> None:
    values: dict[SSAValue, SSAValue] = dict(zip(callee.args, call.operands))
    *body, end = callee.body.block.ops
    copies = [op.clone(values) for op in body]
    opset = opset_at(call)
    for op, copy in zip(body, copies):
        for old, new in zip(op.walk(), copy.walk()):
            _keep_context(old, new, call, opset)
    results = [_as_type_of(values[x], old, copies) for x, old in zip(end.operands, call.results)]
    Rewriter.replace_op(call, copies, results)


def _keep_context(old: Operation, new: Operation, call: CallOp, opset: int) -> None:
    """An operator keeps its version, and a location says which call it came through."""
    if not isinstance(call.location, UnknownLoc):
        new.location = CallSiteLoc(old.location, call.location)
    vars(new).update(source_position=source_position(old))
    if (own := opset_at(old)) == opset:
        return
    if operator_of(old):
        new.attributes.setdefault(TORCH_OPSET, integer(own, signed=True))
    elif isinstance(old, OnnxOp) and not isinstance(old, Custom):
        new.attributes[OPSET] = integer(own)


def _as_type_of(value: SSAValue, result: SSAValue, added: list[Operation]) -> SSAValue:
    """`onnx.Return` may give a more or less precise type than the signature has."""
    if value.type == result.type:
        return value
    added.append(identity := ops.Identity([value], [result.type]))
    return identity.result
