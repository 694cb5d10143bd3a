"""Compute each value once: equal ops, equal constants, and sizes that are read again."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable
from typing import Any

import numpy as np
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.traits import Pure

from ...dialects.constants import Elements, PackedElements
from ...dialects.dtypes import I64
from ...dialects.onnx import Custom, OnnxOp, ops
from ...dialects.onnx.base import STORED_TYPES, ConstantBase, decode_attribute
from ...dialects.specs import is_absent
from ..constructing import make_op
from ..facts import Facts, all_same, identity_of
from ..rewriting import replace
from ..values import element_type, producer
from .operands import must_stay, opset_around

_Seen = ChainMap[Hashable, Any]
"""What is in scope: results by what they compute, and for a size the first (tensor, axis)."""
_NO_MEANING = (STORED_TYPES, "onnx_node_name")


def share_values(block: Block, facts: Facts, outer: _Seen | None = None) -> bool:
    """Says whether anything changed."""
    seen = _Seen() if outer is None else outer.new_child()
    changed = False
    for argument in block.args:
        _note_sizes(argument, facts, seen)
    for op in list(block.ops):
        if not isinstance(op, OnnxOp):
            continue
        for region in op.regions:
            changed |= share_values(region.block, facts, seen)
        # An Identity that is still there gives a value the very type that its user needs.
        if not isinstance(op, ops.Identity) and not must_stay(op, facts):
            changed |= _share(op, facts, seen)
        for value in op.results if op.parent else ():
            _note_sizes(value, facts, seen)
    return changed


def _share(op: OnnxOp, facts: Facts, seen: _Seen) -> bool:
    keys = [key for key in (_computation(op), _elements(op, facts)) if key is not None]
    for key in keys:
        if (earlier := seen.get(key)) is not None and _is_alive(earlier[0]):
            replace(op, list(earlier))
            return True
    reading = _direct_reading(op, facts, seen)
    if reading is not None:
        facts.pass_on(op, reading.results)
        replace(op, reading)
    seen.update(dict.fromkeys(keys, tuple((reading or op).results)))
    return reading is not None


def _is_alive(value: SSAValue) -> bool:
    return not isinstance(value.owner, Operation) or value.owner.parent is not None


def _computation(op: OnnxOp) -> Hashable | None:
    if isinstance(op, ConstantBase):  # Comparing packed weights would unpack them all.
        return None if isinstance(op.elements, PackedElements) else op.elements
    present = [value for value in op.results if not is_absent(value.type)]
    is_random = isinstance(op, ops.Dropout) or not op.has_trait(Pure)
    if is_random or op.regions or None in map(element_type, present):
        return None
    operands = [None if is_absent(value.type) else value for value in op.args]
    attributes = {
        (name, _exactly(value)) for name, value in op.attributes.items() if name not in _NO_MEANING
    }
    results = tuple(map(is_absent, op.result_types))
    return op.key, op.version, tuple(operands), frozenset(attributes), results


def _exactly(attribute: Attribute) -> Hashable:
    """Unlike `==`, this tells -0.0 from 0.0."""
    value = decode_attribute(attribute)
    return value if isinstance(value, Elements) else repr(value)


def _elements(op: OnnxOp, facts: Facts) -> Hashable | None:
    items, shape = facts.items(op.result), facts.shape(op.result)
    if items is None or shape is None or len(op.results) > 1 or isinstance(op, Custom):
        return None
    return element_type(op.result), shape, tuple(map(identity_of, items))


def _note_sizes(value: SSAValue, facts: Facts, seen: _Seen) -> None:
    for axis, size in enumerate(facts.shape(value) or ()):
        if not isinstance(size, int) and identity_of(size) not in seen:
            seen[identity_of(size)] = value, axis


def _direct_reading(op: OnnxOp, facts: Facts, seen: _Seen) -> OnnxOp | None:
    """Sizes that one earlier tensor has, read from its shape and not worked out."""
    items, rank = facts.items(op.result), facts.rank(op.result)
    if not items or rank not in (0, 1) or len(op.results) > 1 or element_type(op.result) is not I64:
        return None
    places = [None if isinstance(size, int) else seen.get(identity_of(size)) for size in items]
    holders = {place and place[0] for place in places}
    if len(holders) > 1 or (holder := holders.pop()) is None or not _is_alive(holder):
        return None
    axes: list[int] = [place[1] for place in places if place]
    is_run = rank == 1 and axes == list(range(axes[0], axes[-1] + 1))
    if is_run and (len(axes) == facts.rank(holder) or opset_around(op) >= 15):
        if isinstance(op, ops.Shape) and op.args[0] is holder:
            return None
        end = None if axes[-1] + 1 == facts.rank(holder) else axes[-1] + 1
        return make_op(ops.Shape, holder, start=axes[0] or None, end=end)
    is_direct = isinstance(op, ops.Gather | ops.Slice) and _is_shape_of(op.args[0], holder, facts)
    if is_direct or isinstance(op, ops.Shape):
        return None
    indices = np.array(axes if rank else axes[0], np.int64)
    return make_op(ops.Gather, make_op(ops.Shape, holder), indices)


def _is_shape_of(value: SSAValue, tensor: SSAValue, facts: Facts) -> bool:
    """Or a part of it. An earlier value with the same elements may have taken the Shape's place."""
    source = producer(value, ops.Shape)
    is_read = source is not None and source.args[0] is tensor
    return is_read or all_same(facts.items(value), facts.shape(tensor))
