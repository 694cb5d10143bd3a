"""Room for walking deep expressions. Calls between Python functions take no C stack."""

import sys
from collections.abc import Generator
from contextlib import contextmanager

_FRAMES = 20_000


@contextmanager
def deep_recursion() -> Generator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
