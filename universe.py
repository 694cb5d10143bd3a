"""What xDSL's tools find through the `xdsl.universe` entry point."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from xdsl.universe import Universe

from .dialects.registry import DIALECTS
from .passes import PASSES


class _YieldingUniverse(Universe):
    """Leaves a name to any other package that has it, since a clash stops every xDSL tool."""

    def __init__(self) -> None:
        self.all_targets, self.all_frontends = {}, {}

    @cached_property
    def _others(self) -> list[dict[str, Any]]:
        from importlib.metadata import entry_points

        universes = [entry.load() for entry in entry_points(group="xdsl.universe")]
        return [vars(other) for other in universes if other is not self]

    def _unclaimed(self, ours: dict[str, Any], kind: str) -> dict[str, Any]:
        claimed = {name for other in self._others for name in other.get(kind, ())}
        return {name: factory for name, factory in ours.items() if name not in claimed}

    @cached_property
    def all_dialects(self) -> dict[str, Any]:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self._unclaimed(DIALECTS, "all_dialects")

    @cached_property
    def all_passes(self) -> dict[str, Any]:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self._unclaimed(PASSES, "all_passes")


UNIVERSE = _YieldingUniverse()
