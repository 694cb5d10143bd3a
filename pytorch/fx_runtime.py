"""What the modules from `to_fx` call, besides PyTorch's own functions."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn


class If(nn.Module):
    """Both branches take the values that either uses from outside."""

    def __init__(self, then: nn.Module, otherwise: nn.Module) -> None:
        super().__init__()  # pyright: ignore[reportUnknownMemberType]
        self.then, self.otherwise = then, otherwise

    def forward(self, condition: bool, *outer: Any) -> Any:
        return self.then(*outer) if condition else self.otherwise(*outer)


class Loop(nn.Module):
    """The body takes the trip, the carried values and then those it uses from outside."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()  # pyright: ignore[reportUnknownMemberType]
        self.body = body

    def forward(self, trips: int, go_on: bool, carried: list[Any], *outer: Any) -> Any:
        for trip in range(trips):
            if not go_on:
                break
            go_on, *carried = self.body(trip, *carried, *outer)
        return carried


def check(condition: bool, message: str) -> None:
    torch._check(condition, lambda: message)  # pyright: ignore[reportPrivateUsage, reportUnknownMemberType]


def unpack(items: list[Any], count: int) -> list[Any]:
    if len(items) != count:
        raise ValueError(f"unpacks {len(items)} values into {count}")
    return items


def as_int64(number: Any) -> Any:
    """Python's integers do not wrap around. A traced size is left alone, as it is small."""
    return (number + 2**63) % 2**64 - 2**63 if isinstance(number, int) else number


def slice_list(items: list[Any], start: int | None, end: int | None, step: int) -> list[Any]:
    return items[start:end:step]


def sizes(x: torch.Tensor) -> list[int]:
    return list(x.shape)
