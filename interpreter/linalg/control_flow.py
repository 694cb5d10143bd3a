"""Branches, loops and assertions outside linalg ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from xdsl.ir import Operation

from ...dialects.attributes import to_python
from ...dialects.diagnostics import Invalid
from ..resources import CURRENT
from ..values import RegionRun


def _assert(op: Operation, condition: bool) -> None:
    if not condition:
        raise Invalid(f"failed: {to_python(op.properties['msg'])}")


def _if(op: Operation, condition: bool) -> RegionRun:
    region = op.regions[0 if condition else 1]
    return (yield region, ()) if region.first_block else []


def _for(op: Operation, start: int, end: int, step: int, *initial: Any) -> RegionRun:
    if step < 1:
        raise Invalid(f"needs a positive step, not {step}")
    CURRENT.get().check_trips((end - start) / step)
    carried = list(initial)
    for position in range(start, end, step):
        carried = yield op.regions[0], (position, *carried)
    return carried


def _while(op: Operation, *initial: Any) -> RegionRun:
    go_on, *carried = yield op.regions[0], initial
    while go_on:
        go_on, *carried = yield op.regions[0], (yield op.regions[1], carried)
    return carried


CONTROL_FLOW: dict[str, Callable[..., Any]] = {
    "cf.assert": _assert,
    "scf.if": _if,
    "scf.for": _for,
    "scf.while": _while,
}
