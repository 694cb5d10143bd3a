"""Progress bars for long work: drawn only for a command whose stderr is a terminal.

Elsewhere a command that may take minutes can ask for a line now and then.
"""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

_T = TypeVar("_T")
_QUIET_SECONDS = 0.5
_enabled = ContextVar("progress", default=False)
_SECONDS_BETWEEN_LINES = 20
_next_line: ContextVar[list[float] | None] = ContextVar("next line", default=None)


@contextmanager
def showing_progress() -> Generator[None]:
    token = _enabled.set(sys.stderr.isatty())
    try:
        yield
    finally:
        _enabled.reset(token)


@contextmanager
def logging_progress() -> Generator[None]:
    token = _next_line.set([time.monotonic() + _SECONDS_BETWEEN_LINES])
    try:
        yield
    finally:
        _next_line.reset(token)


@contextmanager
def waiting(task: str) -> Generator[None]:
    """Shows the time that passes, for work that cannot count its steps."""
    if not (_enabled.get() or _next_line.get()):
        yield
        return
    done = threading.Event()
    clock = threading.Thread(
        target=_show_clock if _enabled.get() else _log_clock, args=(task, done)
    )
    clock.start()
    try:
        yield
    finally:
        done.set()
        clock.join()


def _show_clock(task: str, done: threading.Event) -> None:
    if not done.wait(_QUIET_SECONDS):
        from tqdm import tqdm

        with tqdm(desc=task, leave=False, bar_format="{desc}: {elapsed}") as bar:
            while not done.wait(_QUIET_SECONDS):
                bar.refresh()


def _log_clock(task: str, done: threading.Event) -> None:
    start = time.monotonic()
    while not done.wait(_SECONDS_BETWEEN_LINES):
        print(f"{task}: {time.monotonic() - start:.0f} s", file=sys.stderr)


def track(items: Iterable[_T], task: str, count: Callable[[], int] | None = None) -> Iterable[_T]:
    """`items`, with a bar once they take a while. `count` is called only if one is drawn."""
    if _enabled.get():
        return _with_bar(iter(items), task, count)
    return _with_lines(items, task, count, due) if (due := _next_line.get()) else items


def _with_lines(
    items: Iterable[_T], task: str, count: Callable[[], int] | None, due: list[float]
) -> Iterator[_T]:
    for done, item in enumerate(items):
        if time.monotonic() > due[0]:
            due[0] = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(f"{task}: {done}{f' of {count()}' if count else ''} ops", file=sys.stderr)
        yield item


def _with_bar(items: Iterator[_T], task: str, count: Callable[[], int] | None) -> Iterator[_T]:
    deadline = time.monotonic() + _QUIET_SECONDS
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() > deadline:
            from tqdm import tqdm  # Short runs never pay for the import.

            total = count() if count else None
            yield from tqdm(items, task, total, leave=False, initial=done, unit="op")
