"""The ops that a node became, shortened for reading: constants in place, and no operand types."""

from __future__ import annotations

import re
from io import StringIO

from xdsl.dialects.func import FuncOp

from ...dialects.torch.literals import ScalarConstant
from ...dialects.torch.structural import ListConstruct
from ...text.printer import print_module
from ..nodes.slices import Slice

_MOST_LINES = 12
_SHOWN_ELEMENTS = 16
_CONSTANT = re.compile(r"%shown_(\d+)_\b")


def listing(cut: Slice) -> list[str]:
    if not cut.ops:
        return ["became no op"] if cut.results else ["the ops that it became are not known"]
    function = cut.as_function("ops", [(value, value.type) for value in cut.given])
    constants, stream = _name_constants(function), StringIO()
    print_module(function, stream, elide_above=_SHOWN_ELEMENTS)
    body = [
        _CONSTANT.sub(lambda name: constants[int(name[1])], _without_operand_types(line))
        for line in stream.getvalue().splitlines()[1:-2]
        if not _CONSTANT.match(line.lstrip())
    ]
    more = [f"  ... and {len(body) - _MOST_LINES} more lines"] if len(body) > _MOST_LINES else []
    return ["became:", *body[:_MOST_LINES], *more]


def _name_constants(function: FuncOp) -> list[str]:
    """Number the constants and their lists, and give the text of each."""
    texts: dict[object, str] = {}
    for op in function.walk():
        for value in op.results:
            value.name_hint = None
        if isinstance(op, ScalarConstant):
            texts[op.result] = repr(op.value)
        elif isinstance(op, ListConstruct) and all(item in texts for item in op.args):
            texts[op.result] = f"[{', '.join(texts[item] for item in op.args)}]"
        else:
            continue
        op.result.name_hint = f"shown_{len(texts) - 1}_"
    return list(texts.values())


def _without_operand_types(line: str) -> str:
    """`%0 = op %a, %b : A, B -> R` as `%0 = op %a, %b -> R`."""
    head, arrow, result = line.rpartition(" -> ")
    if not arrow or " : " not in head:
        return line
    return head.rpartition(" : ")[0] + arrow + result
