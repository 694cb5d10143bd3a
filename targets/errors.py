"""Errors for code that must load without xDSL."""

from __future__ import annotations


def error(message: str) -> Exception:
    """An `Error`, whose class only a failure has to import."""
    from ..dialects.diagnostics import Error

    return Error(message)


def check_threads(threads: int | None) -> None:
    if threads is not None and (type(threads) is not int or threads < 1):
        raise error(f"threads must be a whole number above zero, not {threads!r}")
