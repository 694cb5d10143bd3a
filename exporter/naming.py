"""Names that are unique, and those that the IR asks for wherever that is possible."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import contextmanager


class Names:
    def __init__(self, wished: Iterable[str | None]) -> None:
        self._wished = set(wished)
        """No made-up name takes one of these before its owner asks for it."""
        self._taken: set[str] = set()
        self._suffixes = Counter[str]()

    def take(self, wish: str | None, stem: str = "value") -> str:
        name = wish
        if not name or name in self._taken:
            name = self._made_up(wish or stem)
        self._taken.add(name)
        return name

    @contextmanager
    def scope(self, shadowed: Iterable[str]) -> Generator[None]:
        """The `shadowed` names are free inside it, and those that it takes are free after it."""
        outer, self._taken = self._taken, self._taken.difference(shadowed)
        yield
        self._taken = outer

    def _made_up(self, stem: str) -> str:
        while True:
            self._suffixes[stem] += 1
            name = f"{stem}_{self._suffixes[stem]}"
            if name not in self._taken and name not in self._wished:
                return name
