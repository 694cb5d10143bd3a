"""Text for people to look at, who are not helped by megabytes of digits."""

from __future__ import annotations

from functools import partial
from io import StringIO
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from .printer import print_module

MOST_SHOWN_ELEMENTS = 100
_MOST_SHOWN_LINES = 400


def elision_note(count: int) -> str:
    constants = "1 constant" if count == 1 else f"{count} constants"
    return f"the values of {constants} of over {MOST_SHOWN_ELEMENTS} elements are not shown"


def displayable(module: ModuleOp) -> ModuleOp:
    """Have a notebook show this module as text. xDSL's own class is left as it is."""
    vars(module)["_repr_mimebundle_"] = partial(_for_a_notebook, module)
    return module


def _for_a_notebook(module: ModuleOp, **_: Any) -> dict[str, str]:
    elided = print_module(module, stream := StringIO(), elide_above=MOST_SHOWN_ELEMENTS)
    lines = stream.getvalue().removesuffix("\n").split("\n")
    if (hidden := len(lines) - _MOST_SHOWN_LINES) > 1:
        half = _MOST_SHOWN_LINES // 2
        lines[half:-half] = [f"// {hidden} lines are not shown: xdsl_onnx.to_text gives them all"]
    return {"text/plain": "\n".join([*lines, f"// {elision_note(elided)}"] if elided else lines)}
