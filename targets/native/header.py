"""The C header of a compiled model."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from string import Template

from ...dialects import dtypes
from ..description import VERSION, Description, TensorPort
from .machine import Machine

_TEMPLATE = Path(__file__).parent / "runtime/header.h.in"


def header_text(description: Description, machine: Machine) -> str:
    prefix = description.name
    types = sorted(dtypes.BY_TORCH_CODE.values(), key=lambda dtype: dtype.onnx_code)
    weights = "must be NULL: they are in the library"
    if description.weights:
        weights = f"is the path of the file that was written as {_quoted(description.weights)}"
    return Template(_TEMPLATE.read_text("ascii")).substitute(
        prefix=prefix,
        version=VERSION,
        machine=f"{machine.architecture} Linux, {machine.cpu}",
        inputs=_listed(description.inputs),
        outputs=_listed(description.outputs),
        input_count=len(description.inputs),
        output_count=len(description.outputs),
        types=",\n".join(f"  {prefix}_{dtype.name} = {dtype.onnx_code}" for dtype in types),
        weights=weights,
    )


def _listed(ports: Sequence[TensorPort]) -> str:
    lines = [f" *   {index}  {_described(port)}" for index, port in enumerate(ports)]
    return "\n".join(lines) or " *   none"


def _described(port: TensorPort) -> str:
    sizes = [
        _quoted(port.dim_names[axis]) if size is None and axis in port.dim_names else size
        for axis, size in enumerate(port.shape or ())
    ]
    shape = ", ".join("?" if size is None else str(size) for size in sizes)
    text = f"{_quoted(port.name)}: {port.storage}"
    text += ", of a rank that depends on the inputs" if port.shape is None else f"[{shape}]"
    if port.stands_for is dtypes.STRING:
        return f"{text}, each the index of a string"
    return f"{text}, each a value of {port.stands_for}" if port.stands_for else text


def _quoted(text: str) -> str:
    """In ASCII on one line, and unable to end a comment or to make a trigraph."""
    return json.dumps(text).replace("*", r"\u002a").replace("??", r"?\u003f")
