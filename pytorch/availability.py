"""PyTorch is optional, and wordy."""

import io
import logging
import warnings
from collections.abc import Generator
from contextlib import contextmanager, redirect_stderr
from importlib import import_module

from ..dialects.diagnostics import Error


def require_torch() -> None:
    try:
        import_module("torch")
    except ImportError as error:
        raise Error(f"this needs PyTorch: pip install 'xdsl-onnx[torch]' ({error})") from None


def first_line(error: BaseException) -> str:
    """PyTorch's messages go on for pages."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def quiet() -> Generator[None]:
    """Export logs, warns and prints whole graphs, of which users need one line."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(level)
