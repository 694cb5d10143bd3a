"""Building IR makes many objects and no garbage, so collecting meanwhile only costs time."""

import gc
from collections.abc import Generator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Generator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def release_garbage() -> None:
    """Frees IR that is no longer used, and has glibc give the memory back to the system."""
    from ctypes import CDLL

    gc.collect()
    if trim := getattr(CDLL(None), "malloc_trim", None):
        trim(0)
