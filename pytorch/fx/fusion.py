"""Groups of ops that PyTorch runs faster as one call. Exporters spell these out."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.nn import functional
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.specs import tensor_spec
from ...dialects.torch.aten import AtenOp
from ...transforms.editing import constant_of
from .patterns import Bound, Fusion, Rule, Values, fusion_at
from .workarounds import UNDOING, keeping_nan


def _shape(value: SSAValue) -> tuple[int | None, ...]:
    return tensor_spec(value.type).shape or ()


def _has_channel_bias(bound: Bound) -> bool:
    shape = _shape(bound["result"])
    channels = (*shape[1:2], *[1] * (len(shape) - 2))
    return (
        len(shape) > 2 and None not in channels and _shape(bound["b"]) in (channels, (1, *channels))
    )


def _convolution(graph: Graph, values: Values) -> Node:
    bias = graph.call_method("flatten", (values["b"],))
    settings = [values[name] for name in _SETTINGS]
    return graph.call_function(torch.convolution, (values["x"], values["w"], bias, *settings))


def _has_row_bias(bound: Bound) -> bool:
    shape = _shape(bound["w"])
    return len(shape) == 2 and shape[1] is not None and _shape(bound["b"]) == shape[1:]


def _linear(graph: Graph, values: Values) -> Node:
    weight = graph.call_method("t", (values["w"],))
    return graph.call_function(functional.linear, (values["x"], weight, values["b"]))


def _is_on_last_axis(bound: Bound) -> bool:
    shape = _shape(bound["x"])
    return (
        shape[-1:] not in ((), (None,))
        and _shape(bound["w"]) == _shape(bound["b"]) == shape[-1:]
        and constant_of(bound["axes"]) in ([-1], [len(shape) - 1])
        and isinstance(constant_of(bound["eps"]), float)
    )


def _layer_norm(graph: Graph, values: Values) -> Node:
    x, weight, bias, eps = (values[name] for name in ("x", "w", "b", "eps"))
    shape = graph.call_method("size", (weight,))
    return graph.call_function(torch.layer_norm, (x, shape, weight, bias, eps))


def _activation(function: Callable[..., Any]) -> Callable[[Graph, Values], Node]:
    return lambda graph, values: graph.call_function(function, (values["x"],))


def _plus_bias(pattern: tuple[Any, ...]) -> tuple[Any, ...]:
    return "add.Tensor", pattern, "b", 1


_SETTINGS = ("stride", "padding", "dilation", "transposed", "output_padding", "groups")
_CENTERED = ("sub.Tensor", "x", ("mean.dim", "x", "axes", True, None), 1)
_VARIANCE = ("mean.dim", ("pow.Tensor_Scalar", _CENTERED, 2), "axes", True, None)
_STANDARD = ("div.Tensor", _CENTERED, ("sqrt", ("add.Scalar", _VARIANCE, "eps", 1)))
_ERF_GATE = ("add.Scalar", ("erf", ("div.Scalar", "x", math.sqrt(2))), 1, 1)
_CLAMP = ("clamp", ("add.Scalar", "x", 3, 1), 0, 6)
_RULES = (
    Rule(_plus_bias(("convolution", "x", "w", None, *_SETTINGS)), _convolution, _has_channel_bias),
    Rule(_plus_bias(("matmul", "x", "w")), _linear, _has_row_bias),
    Rule(_plus_bias(("mul.Tensor", _STANDARD, "w")), _layer_norm, _is_on_last_axis),
    Rule(("mul.Scalar", ("mul.Tensor", "x", _ERF_GATE), 0.5), _activation(functional.gelu)),
    Rule(("mul.Tensor", ("mul.Scalar", "x", 0.5), _ERF_GATE), _activation(functional.gelu)),
    *(
        Rule(("div.Scalar", ("mul.Tensor", "x", gate), 6), _activation(functional.hardswish))
        for gate in (_CLAMP, keeping_nan(*_CLAMP))
    ),
    *UNDOING,
)


def fusions_in(block: Block, taken: Collection[Operation]) -> dict[Operation, Fusion | None]:
    """The last op of each group has its fusion, and the others None."""
    fusions: dict[Operation, Fusion | None] = {}
    for op in reversed(block.ops):
        is_free = isinstance(op, AtenOp) and op not in fusions and op not in taken
        if is_free and (found := fusion_at(op, _RULES)) and found[1].isdisjoint(taken):
            fusions[op] = found[0]
            fusions.update(dict.fromkeys(found[1]))
    return fusions
