"""The `--shape`, `--dim` and `--bind` flags."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp


def add_arguments(parser: ArgumentParser) -> None:
    """They give `shape`, `dim` and `bind`, each a list of (name, value)."""
    group = parser.add_argument_group("specializing a model (each may be repeated)")
    for flag, parse, metavar, purpose in (
        ("--shape", _shape, "NAME=1x3x224x224", "fix the shape of an input; ? leaves a size open"),
        ("--dim", _dim, "NAME=SIZE", "fix a named dimension wherever the inputs have it"),
        ("--bind", _binding, "NAME=VALUE", "make an input a constant: 16000, [1,2] or FILE.npy"),
    ):
        group.add_argument(
            flag, type=parse, action="append", default=[], metavar=metavar, help=purpose
        )


def specialize_as_asked(module: ModuleOp, args: Namespace) -> None:
    if args.shape or args.dim or args.bind:
        from ..transforms.specialize import specialize

        bindings = {name: _read(value) for name, value in args.bind}
        specialize(module, dict(args.shape), dict(args.dim), bindings)


def _split(text: str, pattern: str, example: str) -> tuple[str, str]:
    # A name may hold anything, `=` included.
    if (match := re.fullmatch(f"(.+)=({pattern})", text, re.DOTALL | re.ASCII)) is None:
        raise ArgumentTypeError(f"expected the form {example}, not {text!r}")
    return match[1], match[2]


def _shape(text: str) -> tuple[str, tuple[int | None, ...]]:
    size = r"(?:\d{1,18}|\?)"
    name, sizes = _split(text, rf"\[?(?:{size}(?:(?:x|, ?){size})*)?\]?", "x=1x3x224x224")
    return name, tuple(None if given == "?" else int(given) for given in re.findall(size, sizes))


def _dim(text: str) -> tuple[str, int]:
    name, size = _split(text, r"\d{1,18}", "batch=1")
    return name, int(size)


def _binding(text: str) -> tuple[str, Any]:
    import json

    name, value = _split(text, ".+", "sr=16000")
    if value.endswith(".npy"):
        return name, value
    spellings = {"True": "true", "False": "false", "inf": "Infinity", "nan": "NaN"}
    for convert in (int, float):
        try:
            return name, convert(value)
        except ValueError:
            continue
    try:
        if '"' not in value and "{" not in value and "null" not in value:
            return name, json.loads(re.sub(r"\w+", lambda m: spellings.get(m[0], m[0]), value))
    except (ValueError, RecursionError):
        pass
    raise ArgumentTypeError(f"expected a number, a list of them or a .npy file, not {value!r}")


def _read(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    import numpy as np

    from ..dialects.diagnostics import Error
    from ..support.files import Kind, open_input

    try:
        with open_input(value, Kind.NPY) as file:
            return np.load(file)
    except (OSError, ValueError, EOFError) as error:
        raise Error(f"cannot read {value}: {error}") from error
