"""`--plugin`: Python code whose passes, rules and kernels count for one command."""

from __future__ import annotations

import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException

from ..dialects.diagnostics import Error
from ..support.extensions import plugins_in_use, undoings
from ..support.files import Kind, open_input
from . import TRACEBACK_SWITCH

_FLAGS = ("--plugin", "--load-pass-plugin")
_FLAG = re.compile(r"--?(?:plugin|load-pass-plugin)(?:=(.*))?", re.DOTALL)


def add_argument(parser: ArgumentParser) -> None:
    """The flags that let a command run other people's code. One gives `trusted`."""
    parser.add_argument(
        "--trusted", action="store_true", help="read a .pt2 archive, which runs the code in it"
    )
    parser.add_argument(
        *_FLAGS,
        action="append",
        metavar="FILE.py",
        help="run this Python file, or import this module, for its passes, rules and kernels",
    )


@contextmanager
def loading_plugins(arguments: Sequence[str]) -> Generator[None]:
    """Those that a command line names. They come first, since their passes are flags."""
    before, path = len(plugins_in_use), list(sys.path)
    try:
        for source in dict.fromkeys(_sources(arguments)):
            _load(source)
        yield
    finally:
        for module in reversed(plugins_in_use[before:]):
            if module.__name__ in undoings:
                for undo in reversed(undoings.pop(module.__name__)):
                    undo()
                del sys.modules[module.__name__]
        if plugins_in_use[before:]:
            sys.path[:] = path
        del plugins_in_use[before:]


def _sources(arguments: Sequence[str]) -> Generator[str]:
    for argument, following in zip(arguments, [*arguments[1:], None]):
        if argument == "--":
            return
        if (flag := _FLAG.fullmatch(argument)) and (source := flag[1] or following):
            yield source


def _load(source: str) -> None:
    is_module = not source.endswith(".py") and all(map(str.isidentifier, source.split(".")))
    try:
        if is_module and not os.path.isfile(source):
            plugins_in_use.append(import_module(source))
            return
        with open_input(source, Kind.PLUGIN) as file:
            code = compile(file.read(), source, "exec", dont_inherit=True)
        module = ModuleType(f"_xdsl_onnx_plugin_{len(plugins_in_use)}")
        module.__file__ = source
        sys.modules[module.__name__], undoings[module.__name__] = module, []
        plugins_in_use.append(module)
        sys.path.append(os.path.dirname(os.path.abspath(source)))  # For the modules beside it.
        exec(code, vars(module))
    except Exception as error:
        if os.environ.get(TRACEBACK_SWITCH):
            raise
        raise _failure(f"plugin {source} failed", source, error) from error


@contextmanager
def blaming_its_author(pass_: ModulePass) -> Generator[None]:
    """An exception in another package's pass is reported at a line of that pass."""
    module = type(pass_).__module__
    try:
        yield
    except (DiagnosticException, MemoryError, BrokenPipeError):
        raise
    except Exception as error:
        if module.startswith(("xdsl.", "xdsl_onnx.")) or os.environ.get(TRACEBACK_SWITCH):
            raise
        filename = getattr(sys.modules.get(module), "__file__", None)
        raise _failure("internal error", filename, error, f", in pass '{pass_.name}'") from error


def _failure(subject: str, filename: str | None, error: Exception, within: str = "") -> Error:
    """An exception in a user's code, with the last line of their file that it went through."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == filename]
    where = f" at {os.path.basename(filename or '')}:{lines[-1]}" if lines else ""
    reason = str(error).strip().partition("\n")[0]
    hint = f" (set {TRACEBACK_SWITCH}=1 for details)" if lines else ""
    return Error(f"{subject}{where}{within}: {type(error).__name__}: {reason}{hint}")
