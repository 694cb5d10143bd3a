"""The little of ELF that is needed here: the sections and symbols of a 64-bit file."""

from __future__ import annotations

import struct
from mmap import mmap
from typing import NamedTuple

_MAGIC = b"\x7fELF\x02\x01"
_MACHINES = {62: "x86_64", 183: "aarch64"}
_SECTION = struct.Struct("<IIQQQQ24x")
_SYMBOL = struct.Struct("<I2xH16x")
_SHARED_OBJECT = 3


class Section(NamedTuple):
    header: int
    """Where its header is in the file."""
    offset: int
    size: int


class Elf:
    """Raises ValueError for a file that is cut short, or is not ELF."""

    def __init__(self, image: bytes | mmap) -> None:
        if image[: len(_MAGIC)] != _MAGIC or len(image) < 64:
            raise ValueError("it is no ELF file")
        kind, machine, table, count, names = struct.unpack_from("<16xHH20xQ12xHH", image)
        if table + count * _SECTION.size > len(image) or names >= count:
            raise ValueError("it is cut short")
        self._image = image
        self.is_library = kind == _SHARED_OBJECT
        self.architecture = _MACHINES.get(machine, "another machine")
        headers = [table + index * _SECTION.size for index in range(count)]
        rows = [_SECTION.unpack_from(image, header) for header in headers]
        self.sections = {
            self._text(rows[names][4] + name): Section(header, offset, size)
            for header, (name, _, _, _, offset, size) in zip(headers, rows)
        }

    def contents(self, name: str) -> bytes:
        _, offset, size = self.sections[name]
        return self._image[offset : offset + size]

    def undefined_symbols(self) -> list[str]:
        names = self.sections[".strtab"].offset
        symbols = _SYMBOL.iter_unpack(self.contents(".symtab"))
        return [self._text(names + name) for name, section in symbols if name and not section]

    def with_section_at_end(self, name: str, size: int) -> bytes:
        """An object file whose section of that name is the `size` bytes to be written after it."""
        image = bytearray(self._image[:]) + bytes(-len(self._image) % 64)
        struct.pack_into("<QQ", image, self.sections[name].header + 24, len(image), size)
        return bytes(image)

    def _text(self, start: int) -> str:
        return self._image[start : self._image.find(b"\0", start)].decode(errors="replace")
