"""The files that ship a model: a library or object file, its header, and perhaps its weights."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ...dialects.diagnostics import Error
from ...support.drafts import draft_of
from ...support.progress import waiting
from ..description import VERSION
from ..saving import Opener, write_files
from . import codegen, linking
from .header import header_text
from .interface import WEIGHTS, exported_names, interface_ir
from .machine import Machine
from .runtime.elf import Elf
from .translated import Translated

_Chunks = Iterable[bytes | memoryview]
_WEIGHTS_SECTION = ".rodata.weights"
_PLACEHOLDER = f'\n@{WEIGHTS} = private constant i8 1, section "{_WEIGHTS_SECTION}", align 64'
_MOST_INSIDE = 1_900_000_000
"""Bytes of weights. Code must reach across them to its data, with offsets of 32 bits."""
_FILE_HEADER = 256


class Shipment:
    """It refuses at once what could not be written, before the wait for the compiler."""

    def __init__(
        self,
        path: Path,
        machine: Machine,
        weights: Path | None = None,
        link: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        if (suffix := path.suffix.lower()) not in (".so", ".o"):
            raise Error(f"native code is saved as *.so or *.o, not as {path}")
        if link and suffix == ".o":
            raise Error("an object file is not linked, so nothing can be linked into it")
        self._path, self._header, self._weights = path, path.with_suffix(".h"), weights
        if weights and os.path.realpath(weights) in map(os.path.realpath, (path, self._header)):
            raise Error(f"cannot write two outputs to {weights}")
        self._machine, self._link = machine, [os.fspath(each) for each in link]
        self._linker = linking.find_linker(machine) if suffix == ".so" else None
        self._prefix = _identifier(path.stem)

    def write(self, translated: Translated, opener: Opener = draft_of) -> None:
        weights = translated.weights.data
        if self._weights is None and weights.nbytes > _MOST_INSIDE:
            size = f"{weights.nbytes / 1e9:.1f} GB of weights"
            raise Error(f"{size} do not fit in a library: give them a file with --weights")
        name = self._weights and self._weights.name
        description = codegen.describe(translated, self._prefix, name)
        files: dict[Path, _Chunks] = {}
        if self._weights:
            start = _weights_header(weights)
            files[self._weights] = [start, weights]
            interface = interface_ir(description, self._machine, start, len(start) + weights.nbytes)
        else:
            interface = interface_ir(description, self._machine)
            interface += _PLACEHOLDER
        with waiting("generating machine code"):
            image = codegen.object_file(translated, self._machine, interface, self._prefix)
        code: _Chunks = [image]
        if self._weights is None:  # As text, LLVM would take minutes over them.
            code = [Elf(image).with_section_at_end(_WEIGHTS_SECTION, weights.nbytes), weights]
        files[self._header] = [header_text(description, self._machine).encode()]
        files[self._path] = self._linked(self._linker, code) if self._linker else code
        write_files(files, opener)

    def _linked(self, linker: list[str], code: _Chunks) -> Iterator[bytes]:
        with TemporaryDirectory() as folder:
            object_file, library = Path(folder, "model.o"), Path(folder, "model.so")
            with object_file.open("wb") as file:
                file.writelines(code)
            with waiting("linking"):
                exports = exported_names(self._prefix)
                linking.link(linker, object_file, self._link, exports, library)
            object_file.unlink()
            with library.open("rb") as file:
                yield from iter(partial(file.read, 1 << 20), b"")


def _identifier(stem: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]", "_", stem)
    return f"model_{name}" if name[0].isdigit() else name


def _weights_header(weights: memoryview) -> bytes:
    """That of a safetensors file with one tensor, whose name tells it from any other."""
    name = f"native{VERSION}.{hashlib.sha256(weights).hexdigest()}"
    tensor = {"dtype": "U8", "shape": [weights.nbytes], "data_offsets": [0, weights.nbytes]}
    text = json.dumps({name: tensor}).ljust(_FILE_HEADER - 8).encode()
    return len(text).to_bytes(8, "little") + text
