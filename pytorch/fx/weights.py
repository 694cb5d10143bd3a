"""Literals as named parameters and buffers."""

from __future__ import annotations

import keyword
import re

import torch
from torch import nn
from torch.fx import Graph, GraphModule
from xdsl.ir import Operation

from ...dialects.diagnostics import node_name
from ...dialects.torch.aten import AtenOp
from ...dialects.torch.literals import TensorLiteral
from ..tensors import to_tensor
from .layers import Linear
from .tables import fixed_tables

_RESERVED = frozenset([*dir(GraphModule(nn.Module(), Graph())), "self"])


def identifier(name: str) -> str:
    """`name` reduced to what is safe in the Python source that fx generates."""
    name = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")[:200] or "value"
    return f"{name}_" if keyword.iskeyword(name) or name in _RESERVED else name


def attach(
    root: nn.Module, name: str, value: torch.Tensor | nn.Module, keeps_self: bool = False
) -> str:
    """Put `value` under a free path like `name`, and return that path.

    Dots lead to submodules, so that a model from PyTorch gets its `state_dict` keys back.
    A part named `self`, as BERT has, becomes `self_` unless `keeps_self`.
    """
    parts = name.split(".", 16)
    *folders, leaf = [x if keeps_self and x == "self" else identifier(x) for x in parts]
    path: list[str] = []
    for folder in folders:
        while hasattr(root, folder) and type(getattr(root, folder)) is not nn.Module:
            folder += "_"
        if not hasattr(root, folder):
            root.add_module(folder, nn.Module())
        root = getattr(root, folder)
        path.append(folder)
    if hasattr(root, leaf):
        stem, number = leaf, len(root._buffers) + len(root._parameters) + len(root._modules)  # pyright: ignore[reportPrivateUsage]
        while hasattr(root, leaf := f"{stem}_{number}"):
            number += 1
    if isinstance(value, nn.Module | nn.Parameter):
        setattr(root, leaf, value)
    else:
        root.register_buffer(leaf, value)
    return ".".join([*path, leaf])


def trainable_literals(module: Operation) -> set[TensorLiteral]:
    literals = [op for op in module.walk() if isinstance(op, TensorLiteral)]
    candidates = [op for op in literals if _may_be_trained(op)]
    return set(candidates) - fixed_tables(candidates)


def _may_be_trained(op: TensorLiteral) -> bool:
    """Scalars, statistics and the nameless tables that the lowering makes may not."""
    dtype = op.elements.dtype
    if not dtype.is_float or dtype.bits < 16 or not op.elements.shape or node_name(op) is None:
        return False
    return op.elements.data is not None and not any(
        isinstance(user := use.operation, AtenOp)
        and user.parameters[use.index][0] in ("running_mean", "running_var")
        for use in op.result.uses
    )


def tensor_of(op: TensorLiteral, trains: bool) -> torch.Tensor:
    tensor = to_tensor(op.elements.to_array())
    return nn.Parameter(tensor) if trains else tensor


class LinearLayers:
    """Layers that have the same weight and bias are one module. Others share only the weight."""

    def __init__(self, root: nn.Module) -> None:
        self._root = root
        self._weights: dict[TensorLiteral, nn.Parameter] = {}
        self._paths: dict[tuple[TensorLiteral, TensorLiteral | None], str] = {}

    def path_of(self, layer: Linear) -> str:
        key = layer.weight, layer.bias
        if key not in self._paths:
            self._paths[key] = attach(self._root, layer.path, self._module(layer), True)
        return self._paths[key]

    def _module(self, layer: Linear) -> nn.Linear:
        if layer.weight not in self._weights:
            array = layer.weight.elements.to_array()
            tensor = to_tensor(array.T if layer.is_transposed else array)
            self._weights[layer.weight] = nn.Parameter(tensor)
        outputs, inputs = self._weights[layer.weight].shape
        module = nn.Linear(inputs, outputs, layer.bias is not None, device="meta")
        module.weight = self._weights[layer.weight]
        if layer.bias is not None:
            module.bias = nn.Parameter(to_tensor(layer.bias.elements.to_array()))
        return module
