"""Passes by name, and pipelines as xdsl-opt and mlir-opt spell them."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator

from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import parse_spec
from xdsl.utils.exceptions import ArgSpecParseError

from ..text.context import plugins
from ..transforms.registry import PASSES

_Factory = Callable[[], type[ModulePass]]
_ITEM = re.compile(
    r'\s*+(?:([\w.]++)\s*+\(|(\))|(,)|([\w-]++)\s*+(\{(?:[^}"]|"[^"]*+")*+\}|\[[^\]]*+\])?)\s*+'
)
_ANCHORS = ("builtin.module", "func.func", "any")
_GENERAL_PASSES = {
    "canonicalize": "Apply the canonicalization patterns of every op, and drop dead ops.",
    "cse": "Merge ops that compute the same value.",
    "dce": "Drop ops whose results are not used.",
}


def _stock_passes() -> dict[str, _Factory]:
    from xdsl.transforms import get_all_passes

    return get_all_passes()


def find_pass(name: str) -> _Factory | None:
    return PASSES.get(name) or _stock_passes().get(name) or plugins().all_passes.get(name)


def parse_pipeline(text: str) -> Iterator[ModulePass]:
    """Every pass works on each function, so `builtin.module(func.func(...))` only groups them.

    Raises ValueError.
    """
    position = depth = 0
    while position < len(text.rstrip()):
        if (item := _ITEM.match(text, position)) is None or (item[2] and not depth):
            raise ValueError(f"cannot read the pipeline from {text[position:]!r}")
        anchor, closing, _, name, options = item.groups()
        if anchor and anchor not in _ANCHORS:
            raise ValueError(f"passes run on builtin.module or func.func, not {anchor}")
        position, depth = item.end(), depth + bool(anchor) - bool(closing)
        if name:
            yield _instantiate(name, options or "")
    if depth:
        raise ValueError(f"the pipeline {text!r} lacks a ')'")


def _instantiate(name: str, options: str) -> ModulePass:
    if (factory := find_pass(name)) is None:
        raise ValueError(f"unknown pass {name!r}")
    try:
        spec = parse_spec(name + re.sub(r"^\{\s+|\s+\}$", lambda m: m[0].strip(), options))
    except ArgSpecParseError:
        raise ValueError(f"cannot read the options {options} of pass {name!r}") from None
    return factory().from_spec(spec)


def describe_passes() -> str:
    """The part of `--help` that lists each pass with the first paragraph of its docstring."""
    stock = _stock_passes()
    own = PASSES | {name: f for name, f in plugins().all_passes.items() if name not in stock}
    purposes = {name: (f().__doc__ or "").strip().split("\n\n")[0] for name, f in own.items()}
    lines = ["passes (run in the order given; --PASS='key=value' sets options):"]
    for name, purpose in (purposes | _GENERAL_PASSES).items():
        lines.append(f"  --{name}")
        lines += textwrap.wrap(
            " ".join(purpose.split()), 96, initial_indent=" " * 8, subsequent_indent=" " * 8
        )
    return "\n".join([*lines, "  Every other pass of xdsl-opt is a flag too."])
