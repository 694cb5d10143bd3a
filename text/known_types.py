"""Types recognised by their text, so that each spelling goes through the parser once at most."""

from __future__ import annotations

import re
from typing import cast

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import TypeAttribute

from ..dialects import dtypes
from ..dialects.specs import TensorSpec, onnx_type, torch_type
from ..dialects.xdsl_internals import new_function_type
from ..support.limits import MAX_RANK

TYPE = re.compile(
    r'(?:tensor|!torch\.\w++|!onnx\.\w++|none)(?:<[^<>"\n]*+(?:<[^<>"\n]*+>)?>)?+(?![\w.$-]|\s*+[</])'
)
_SIZE = r"(?:[0-9]{1,18}|\?)"
_TENSOR = re.compile(rf"tensor<((?:{_SIZE}x)*+)(\w++)>")
_VTENSOR = re.compile(rf"!torch\.vtensor<\[((?:{_SIZE}(?:,{_SIZE})*+)?)\],(i1|[sufb]\w++)>")


class KnownTypes(dict[str, TypeAttribute]):
    def find(self, spelling: str) -> TypeAttribute | None:
        if (known := self.get(spelling)) is None and (known := _simple_tensor_type(spelling)):
            self[spelling] = known
        return known

    def signature_at(self, text: str, position: int) -> tuple[FunctionType, int] | None:
        """`(a, b) -> c` and where it ends, if it is spaced so and each type is known."""
        types: list[TypeAttribute] = []
        separator = "("
        while text.startswith(separator, position):
            match = TYPE.match(text, position + len(separator))
            if match is None or (known := self.find(match[0])) is None:
                break
            position = match.end()
            if separator == ") -> ":
                return new_function_type(types, [known]), position
            types.append(known)
            separator = ", " if text.startswith(",", position) else ") -> "
        return None


def _simple_tensor_type(text: str) -> TypeAttribute | None:
    """The commonest types without a token per size, as the objects that the lowering uses."""
    match = _TENSOR.fullmatch(text) or _VTENSOR.fullmatch(text)
    if match is None or (dtype := dtypes.BY_MLIR.get(match[2])) is None:
        return None
    sizes = match[1].replace("x", " ").replace(",", " ").split()
    if len(sizes) > MAX_RANK:
        return None
    spec = TensorSpec(dtype, tuple(None if size == "?" else int(size) for size in sizes))
    if match.re is _VTENSOR:
        return cast(TypeAttribute, torch_type(spec))
    return cast(TypeAttribute, onnx_type(spec, True) if match[2][0] == "s" else onnx_type(spec))
