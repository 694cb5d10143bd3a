"""How forms are written. A form takes the builder and the op's operands, in signature order.

It gives None where the op is good as it is, and calls `aten.plain` to write the op itself.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ..builder.aten import Form

FORMS: dict[str, Form] = {}
_F = TypeVar("_F", bound=Callable[..., Any])


def form(*keys: str) -> Callable[[_F], _F]:
    def register(function: _F) -> _F:
        FORMS.update(dict.fromkeys(keys, function))
        return function

    return register
