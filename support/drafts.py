"""Files that take their name only once they are complete."""

from __future__ import annotations

import os
import signal
import stat
import threading
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_drafts: list[Path] = []


@contextmanager
def draft_of(path: str | os.PathLike[str]) -> Generator[BinaryIO]:
    """A file that becomes `path` if the block succeeds, and is removed otherwise."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp")
    with _removed_at_any_end(draft):
        with draft.open("xb") as file:
            yield file
        if target.exists():
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)


@contextmanager
def _removed_at_any_end(draft: Path) -> Generator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    caught = [n for n in _ENDING_SIGNALS if is_main and signal.getsignal(n) == signal.SIG_DFL]
    _drafts.append(draft)
    for number in caught:
        signal.signal(number, _end_without_drafts)
    try:
        yield
    finally:
        draft.unlink(missing_ok=True)
        _drafts.remove(draft)
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _end_without_drafts(number: int, _frame: object) -> None:
    for draft in _drafts:
        draft.unlink(missing_ok=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
