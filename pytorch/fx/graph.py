"""The torch dialect as a `torch.fx.GraphModule`."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import nn
from torch.fx import Graph, GraphModule, Node
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import SymbolTable

from ...dialects.diagnostics import Diagnostic, Error, Unsupported, node_name, warn
from ...dialects.functions import entry_function, inputs_of, seed_of
from ...dialects.specs import TensorSpec, spec_of
from ...dialects.torch import structural
from ...dialects.torch.aten import ATEN_OPS, AtenOp
from ...dialects.torch.literals import ScalarConstant, TensorLiteral
from ...dialects.torch.operator import Operator
from ...interpreter import captured_values
from .. import fx_runtime
from ..fx_module import ORIGIN, LoweredModule
from .calls import call_aten
from .checkpoints import NAMELESS
from .fusion import fusions_in
from .integer_products import integer_products_in
from .layers import Linear, is_written_in_code, linear_layers, name_in_layer
from .patterns import Fusion
from .precision import Precisions, Source, read_within_range
from .weights import LinearLayers, attach, identifier, tensor_of, trainable_literals

_DEVICE = object()
"""Stands among the SSA values for the module's device."""


def build_module(lowered: ModuleOp, as_layers: bool) -> GraphModule:
    function = entry_function(lowered)
    block, scope = function.body.block, _Scope(None)
    scope.trainable, scope.as_layers = trainable_literals(lowered), as_layers
    if as_layers:
        scope.trainable = {op for op in scope.trainable if not is_written_in_code(op)}
        scope.layers = linear_layers(block, scope.trainable)
    scope.precisions.sources.update(dict.fromkeys(block.args, Source.WEIGHT_OR_INPUT))
    for port, argument in zip(inputs_of(function), block.args):
        scope.values[argument] = scope.add_input(port.name)
    outputs = scope.add_ops(block)
    return scope.finish(outputs[0] if len(outputs) == 1 else tuple(outputs))


def _operands(group: Fusion | Linear) -> Iterable[SSAValue]:
    return group.operands.values() if isinstance(group, Fusion) else [group.x]


class _Scope:
    """One fx graph: the function's, or a region's. All weights belong to the first."""

    def __init__(self, outer: _Scope | None) -> None:
        self.graph, self.owner = Graph(), nn.Module()
        self.values: dict[Any, Any] = {}
        self.weights: dict[Operation, Node] = {}
        self.callers: list[FuncOp] = [*outer.callers] if outer else []
        self.precisions: Precisions = outer.precisions if outer else Precisions()
        self.trainable: set[TensorLiteral] = set()
        self.as_layers = False
        self.layers: dict[Operation, Linear | None] = {}
        self._linear_layers = LinearLayers(self.owner)

    def add_input(self, name: str) -> Node:
        name = identifier(name)
        node = self.graph.placeholder(f"input_{name}" if name[0].isdigit() else name)
        node.target = node.name  # Only this is sure to be unique and to hide no global.
        return node

    def like(self, outer: Any, node: Node) -> Any:
        """A list that is passed to a region is known item by item there too."""
        if not isinstance(outer, list):
            return node
        places = range(len(outer))  # pyright: ignore[reportUnknownArgumentType]
        return [self.graph.call_function(operator.getitem, (node, place)) for place in places]

    def finish(self, outputs: Any) -> GraphModule:
        self.graph.output(outputs)
        for node in self.graph.find_nodes(op="call_function", target=getattr):
            if not node.users:
                self.graph.erase_node(node)
        return LoweredModule(self.owner, self.graph).eval()

    def device(self) -> Node:
        """That of a tensor input, or else of a buffer that is there only to be moved."""
        if _DEVICE not in self.values:
            inputs = (
                node
                for value, node in self.values.items()
                if isinstance(value.owner, Block) and isinstance(spec_of(value.type), TensorSpec)
            )
            tensor = next(inputs, None) or self._read(attach(self.owner, "anchor", torch.empty(0)))
            self.values[_DEVICE] = self.graph.call_function(getattr, (tensor, "device"))
        return self.values[_DEVICE]

    def _read(self, path: str) -> Node:
        return self.graph.create_node("get_attr", path)

    def weight(self, op: TensorLiteral) -> Node:
        if op not in self.weights:
            trains = op in self.trainable
            name = name_in_layer(op) if trains and self.as_layers else node_name(op)
            value = tensor_of(op, trains)
            node = self._read(attach(self.owner, name or NAMELESS, value, self.as_layers))
            self.weights[op] = read_within_range(self.graph, op, node)
            self.precisions.sources[op.result] = Source.WEIGHT_OR_INPUT if trains else Source.BUFFER
        return self.weights[op]

    def add_ops(self, block: Block) -> list[Any]:
        """Returns the terminator's operands."""
        *ops, end = block.ops
        groups = {**fusions_in(block, self.layers), **self.layers}
        groups |= integer_products_in(block, groups)
        read = {x for group in groups.values() if group for x in _operands(group)}
        for op in ops:
            if op in groups:
                if (group := groups[op]) is not None:
                    self.values[op.results[0]] = _from(op, self._call_group(op, group))
                continue
            if isinstance(op, TensorLiteral) and op.result not in read:
                users = [use.operation for use in op.result.uses]
                if users and all(user in groups for user in users):
                    continue  # A layer holds it, or a fusion does without it.
            try:
                results = self._add(op, [self.values[operand] for operand in op.operands])
            except Unsupported as error:
                raise Error(Diagnostic.at(op, str(error))) from None
            self.values.update(zip(op.results, results))
        return [self.values[operand] for operand in end.operands]

    def _call_group(self, last: Operation, group: Fusion | Linear) -> Node:
        if isinstance(group, Fusion):
            values = list(group.operands.values())
            operands = [self.values[value] for value in values]
            operands = self.precisions.agreed(self.graph, last, values, operands)
            return group.emit(self.graph, dict(zip(group.operands, operands)))
        path, x = self._linear_layers.path_of(group), self.values[group.x]
        if self.precisions.source(group.x) is not Source.WEIGHT_OR_INPUT:
            x = self.graph.call_function(fx_runtime.typed_like, (x, self._read(f"{path}.weight")))
        self.precisions.sources[last.results[0]] = Source.WEIGHT_OR_INPUT
        return self.graph.create_node("call_module", path, (x,))

    def _add(self, op: Operation, operands: list[Any]) -> Sequence[Any]:
        if isinstance(op, ScalarConstant):
            return [op.value]
        if isinstance(op, TensorLiteral):
            return [self.weight(op)]
        if isinstance(op, structural.Cast):
            return operands
        if isinstance(op, structural.ListConstruct):
            return [operands]
        if _is_only_asserted(op):
            return operands
        if isinstance(op, CallOp):
            return self._inline(op, operands)
        node = _from(op, self._call(op, operands))
        if len(op.results) == 1 and not op.regions and not isinstance(op, structural.ListUnpack):
            return [node]
        return [self.graph.call_function(operator.getitem, (node, r.index)) for r in op.results]

    def _call(self, op: Operation, operands: list[Any]) -> Node:
        if seed_of(op) is not None:
            warn(Diagnostic.at(op, "has a seed, which PyTorch ignores: seed its generator instead"))
        if isinstance(op, AtenOp | Operator):
            operands = self.precisions.agreed(self.graph, op, op.args, operands)
        if isinstance(op, AtenOp):
            operands = self.precisions.with_numbers_in_range(self.graph, op, operands)
            return call_aten(self.graph, op.key, op, operands, self.device)
        if isinstance(op, Operator):
            key = op.operator_name.removeprefix("torch.").removeprefix("aten.")
            if key in ATEN_OPS:
                return call_aten(self.graph, key, op, operands, self.device)
        if isinstance(op, structural.ListUnpack):
            return self.graph.call_function(fx_runtime.unpack, (operands[0], len(op.results)))
        if isinstance(op, structural.ToList):
            return self.graph.call_method("tolist", (operands[0],))
        if isinstance(op, structural.RuntimeAssert):
            is_tensor = _is_only_asserted(op.operands[0].owner)
            check = torch.ops.aten._assert_async.msg if is_tensor else fx_runtime.check  # pyright: ignore
            return self.graph.call_function(check, (operands[0], op.message))
        if isinstance(op, structural.If | structural.Loop):
            return self._call_regions(op, operands)
        if op.name.startswith("util."):
            raise Unsupported("refers to a weights file, which was not given")
        if op.name.startswith("onnx.") or isinstance(op, Operator):
            raise Unsupported("is not lowered: lower the module to the torch dialect first")
        raise Unsupported("is outside the set of ops that can be handed to PyTorch")

    def _inline(self, op: CallOp, operands: list[Any]) -> list[Any]:
        callee = _callee(op)
        if callee in self.callers:
            raise Unsupported("is a recursive call")
        self.callers.append(callee)
        self.device()  # Before the callee's arguments can be taken for inputs.
        self.values.update(zip(callee.body.block.args, operands))
        results = self.add_ops(callee.body.block)
        self.callers.pop()
        return results

    def _call_regions(self, op: structural.If | structural.Loop, operands: list[Any]) -> Node:
        # Python constants are written into the region. All else is passed to it.
        outer = {value: self.values[value] for value in captured_values(op)}
        passed: dict[Any, Any] = {v: x for v, x in outer.items() if not _is_constant(x)}
        passed[_DEVICE] = self.device()
        literals = {literal: self.weight(literal) for literal in _literals(op, set())}
        bodies: list[GraphModule] = []
        for region in op.regions:
            inner = _Scope(self)
            inner.values.update(outer)
            for value in (*region.block.args, *passed):
                inner.values[value] = inner.add_input("device" if value is _DEVICE else "value")
            inner.weights = {literal: inner.add_input("weight") for literal in literals}
            for value, given in passed.items():
                inner.values[value] = inner.like(given, inner.values[value])
            bodies.append(inner.finish(tuple(inner.add_ops(region.block))))
        if isinstance(op, structural.If):
            path = attach(self.owner, "branch", fx_runtime.If(*bodies))
        else:
            path = attach(self.owner, "loop", fx_runtime.Loop(*bodies))
            operands = [*operands[:2], operands[2:]]
        arguments = (*operands, *passed.values(), *literals.values())
        return self.graph.create_node("call_module", path, arguments)


def _from(op: Operation, node: Node) -> Node:
    node.meta[ORIGIN] = Diagnostic.at(op, "").message
    return node


def _is_only_asserted(op: Operation | Block) -> bool:
    """Such a truth stays a tensor, since a Python boolean could be neither traced nor exported."""
    if not isinstance(op, AtenOp) or op.key != "Bool.Tensor":
        return False
    return all(isinstance(use.operation, structural.RuntimeAssert) for use in op.results[0].uses)


def _callee(op: CallOp) -> FuncOp:
    callee = SymbolTable.lookup_symbol(op, op.callee)
    if not isinstance(callee, FuncOp) or callee.body.first_block is None:
        raise Unsupported(f"calls {op.callee}, which has no body")
    return callee


def _literals(op: Operation, seen: set[Operation]) -> list[TensorLiteral]:
    """Those inside `op` and inside the functions that it calls."""
    found: list[TensorLiteral] = []
    for inner in op.walk():
        if isinstance(inner, TensorLiteral):
            found.append(inner)
        elif isinstance(inner, CallOp) and (callee := _callee(inner)) not in seen:
            seen.add(callee)
            found += _literals(callee, seen)
    return found


def _is_constant(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_constant, value))  # pyright: ignore[reportUnknownArgumentType]
    return not isinstance(value, Node)
