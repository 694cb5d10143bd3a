"""Passes by name, and pipelines as xdsl-opt and mlir-opt spell them."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pkgutil import resolve_name
from types import ModuleType

from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import parse_spec
from xdsl.utils.exceptions import ArgSpecParseError

from ..dialects.diagnostics import Error
from ..passes import PASSES
from ..support.extensions import load_extensions, plugins_in_use
from ..text.context import plugins

_Factory = Callable[[], type[ModulePass]]
_ITEM = re.compile(
    r'\s*+(?:([\w.]++)\s*+\(|(\))|(,)|([\w-]++)\s*+(\{(?:[^}"]|"[^"]*+")*+\}|\[[^\]]*+\])?)\s*+'
)
_ANCHORS = ("builtin.module", "func.func", "any")
_BARE_TEXT = re.compile(r'"(?:[^"\\]|\\.)*+"|(?<=[=,])(?![-+]?\d)([\w-]*+[./:][\w./:-]*+)')
_DRIVER_PASSES = {
    "canonicalize": "transforms.canonicalize:Canonicalize",
    "inline": "transforms.inlining:Inline",
    "symbol-dce": "transforms.symbols:SymbolDce",
    "strip-debuginfo": "transforms.symbols:StripDebuginfo",
    "shape-inference": "tools.opt_shapes:ShapeInference",
    "print-op-stats": "tools.opt_reports:PrintOpStats",
    "view-op-graph": "tools.opt_reports:ViewOpGraph",
}
"""Their names are general, so they are not claimed in other xDSL tools."""
_GENERAL_PASSES = {
    "cse": "Merge ops that compute the same value.",
    "dce": "Drop ops whose results are not used.",
}


def _stock_passes() -> dict[str, _Factory]:
    from xdsl.transforms import get_all_passes

    return get_all_passes()


def _built_in_passes() -> dict[str, _Factory]:
    general = {
        name: partial(resolve_name, f"xdsl_onnx.{place}") for name, place in _DRIVER_PASSES.items()
    }
    return PASSES | general


def _passes_in(modules: Iterable[ModuleType]) -> dict[str, _Factory]:
    """Those that the modules define or import, but for xDSL's and ours."""
    found: dict[str, type[ModulePass]] = {}
    for item in (item for module in modules for item in vars(module).values()):
        if not (isinstance(item, type) and issubclass(item, ModulePass) and "name" in vars(item)):
            continue
        if item.__module__.startswith(("xdsl.", "xdsl_onnx.")):
            continue
        is_built_in = item.name in _built_in_passes() or item.name in _stock_passes()
        if is_built_in or found.setdefault(item.name, item) is not item:
            raise Error(f"pass {item.__name__} needs another name: {item.name!r} is taken")
    return {name: lambda kind=kind: kind for name, kind in found.items()}


def own_passes() -> dict[str, _Factory]:
    """Ours, and those of extensions and plugins."""
    return _built_in_passes() | _passes_in(load_extensions()) | _passes_in(plugins_in_use)


def find_pass(name: str) -> _Factory | None:
    return own_passes().get(name) or _stock_passes().get(name) or plugins().all_passes.get(name)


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
    tight = re.sub(r"^\{\s+|\s+\}$", lambda m: m[0].strip(), options)
    # xDSL wants quotes round a file's or a domain's name, where MLIR does not.
    quoted = _BARE_TEXT.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], tight)
    try:
        spec = parse_spec(name + (quoted if options.startswith("{") else options))
    except ArgSpecParseError:
        raise ValueError(f"cannot read the options {options} of pass {name!r}") from None
    return factory().from_spec(spec)


def describe_passes() -> str:
    """The part of `--help` that lists each pass with the first paragraph of its docstring."""
    stock = _stock_passes()
    others = {name: f for name, f in plugins().all_passes.items() if name not in stock}
    own = own_passes() | {name: f for name, f in others.items() if name not in PASSES}
    purposes = {name: (f().__doc__ or "").strip().split("\n\n")[0] for name, f in own.items()}
    lines = ["passes (run in the order given; --PASS='key=value' sets options):"]
    for name, purpose in (purposes | _GENERAL_PASSES).items():
        lines.append(f"  --{name}")
        lines += textwrap.wrap(
            " ".join(purpose.split()), 96, initial_indent=" " * 8, subsequent_indent=" " * 8
        )
    return "\n".join([*lines, "  Every other pass of xdsl-opt is a flag too."])
