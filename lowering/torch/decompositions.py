"""What the step to linalg wants of this one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from xdsl.ir import Operation

from ..sizes import IntList, Size, Symbol, less, low, may_broadcast, select
from ..type_rules import TYPE_RULES
from ..type_rules.elementwise import broadcast_operands
from ..type_rules.registry import broadcast
from .builder import Aten, Tensor
from .builder.aten import Decomposition

ELEMENTWISE = [
    *(key for key, rule in TYPE_RULES.items() if rule.shape is broadcast_operands),
    "complex",
]
BROADCASTING = frozenset([*ELEMENTWISE, "broadcast_to", "matmul"])


def _in_two_steps(aten: Aten, x: Tensor) -> Tensor | None:
    from .rules.signals import in_two_steps  # Rules load when needed.

    return in_two_steps(x)


WITHOUT_FFT: dict[str, Decomposition] = {"long_spectrum": _in_two_steps}
STABLE_SORTS: dict[str, Callable[[Aten], Any]] = {"sorts_are_stable": lambda _: True}
"""The linalg rules of `sort` and `topk` keep equal elements in their order."""
_ABILITIES = (
    *STABLE_SORTS,
    "updates_in_place",  # A tensor that a loop carries is written to without being copied.
    "multiplies_integers",  # A product of integers is faster than one of floats.
    "reduces_empty_axes",  # `amax` and `amin` of nothing give their neutral value.
)
OF_PLAIN_LINALG: dict[str, Callable[[Aten], Any]] = dict.fromkeys(_ABILITIES, lambda _: True)
"""What rules may rely on when their ops go straight on to plain linalg."""


def broadcast_target(x: Tensor, shape: Sequence[Size]) -> list[Size]:
    """The operand of `broadcast_to`, in which -1 keeps a size."""
    own = [*shape[: len(shape) - x.rank], *x.shape]
    return [
        new if low(new) >= 0 else select(less(new, 0), old, new) for new, old in zip(shape, own)
    ]


def _broadcasts_at_run_time(key: str, operands: Sequence[Any]) -> bool:
    """Whether a size that only run time knows may be 1 while the result's is not."""
    tensors = [x for x in operands if isinstance(x, Tensor)]
    if any(x.sizes is None for x in tensors) or isinstance(operands[-1], IntList):
        return True
    shapes = [x.shape[:-2] if key == "matmul" else x.shape for x in tensors]
    result = broadcast_target(*operands) if key == "broadcast_to" else broadcast(*shapes)
    return any(
        isinstance(size, Symbol) and may_broadcast(size, wanted)
        for shape in shapes
        for size, wanted in zip(reversed(shape), reversed(result))
    )


def noting_broadcasts(found: set[Operation]) -> dict[str, Decomposition]:
    """These change nothing, but add to `found` each op that may broadcast a run-time size."""

    def note(key: str, aten: Aten, *operands: Any) -> Tensor | None:
        if not _broadcasts_at_run_time(key, operands):
            return None
        result: Tensor = aten.plain(key, *operands)
        if isinstance(op := aten.operand(result).owner, Operation):
            found.add(op)
        return result

    return {key: partial(note, key) for key in BROADCASTING}
