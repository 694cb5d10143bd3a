"""Pair the values of a model with those of a quantized or narrowed form of it, by their names."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ...dialects.diagnostics import node_name
from ...dialects.names import onnx_name
from ...dialects.onnx.base import ConstantBase
from ...dialects.specs import TensorSpec, spec_of
from ...interpreter.values import Array
from ..graphs import is_constant, short_name

_CODING = ("QuantizeLinear", "DequantizeLinear", "Cast")


class Coding(NamedTuple):
    """How an integer tensor stands for numbers."""

    scale: float
    zero_point: int

    def decoded(self, codes: Array) -> Array:
        return (codes.astype(np.float64) - self.zero_point) * self.scale

    def encoded(self, numbers: Array, like: Array) -> Array:
        limits: Any = np.iinfo(like.dtype)
        codes = np.rint(numbers / self.scale) + self.zero_point
        return np.clip(codes, limits.min, limits.max).astype(like.dtype)


class LayerPair(NamedTuple):
    nodes: tuple[Operation, ...]
    """Of the reference. They are several if the candidate does them at once, as Conv and Relu."""
    reference: SSAValue
    candidate: SSAValue
    coding: Coding | None = None


def layer_pairs(reference: FuncOp, candidate: FuncOp) -> list[LayerPair]:
    """In the reference's order. A value goes by its own name, or else by that of its node."""
    ours, theirs = _named_values(reference), _named_values(candidate)
    last_of_node = {node_name(op): op for op in _nodes(candidate) if spec_of(op.results[0].type)}
    pairs: dict[SSAValue, LayerPair] = {}
    for op in _nodes(reference):
        for value in filter(_may_be_float, op.results):
            name, twin = onnx_name(value) or "", last_of_node.get(node_name(op) or "")
            if coding := _coding_of(name, theirs):
                found = theirs[f"{name}_quantized"]
            elif name in theirs:
                found = theirs[name]
            elif twin and value.index < len(twin.results):
                found = twin.results[value.index]
                if onnx_name(found) in ours:  # It has taken in the nodes up to that value.
                    continue
            else:
                continue
            nodes, end = _nodes_behind(op, found), found if coding else _after_round_trip(found)
            if (coding or end is not found) and (clip := _dropped_clip(value, theirs)):
                nodes, value = (*nodes, clip), clip.results[0]
            if not is_constant(end.owner) and (coding or _may_be_float(end)):
                pairs.setdefault(end, LayerPair(nodes, value, end, coding))
    return list(pairs.values())


def _nodes(function: FuncOp) -> Iterator[Operation]:
    """Those that depend on the inputs."""
    varying: set[SSAValue] = set(function.args)
    for op in function.body.block.ops:
        if op.results and (op.regions or not varying.isdisjoint(op.operands)):
            varying.update(op.results)
            yield op


def _named_values(function: FuncOp) -> dict[str, SSAValue]:
    results = (value for op in function.body.block.ops for value in op.results)
    return {name: value for value in results if (name := onnx_name(value))}


def _may_be_float(value: SSAValue) -> bool:
    spec = spec_of(value.type)
    return isinstance(spec, TensorSpec) and (spec.dtype is None or spec.dtype.is_float)


def _coding_of(name: str, values: dict[str, SSAValue]) -> Coding | None:
    """onnxruntime's quantizer puts `x_quantized`, `x_scale` and `x_zero_point` in place of `x`."""
    parts = [values.get(f"{name}_{part}") for part in ("scale", "zero_point")]
    owners = [x.owner for x in parts if x is not None and isinstance(x.owner, ConstantBase)]
    arrays = [owner.elements.to_array() for owner in owners]
    if f"{name}_quantized" not in values or [array.size for array in arrays] != [1, 1]:
        return None
    return Coding(float(arrays[0].item()), int(arrays[1].item()))


def _dropped_clip(value: SSAValue, theirs: dict[str, SSAValue]) -> Operation | None:
    """A quantizer drops a Relu or Clip, since the range of the codes does its work."""
    user = value.get_user_of_unique_use()
    if user is None or short_name(user) not in ("Relu", "Clip"):
        return None
    name = onnx_name(user.results[0])
    return None if name in theirs or f"{name}_quantized" in theirs else user


def _after_round_trip(value: SSAValue) -> SSAValue:
    """Where it is only quantized and dequantized, later nodes see what comes out of that."""
    users = {use.operation for use in value.uses}
    if not users or any(short_name(op).rpartition(".")[2] != "QuantizeLinear" for op in users):
        return value
    later = {use.operation for op in users for use in op.results[0].uses}
    restoring = [op for op in later if short_name(op).endswith("DequantizeLinear")]
    return min(restoring, key=_position).results[0] if restoring else value


def _position(op: Operation) -> int:
    assert op.parent is not None
    return op.parent.get_operation_index(op)


def _nodes_behind(op: Operation, counterpart: SSAValue) -> tuple[Operation, ...]:
    """`op`, and the nodes just before it from the one whose name `counterpart`'s maker has."""
    maker = counterpart.owner
    while isinstance(maker, Operation) and short_name(maker) in _CODING:
        maker = maker.operands[0].owner
    name = node_name(maker) if isinstance(maker, Operation) else None
    chain = [op]
    while name and node_name(chain[0]) not in (name, name.removesuffix("_quant")):
        before = chain[0].operands[0].owner if chain[0].operands else None
        if len(chain) > 2 or not isinstance(before, Operation) or is_constant(before):
            return (op,)
        chain.insert(0, before)
    return tuple(chain)
