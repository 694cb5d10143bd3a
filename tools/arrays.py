"""The `--input` flag: values from files, from literals, or counted up from 1."""

from __future__ import annotations

import json
import math
import os
import re
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ..dialects.diagnostics import Error
from ..dialects.functions import Port, entry_function, inputs_of
from ..dialects.onnx.defaults import optional_inputs
from ..dialects.specs import TensorSpec, spec_of
from ..interpreter.values import prepare_inputs
from ..support.files import Kind
from .array_files import kind_of, read_value, read_values

_IOTA = re.compile(r"iota(?::(\d{1,18}(?:x\d{1,18})*))?", re.ASCII)
_MAX_IOTA = 1 << 28
_STRING_OR_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|[A-Za-z]+')
_JSON_WORDS = {"inf": "Infinity", "nan": "NaN", "True": "true", "False": "false", "none": "null"}
_PLAIN_LITERAL = re.compile(r"[-+\d.e]+|true|false|none|nan|inf", re.IGNORECASE)


def add_input_arguments(parser: ArgumentParser) -> None:
    """They give `inputs`, the texts for `read_inputs`."""
    parser.add_argument(
        "--input",
        dest="inputs",
        action="append",
        default=[],
        metavar="[NAME=]VALUE",
        help="an input: FILE.npy, FILE.pb, a literal such as [[1,2],[3,4]], or iota (1, 2, 3, ...)"
        " or iota:2x3. Without NAME it is the first input not given. FILE.npz or a folder of"
        " input_N.pb files gives several. May be repeated",
    )


def read_model_inputs(texts: Sequence[str], module: ModuleOp) -> dict[str, Any]:
    """An input that has a default value becomes an argument of `module` if it is given."""
    function = entry_function(module)
    values = read_inputs(texts, inputs_of(function), optional := optional_inputs(function))
    if given := [port.name for port in optional if port.name in values]:
        from ..transforms.defaults import keep_inputs

        keep_inputs(module, given)
    return values


def read_inputs(
    texts: Sequence[str], required: Sequence[Port], optional: Sequence[Port] = ()
) -> dict[str, Any]:
    """The inputs that `texts` give, by name. A later one replaces an earlier one."""
    ports = [*required, *optional]
    values: dict[str, Any] = {}
    unnamed: list[str] = []
    for text in texts:
        # A name may hold anything, `=` included.
        named = [port for port in ports if text.startswith(f"{port.name}=")]
        if named:
            port = max(named, key=lambda port: len(port.name))
            values[port.name] = _read(text[len(port.name) + 1 :], port)
        elif "=" in text and not os.path.exists(text):
            listed = ", ".join(repr(port.name) for port in ports) or "none"
            name = text.partition("=")[0]
            raise Error(f"there is no input {name!r} (the inputs are: {listed})")
        elif kind_of(text) is Kind.NPZ:
            values.update(read_values(text, ports, None))
        elif os.path.isdir(text):
            files = sorted(Path(text).glob("input_*.pb"), key=lambda f: (len(f.name), f.name))
            unnamed += map(str, files)
        else:
            unnamed.append(text)
    for text in unnamed:
        free = [port for port in ports if port.name not in values]
        if not free:
            raise Error(f"there is no input left for {text!r}")
        if _is_file(text):  # A pipe may turn out to hold an archive.
            values.update(read_values(text, free, free[0]))
        else:
            values[free[0].name] = _read(text, free[0])
    given = [port for port in ports if port.name in values]
    return dict(zip((port.name for port in given), prepare_inputs(given, values)))


def _is_file(text: str) -> bool:
    """A file named `1` or `iota` does not change what those words mean."""
    is_word = _IOTA.fullmatch(text) or _PLAIN_LITERAL.fullmatch(text)
    return text == "-" or kind_of(text) is not None or (not is_word and os.path.exists(text))


def _read(text: str, port: Port) -> Any:
    if _is_file(text):
        return read_value(text, port)
    if match := _IOTA.fullmatch(text):
        return _iota(match[1], port)
    try:
        return json.loads(_STRING_OR_WORD.sub(lambda word: _JSON_WORDS.get(word[0], word[0]), text))
    except (ValueError, RecursionError):
        expected = "a .npy, .npz or .pb file, a literal such as [1,2], or iota"
        raise Error(f"input {port.name!r} needs {expected}, not {text[:60]!r}") from None


def _iota(sizes: str | None, port: Port) -> Any:
    spec = spec_of(port.type)
    if not isinstance(spec, TensorSpec) or spec.dtype is None or spec.dtype.kind == "string":
        raise Error(f"input {port.name!r} is {spec or port.type}, which iota cannot fill")
    declared = spec.shape if sizes is None else tuple(map(int, sizes.split("x")))
    shape = [size for size in declared or () if size is not None]
    if declared is None or len(shape) != len(declared):
        raise Error(f"input {port.name!r} is {spec}, so iota needs a shape, as in iota:2x3")
    if (count := math.prod(shape)) > _MAX_IOTA:
        raise Error(f"input {port.name!r} has {count:,} elements, but iota ends at {_MAX_IOTA:,}")
    numbers = np.arange(1, count + 1).reshape(shape)
    with np.errstate(over="ignore"):
        return np.asarray(numbers % 2 if spec.dtype.kind == "bool" else numbers).astype(
            spec.dtype.numpy
        )
