"""Clean-ups that must also run when a signal ends the process, which unwinds no stack."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager

_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_clean_ups: list[Callable[[], object]] = []


@contextmanager
def at_any_end(clean_up: Callable[[], object]) -> Generator[None]:
    """Call it after the block, or on a signal that the program does not handle itself."""
    is_main = threading.current_thread() is threading.main_thread()
    caught = [n for n in _ENDING if is_main and signal.getsignal(n) == signal.SIG_DFL]
    _clean_ups.append(clean_up)
    for number in caught:
        signal.signal(number, _end)
    try:
        yield
    finally:
        clean_up()
        _clean_ups.remove(clean_up)
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _end(number: int, _frame: object) -> None:
    for clean_up in _clean_ups:
        clean_up()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
