"""How rules are written. A rule takes the builder, and the op's operands in its signature's order.

An operand is a `Tensor`, a number, a `DType`, a string, None, or a list of these.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

from ....dialects.dtypes import BOOL, DType
from ....dialects.torch.signatures import SIGNATURES
from ...type_rules import TYPE_RULES
from ...type_rules.registry import promoted
from ..builder import Element, Linalg, Tensor
from ..builder.types import computed

RULES: dict[str, Callable[..., Any]] = {}
_F = TypeVar("_F", bound=Callable[..., Any])
_E = TypeVar("_E", bound=Callable[..., Element])


def lowers(keys: str) -> Callable[[_F], _F]:
    """Register a rule for the ops named in `keys`, with spaces between them."""

    def register(rule: _F) -> _F:
        RULES.update(dict.fromkeys(keys.split(), rule))
        return rule

    return register


def replaceable(function: _F) -> _F:
    """Let a target give another algorithm, under this one's name in `Linalg.algorithms`."""

    @wraps(function)
    def chosen(b: Linalg, *operands: Any) -> Any:
        return b.algorithms.get(function.__name__, function)(b, *operands)

    return cast(_F, chosen)


def result_dtype(key: str, *operands: Any) -> DType:
    rule = TYPE_RULES[key].dtypes[0]
    return rule if isinstance(rule, DType) else rule(*operands)


def elementwise(keys: str) -> Callable[[_E], _E]:
    """Register a function of elements, which are broadcast and promoted as PyTorch does it.

    Each tensor and each `Scalar` among the operands reaches it as an element.
    """

    def register(function: _E) -> _E:
        RULES.update({key: partial(_on_elements, key, function) for key in keys.split()})
        return function

    return register


def _on_elements(key: str, function: Callable[..., Element], b: Linalg, *operands: Any) -> Tensor:
    dtype = result_dtype(key, *operands)
    common = promoted(*operands) if dtype is BOOL else dtype
    wide = computed(common)
    kinds = [kind for _, kind in SIGNATURES[key][0]]

    def body(elements: list[Element]) -> Element:
        given = iter(elements)

        def converted(operand: Any, kind: str) -> Any:
            if isinstance(operand, Tensor):
                return next(given).to(common).to(wide)
            if operand is None or not kind.startswith("Scalar"):
                return operand
            # Only a comparison rounds a number to a half-precision type.
            return b.element(operand, common if dtype is BOOL else wide).to(wide)

        return function(*map(converted, operands, kinds)).to(dtype)

    return b.map_all(body, [x for x in operands if isinstance(x, Tensor)])
