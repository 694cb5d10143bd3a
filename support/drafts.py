"""Files that take their name only once they are complete."""

from __future__ import annotations

import os
import stat
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .signals import at_any_end


@contextmanager
def draft_of(path: str | os.PathLike[str]) -> Generator[BinaryIO]:
    """A file that becomes `path` if the block succeeds, and is removed otherwise."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp")
    with at_any_end(lambda: draft.unlink(missing_ok=True)):
        with draft.open("xb") as file:
            yield file
        if target.exists():
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)
