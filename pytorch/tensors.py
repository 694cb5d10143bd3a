"""Values to and from PyTorch. They go as bytes, since PyTorch knows few of NumPy's types."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from ..dialects import dtypes
from ..dialects.diagnostics import Unsupported
from ..dialects.dtypes import DType
from ..interpreter.values import Array, is_array, is_list

_OURS: dict[torch.dtype, DType] = {
    getattr(torch, dtype.name): dtype for dtype in dtypes.BY_TORCH_CODE.values()
}


def torch_dtype(dtype: DType) -> torch.dtype:
    if dtype.torch_code is None:
        raise Unsupported(f"has element type {dtype}, which PyTorch lacks")
    return getattr(torch, dtype.name)


def our_dtype(dtype: torch.dtype) -> DType:
    if dtype not in _OURS:
        raise Unsupported(f"has element type {dtype}, which the torch dialect lacks")
    return _OURS[dtype]


def to_tensor(array: Array) -> torch.Tensor:
    """A copy."""
    tensor = torch.empty(array.shape, dtype=torch_dtype(dtypes.from_numpy(array.dtype)))
    _view(tensor)[...] = array
    return tensor


def to_array(tensor: torch.Tensor) -> Array:
    """A copy."""
    return _view(torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor.detach()))


def _view(tensor: torch.Tensor) -> Array:
    dtype = our_dtype(tensor.dtype).numpy
    if not tensor.numel():
        return np.empty(tensor.shape, dtype)
    return tensor.reshape(-1).view(torch.uint8).numpy().view(dtype).reshape(tensor.shape)


def to_torch(value: Any, device: torch.device | str = "cpu") -> Any:
    """A value of the interpreter's, through lists."""
    if is_list(value):
        return [to_torch(item, device) for item in value]
    return to_tensor(value).to(device) if is_array(value) else value


def to_numpy(value: Any) -> Any:
    if is_list(value):
        return [to_numpy(item) for item in value]
    return to_array(value) if isinstance(value, torch.Tensor) else value
