"""Literals as named parameters and buffers."""

from __future__ import annotations

import keyword
import re

import torch
from torch import nn
from torch.fx import Graph, GraphModule

from ..dialects.diagnostics import node_name
from ..dialects.torch.aten import AtenOp
from ..dialects.torch.literals import TensorLiteral
from .tensors import to_tensor

_RESERVED = frozenset([*dir(GraphModule(nn.Module(), Graph())), "self"])


def identifier(name: str) -> str:
    """`name` reduced to what is safe in the Python source that fx generates."""
    name = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")[:200] or "value"
    return f"{name}_" if keyword.iskeyword(name) or name in _RESERVED else name


def attach(root: nn.Module, name: str, value: torch.Tensor | nn.Module) -> str:
    """Put `value` under a free path like `name`, and return that path.

    Dots lead to submodules, so that a model from PyTorch gets its `state_dict` keys back.
    """
    *folders, leaf = [identifier(part) for part in name.split(".", 16)]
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


def attach_literal(root: nn.Module, op: TensorLiteral) -> str:
    tensor = to_tensor(op.elements.to_array())
    value = nn.Parameter(tensor) if _is_trainable(op) else tensor
    return attach(root, node_name(op) or "constant", value)


def _is_trainable(op: TensorLiteral) -> bool:
    """Scalars, statistics and the nameless tables that the lowering makes are not."""
    dtype = op.elements.dtype
    if not dtype.is_float or dtype.bits < 16 or not op.elements.shape or node_name(op) is None:
        return False
    return not any(
        isinstance(user := use.operation, AtenOp)
        and user.parameters[use.index][0] in ("running_mean", "running_var")
        for use in op.result.uses
    )
