"""What the modules from `to_fx` call, besides PyTorch's own functions.

A subgraph is run by its `forward`, since calling a `GraphModule` prints a traceback if it fails.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

_TORCH: Any = torch

_HAS_VNNI = bool(getattr(torch.cpu, "get_capabilities", dict[str, Any])().get("avx512_vnni"))


class If(nn.Module):
    """Both branches take the values that either uses from outside."""

    def __init__(self, then: nn.Module, otherwise: nn.Module) -> None:
        super().__init__()  # pyright: ignore[reportUnknownMemberType]
        self.then, self.otherwise = then, otherwise

    def forward(self, condition: bool, *outer: Any) -> Any:
        return (self.then if condition else self.otherwise).forward(*outer)


class Loop(nn.Module):
    """The body takes the trip, the carried values and then those it uses from outside."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()  # pyright: ignore[reportUnknownMemberType]
        self.body = body

    def forward(self, trips: int, go_on: bool, carried: list[Any], *outer: Any) -> Any:
        for trip in range(trips):
            if not go_on:
                break
            go_on, *carried = self.body.forward(trip, *carried, *outer)
        return carried


def check(condition: Any, message: str) -> None:
    if isinstance(condition, torch.Tensor):  # A size under torch.jit.trace, which keeps no check.
        return
    torch._check(condition, lambda: message)  # pyright: ignore[reportPrivateUsage, reportUnknownMemberType]


def unpack(items: list[Any], count: int) -> list[Any]:
    if len(items) != count:
        raise ValueError(f"unpacks {len(items)} values into {count}")
    return items


def as_int64(number: Any) -> Any:
    """Python's integers do not wrap around. A traced size is left alone, as it is small."""
    return (number + 2**63) % 2**64 - 2**63 if isinstance(number, int) else number


def maximum(first: Any, second: Any) -> Any:
    """Under `torch.jit.trace`, a size is a tensor."""
    if isinstance(first, torch.Tensor):
        return first.clamp(min=second)
    if isinstance(second, torch.Tensor):
        return second.clamp(min=first)
    return _TORCH.sym_max(first, second)


def minimum(first: Any, second: Any) -> Any:
    if isinstance(first, torch.Tensor):
        return first.clamp(max=second)
    if isinstance(second, torch.Tensor):
        return second.clamp(max=first)
    return _TORCH.sym_min(first, second)


def as_integer(flag: Any) -> Any:
    return flag.long() if isinstance(flag, torch.Tensor) else _TORCH.sym_ite(flag, 1, 0)


def untraced(number: Any) -> Any:
    """Has `torch.jit.trace` warn of a size that an op from `torch.ops` would fix in silence."""
    return int(number) if isinstance(number, torch.Tensor) else number


def typed_like(x: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """What is finite stays so."""
    if x.dtype == other.dtype:
        return x
    converted = x.to(other.dtype)
    return torch.where(x.isfinite(), converted.nan_to_num(), converted)


def integer_matmul(
    a: torch.Tensor, b: torch.Tensor, a_zero: torch.Tensor | None, b_zero: torch.Tensor | None
) -> torch.Tensor:
    """Of 8-bit codes less their zero points. Without VNNI, the integer kernel is the slower."""
    if torch.compiler.is_compiling() or not (_HAS_VNNI and a.is_cpu and a.numel() and b.numel()):
        left = a.float() if a_zero is None else a.float() - a_zero
        right = b.float() if b_zero is None else b.float() - b_zero
        return (left @ right).to(torch.int32)
    if b.dtype == torch.uint8:
        b, b_zero = (
            (b ^ 128).view(torch.int8),
            torch.tensor(-128) if b_zero is None else b_zero - 128,
        )
    rows = a.reshape(-1, b.shape[0])
    if a_zero is not None:  # One more row gives the zero point's share of the product.
        rows = torch.cat([rows, a_zero.to(a.dtype).expand(1, b.shape[0])])
    y = _TORCH._int_mm(rows, b)
    if b_zero is not None:
        y -= rows.sum(1, keepdim=True, dtype=torch.int32) * b_zero.int()
    return (y if a_zero is None else y[:-1] - y[-1:]).reshape(*a.shape[:-1], b.shape[1])


def in_range_of(number: float, x: torch.Tensor) -> float:
    if x.dtype not in (torch.float16, torch.bfloat16):
        return number
    largest = 65504.0 if x.dtype == torch.float16 else 3.3895313892515355e38
    return max(-largest, min(number, largest))


def slice_list(items: list[Any], start: int | None, end: int | None, step: int) -> list[Any]:
    return items[start:end:step]


def sizes(x: torch.Tensor) -> list[int]:
    return list(x.shape)
