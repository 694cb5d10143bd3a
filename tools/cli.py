"""What the commands share: exit statuses, printed diagnostics, and no tracebacks."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from io import StringIO
from typing import TYPE_CHECKING, Any

from . import TRACEBACK_SWITCH

if TYPE_CHECKING:
    from ..dialects.diagnostics import Diagnostic

DONE, FAILED, WRONG_USAGE, INTERRUPTED = 0, 1, 2, 130

# Python's last collection would walk the whole module only to free memory that is going anyway.
atexit.register(gc.freeze)


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        from importlib.metadata import version

        print(f"{parser.prog} {version('xdsl-onnx')} (xDSL {version('xdsl')})")
        parser.exit()


def add_version(parser: ArgumentParser) -> None:
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")


def run_command(
    parser: ArgumentParser,
    command: Callable[[Namespace], int],
    arguments: Callable[[], Sequence[str]] = lambda: sys.argv[1:],
) -> int:
    """Parse the command line, run `command` and give the exit status.

    An `Error` is printed, under the name of the file in `args.input` if it has no place of its own.
    """
    from ..dialects.diagnostics import handling_warnings
    from ..support.files import recording_files
    from ..support.progress import showing_progress
    from .plugins import loading_plugins
    from .reporting import Reporter

    sys.stderr = sys.stderr or StringIO()  # None if the shell has closed it.
    reporter = Reporter(parser.prog)
    try:
        with recording_files(), loading_plugins(sys.argv[1:]):
            args = parser.parse_args(_with_flags_attached(arguments()))
            name = str(getattr(args, "input", None) or parser.prog)
            reporter = Reporter("<stdin>" if name == "-" else name)
            with handling_warnings(reporter.warn), showing_progress():
                status = command(args)
        if sys.stdout:  # None if the shell has closed it.
            sys.stdout.flush()
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else FAILED if stop.code else DONE
    except BrokenPipeError:
        # The reader has what it wanted. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return DONE
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        reporter.report(diagnostics_of(error))
        return FAILED
    return status


def _with_flags_attached(arguments: Sequence[str]) -> list[str]:
    """argparse would take a value that starts with a dash for a flag of ours."""
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in ("--iree-flag", "--link"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def diagnostics_of(error: Exception) -> list[Diagnostic]:
    """What to tell the user about any exception."""
    from xdsl.utils.exceptions import DiagnosticException

    from ..dialects.diagnostics import Diagnostic, Error

    if isinstance(error, Error):
        return error.diagnostics
    if os.environ.get(TRACEBACK_SWITCH):
        raise error
    if isinstance(error, MemoryError):
        return [Diagnostic("out of memory")]
    if isinstance(error, RecursionError):
        return [Diagnostic("the input nests too deeply")]
    reason = str(error).strip().partition("\n")[0]
    if isinstance(error, DiagnosticException | OSError):
        return [Diagnostic(reason)]
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    hint = f"set {TRACEBACK_SWITCH}=1 for details"
    return [Diagnostic(f"internal error at {where}: {type(error).__name__}: {reason} ({hint})")]
