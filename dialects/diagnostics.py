"""Errors and warnings, each tied to the place in the input that caused it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple, cast

from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    ArrayAttr,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import DiagnosticException, VerifyException

Severity = Literal["error", "warning", "note", "remark"]


class Invalid(VerifyException):
    """The op at hand breaks its specification. Whoever walks the ops adds which op it is."""


class Unsupported(DiagnosticException):
    """Raise it with a reason to refuse a valid op. The driver adds the file and the node."""


class Diagnostic(NamedTuple):
    message: str
    location: LocationAttr = UNKNOWN_LOC
    severity: Severity = "error"
    notes: tuple[Diagnostic, ...] = ()

    @staticmethod
    def at(op: Operation, message: str, severity: Severity = "error") -> Diagnostic:
        """A message about `op`, which names the op and its ONNX node."""
        name, title = node_name(op), getattr(op, "title", op.name)
        subject = f"'{title}' op" if name is None else f"node {name!r} ({title}):"
        return Diagnostic(f"{subject} {message}", source_position(op), severity)

    def __str__(self) -> str:
        place = file_position(self.location)
        prefix = f"{place.filename.data}:{place.line.data}:{place.column.data}: " if place else ""
        return "\n".join([f"{prefix}{self.severity}: {self.message}", *map(str, self.notes)])


class Error(DiagnosticException):
    """Bad input: a model or text that is invalid or unsupported, or inputs that do not fit it."""

    def __init__(self, *diagnostics: Diagnostic | str) -> None:
        self.diagnostics = [Diagnostic(d) if isinstance(d, str) else d for d in diagnostics]
        super().__init__(*diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def require_ir(given: object, function: str) -> None:
    """For the public functions, which are easily given a path or a `ModelProto`."""
    if not isinstance(given, Operation):
        kind = type(given).__name__
        raise Error(f"{function}() takes a module, not a {kind}: xdsl_onnx.load() makes one")


def _python_warning(diagnostic: Diagnostic) -> None:
    warnings.warn(str(diagnostic), stacklevel=3)


_handler: ContextVar[Callable[[Diagnostic], None]] = ContextVar("warn", default=_python_warning)


def warn(diagnostic: Diagnostic) -> None:
    _handler.get()(diagnostic._replace(severity="warning"))


@contextmanager
def handling_warnings(handler: Callable[[Diagnostic], None]) -> Generator[None]:
    token = _handler.set(handler)
    try:
        yield
    finally:
        _handler.reset(token)


def nested_locations(location: Attribute) -> Iterator[Attribute]:
    """`location` and every location inside it, outermost first."""
    yield location
    if isinstance(location, NameLoc):
        yield from nested_locations(location.location)
    elif isinstance(location, CallSiteLoc):
        yield from nested_locations(location.callee)
    elif isinstance(location, FusedLoc):
        for part in cast("ArrayAttr[Attribute]", location.locations).data:
            yield from nested_locations(part)


def file_position(location: Attribute) -> FileLineColLoc | None:
    return next((x for x in nested_locations(location) if isinstance(x, FileLineColLoc)), None)


def source_position(op: Operation) -> LocationAttr:
    """Where `op` was read from. The parser notes it when the text gives another `loc(...)`."""
    return op.__dict__.get("source_position", op.location)


def node_name(op: Operation) -> str | None:
    """The name of the ONNX node that `op` is, or was lowered from."""
    if (given := op.attributes.get("onnx_node_name")) is not None:
        return str(getattr(given, "data", given))
    names = (x.desc.data for x in nested_locations(op.location) if isinstance(x, NameLoc))
    return next(names, None)
