"""Rare operators, on which `onnx.reference` follows the specification."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from onnx import AttributeProto, helper
from onnx.reference import ReferenceEvaluator

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp
from ...dialects.specs import is_absent


def _check_positions(op: OnnxOp, operands: tuple[Any, ...]) -> None:
    """NumPy would count a negative one from the end."""
    place = {"RotaryEmbedding": 3, "TensorScatter": 2}.get(op.op_type, len(operands))
    is_given = place < len(operands) and operands[place] is not None
    is_circular = op.op_type == "TensorScatter" and op.attribute("mode") == "circular"
    if is_given and not is_circular and (operands[place] < 0).any():
        raise Invalid("has a negative position")


def reference_function(op: OnnxOp) -> Callable[..., tuple[Any, ...]]:
    inputs = ["" if is_absent(x.type) else f"x{i}" for i, x in enumerate(op.args)]
    outputs = [f"y{i}" for i in range(len(op.results))]
    node = helper.make_node(op.op_type, inputs, outputs)
    for name, described in op.schema.attributes.items():
        if name in op.attributes:
            kind = getattr(AttributeProto, described.kind)
            node.attribute.append(helper.make_attribute(name, op.attribute(name), None, kind))
    ports = [[helper.make_empty_tensor_value_info(n) for n in x if n] for x in (inputs, outputs)]
    graph = helper.make_graph([node], op.op_type, ports[0], ports[1])
    # Made on first use, where the machine turns a failure into a message about the node.
    evaluator: Any = cache(lambda: ReferenceEvaluator(graph, opsets={"": op.opset}))

    def evaluate(*operands: Any) -> tuple[Any, ...]:
        _check_positions(op, operands)
        # As read-only views, since other ops may still need them.
        feeds = {name: np.broadcast_to(x, x.shape) for name, x in zip(inputs, operands) if name}
        results = [np.asarray(result) for result in evaluator().run(None, feeds)]
        return tuple(y.astype(object) if y.dtype.kind == "U" else y for y in results)

    return evaluate
