"""How an extension adds an aten op to the dialect's set."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ...dialects import dtypes
from ...dialects.dtypes import DType
from ...dialects.torch.aten import ATEN_OPS, KINDS, Signature, aten_class
from ...support.extensions import register
from ..type_rules import TYPE_RULES
from ..type_rules.registry import Several, TypeRule

_F = TypeVar("_F", bound=Callable[..., Any])
_SCHEMA = re.compile(r"(?:aten::)?([\w.]+)\((.*)\) -> \(?(.*?)\)?")
_PARAMETER = re.compile(r"(\w+)(?:\(\w+\))?(\??\[\d*\])?(\??) (\w+)(?:=.*)?")
_SAME_KINDS = {"SymInt": "int", "Layout": "int", "MemoryFormat": "int"}


def aten_type_rule(schema: str) -> Callable[[_F], _F]:
    """Add the op with PyTorch's `schema`, and register `rule(*operands)` for its results' types.

    The rule gives `(dtype, shape)`, or a list of those if the op has several results.
    """
    key, signature = _parsed(schema)

    def decorate(rule: _F) -> _F:
        count, module = len(signature[1]), rule.__module__
        elements = tuple(partial(_dtype, rule, index) for index in range(count))
        register(TYPE_RULES, key, TypeRule(elements, partial(_shapes, rule)), module)
        if key not in ATEN_OPS:
            is_random = any(kind.startswith("Generator") for _, kind in signature[0])
            register(ATEN_OPS, key, aten_class(key, signature, is_random), module)
        return rule

    return decorate


def _parsed(schema: str) -> tuple[str, Signature]:
    if (whole := _SCHEMA.fullmatch(schema.strip())) is None:
        raise ValueError(f"expected a schema such as 'abs(Tensor self) -> Tensor', not {schema!r}")
    parameters: list[tuple[str, str]] = []
    for text in re.split(r", (?![^\[]*\])", whole[2]):
        if text == "*":
            continue
        parameter = _PARAMETER.fullmatch(text)
        if not parameter or (kind := _SAME_KINDS.get(parameter[1], parameter[1])) not in KINDS:
            raise ValueError(f"cannot take the parameter {text!r} of {schema!r}")
        listed = re.sub(r"\d", "", parameter[2] or "")
        parameters.append((parameter[4], kind + listed + parameter[3]))
    results = whole[3].split(", ")
    if not all(re.fullmatch(r"Tensor(\(\w+\))?( \w+)?", result) for result in results):
        raise ValueError(f"each result must be a tensor that the op does not write to: {schema!r}")
    return whole[1], (tuple(parameters), ("Tensor",) * len(results))


def _types(rule: Callable[..., Any], *operands: Any) -> list[Any]:
    given = rule(*operands)
    return given if type(given) is list else [given]  # pyright: ignore[reportUnknownVariableType]


def _dtype(rule: Callable[..., Any], index: int, *operands: Any) -> DType:
    import numpy as np

    given = _types(rule, *operands)[index][0]
    return given if isinstance(given, DType) else dtypes.from_numpy(np.dtype(given))


def _shapes(rule: Callable[..., Any], *operands: Any) -> Any:
    shapes = [shape for _, shape in _types(rule, *operands)]
    return shapes[0] if len(shapes) == 1 else Several(shapes)
