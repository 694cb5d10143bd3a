"""Load a `state_dict` that was saved from an earlier lowering of the same model.

The weights are the same, but the constants that a lowering adds are not, and the suffix of a name
that was taken counts them.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import Any

import torch

NAMELESS = "constant"
_NAMELESS_KEY = re.compile(rf"{NAMELESS}(_\d+)?")
_SUFFIXED_KEY = re.compile(r"(.+)_(\d+)")


def _by_stem(keys: Iterable[str], stems: Collection[str]) -> dict[str, list[str]]:
    matches = [m for m in map(_SUFFIXED_KEY.fullmatch, keys) if m and m[1] in stems]
    groups: dict[str, list[str]] = {}
    for match in sorted(matches, key=lambda match: int(match[2])):
        groups.setdefault(match[1], []).append(match[0])
    return groups


def _may_have_been_trained(value: Any) -> bool:
    return not isinstance(value, torch.Tensor) or (value.is_floating_point() and value.ndim > 0)


def migrated(saved: dict[str, Any], own: dict[str, torch.Tensor]) -> dict[str, Any]:
    """`saved` under the keys of `own`. A weight that is missing or too many stays so."""
    suffixed, new_keys = _by_stem(own, own), dict[str, str]()
    for stem, keys in _by_stem(saved, own).items():
        if len(keys) == len(suffixed.get(stem, ())):
            new_keys.update(zip(keys, suffixed[stem]))

    def is_added(key: str, value: Any) -> bool:
        is_trainable = isinstance(own.get(key), torch.nn.Parameter)
        if _NAMELESS_KEY.fullmatch(key):
            return not is_trainable
        return not (key in renamed and key in own) and not _may_have_been_trained(value)

    renamed = {new_keys.get(key, key): value for key, value in saved.items()}
    kept = {key: value for key, value in renamed.items() if not is_added(key, value)}
    return kept | {key: value for key, value in own.items() if is_added(key, value)}
