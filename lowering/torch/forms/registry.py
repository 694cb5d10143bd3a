"""How forms are written. A form takes the builder and the op's operands, in signature order.

It gives None where the op is good as it is. What it builds gets forms in turn, but `aten.plain`
writes an op as it is.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ..builder.aten import Form
from .broadcasts import STRETCHING
from .double_pads import SEPARATING
from .single_taps import SUBSAMPLING

FORMS: dict[str, Form] = {}
_F = TypeVar("_F", bound=Callable[..., Any])


def _add(key: str, new: Form) -> None:
    """Of several forms for one op, the first that applies is taken."""
    if (earlier := FORMS.get(key)) is None:
        FORMS[key] = new
    else:
        FORMS[key] = lambda *operands: earlier(*operands) or new(*operands)


for _key, _form in (*STRETCHING.items(), *SUBSAMPLING.items(), *SEPARATING.items()):
    _add(_key, _form)
IREE_FORMS = dict(FORMS)
"""Those whose faults are IREE's own, and so are also met by way of linalg."""


def form(keys: str) -> Callable[[_F], _F]:
    """Register `function(aten, *operands)` for the ops in `keys`, with spaces between them."""

    def register(function: _F) -> _F:
        for key in keys.split():
            _add(key, function)
        return function

    return register


def shared_form(keys: str) -> Callable[[_F], _F]:
    """As `form`, for a `function(key, aten, *operands)` that builds the op it was given."""

    def register(function: _F) -> _F:
        for key in keys.split():
            _add(key, partial(function, key))
        return function

    return register
