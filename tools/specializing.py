"""The `--shape`, `--dim`, `--bind` and `--keep-input` flags."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp


def add_arguments(parser: ArgumentParser) -> None:
    """They give `shape`, `dim` and `bind`, each a list of (name, value), and `keep_input`."""
    group = parser.add_argument_group("specializing a model (each may be repeated)")
    for flag, parse, metavar, purpose in (
        ("--shape", _shape, "NAME=1x3x224x224", "fix the shape of an input; ? leaves a size open"),
        ("--dim", _dim, "NAME=SIZE", "fix a named dimension wherever the inputs have it"),
        ("--bind", _binding, "NAME=VALUE", "make an input a constant: 16000, [1,2] or FILE.npy"),
        ("--keep-input", str, "NAME", "keep an input that has a default value as an argument"),
    ):
        group.add_argument(
            flag, type=parse, action="append", default=[], metavar=metavar, help=purpose
        )


def read_as_asked(args: Namespace, weights: Path | None = None) -> ModuleOp:
    """The file `args.input`, not yet specialized."""
    from ..loading import read_module

    bound = [name for name, _ in args.bind]
    return read_module(args.input, weights=weights, bound=bound, trusted=args.trusted)


def specialize_as_asked(module: ModuleOp, args: Namespace) -> None:
    if args.shape or args.dim or args.bind or args.keep_input:
        from ..transforms.specialize import specialize

        bindings = _bound_values(module, args)
        specialize(module, dict(args.shape), dict(args.dim), bindings, args.keep_input)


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
    """The name, and either a literal's value or the path of a file."""
    name, value = _split(text, ".+", "sr=16000")
    if (literal := _literal(value)) is not None:
        return name, literal
    # The name and the path may both hold `=`.
    splits = [(text[:at], text[at + 1 :]) for at in range(1, len(text)) if text[at] == "="]
    existing = [(name, path) for name, path in splits if path == "-" or os.path.exists(path)]
    if existing or value.lower().endswith((".npy", ".npz", ".pb")):
        return (existing or splits)[0]
    raise ArgumentTypeError(f"expected a number, a list of them or a .npy file, not {value!r}")


def _literal(text: str) -> Any:
    import json

    spellings = {"True": "true", "False": "false", "inf": "Infinity", "nan": "NaN"}
    for convert in (int, float):
        with suppress(ValueError):
            return convert(text)
    if '"' not in text and "{" not in text and "null" not in text:
        with suppress(ValueError, RecursionError):
            return json.loads(re.sub(r"\w+", lambda m: spellings.get(m[0], m[0]), text))
    return None


def _bound_values(module: ModuleOp, args: Namespace) -> dict[str, Any]:
    if not any(isinstance(value, str) for _, value in args.bind):
        return dict(args.bind)
    from ..dialects.functions import entry_function, inputs_of
    from ..dialects.onnx.defaults import optional_inputs
    from .array_files import read_value

    function = entry_function(module)
    ports = {port.name: port for port in (*inputs_of(function), *optional_inputs(function))}
    return {
        name: read_value(value, ports[name]) if isinstance(value, str) and name in ports else value
        for name, value in args.bind
    }
