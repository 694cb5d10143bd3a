"""Protobuf's wire format, read in place.

The protobuf library copies every weight while it parses, and ONNX's generated classes take
longer to import than most models take to lower.
"""

from __future__ import annotations

from typing import Any

_FIXED_WIDTHS = {1: 8, 5: 4}


class Malformed(Exception):
    """The bytes are no protobuf message of the expected kind."""


def _varint(data: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            value &= (1 << 64) - 1
            return value - (value >> 63 << 64), position
    raise Malformed


class Message:
    """One message's fields by number: varints as signed integers, the rest as views."""

    __slots__ = ("fields",)

    def __init__(self, data: memoryview) -> None:
        fields: dict[int, list[Any]] = {}
        position, end = 0, len(data)
        try:
            while position < end:
                key = data[position]
                position += 1
                if key > 0x7F:
                    key, position = _varint(data, position - 1)
                value: int | memoryview
                if key & 5 == 0:  # A varint, or a length.
                    value = data[position]
                    position += 1
                    if value > 0x7F:
                        value, position = _varint(data, position - 1)
                else:
                    value = _FIXED_WIDTHS[key & 7]
                if key & 7:
                    if not 0 <= value <= end - position:
                        raise Malformed
                    value, position = data[position : position + value], position + value
                if key >> 3 in fields:
                    fields[key >> 3].append(value)
                else:
                    fields[key >> 3] = [value]
        except (IndexError, KeyError):
            raise Malformed from None
        self.fields = fields

    def __contains__(self, number: int) -> bool:
        return number in self.fields

    def views(self, number: int) -> list[memoryview]:
        values = self.fields.get(number, [])
        for value in values:
            if type(value) is int:
                raise Malformed
        return values

    def joined(self, number: int) -> memoryview:
        """A field's bytes. Protobuf defines a message sent in parts as their concatenation."""
        parts = self.views(number)
        return parts[0] if len(parts) == 1 else memoryview(b"".join(parts))

    def message(self, number: int) -> Message:
        return Message(self.joined(number))

    def messages(self, number: int) -> list[Message]:
        return list(map(Message, self.views(number))) if number in self.fields else []

    def strings(self, number: int) -> list[str]:
        return [str(view, "utf-8", "backslashreplace") for view in self.views(number)]

    def string(self, number: int) -> str:
        if number not in self.fields:
            return ""
        return str(self.views(number)[-1], "utf-8", "backslashreplace")

    def integers(self, number: int) -> list[int]:
        """A repeated varint field, packed or not."""
        result: list[int] = []
        for value in self.fields.get(number, ()):
            if type(value) is int:
                result.append(value)
                continue
            position = 0
            try:
                while position < len(value):
                    item, position = _varint(value, position)
                    result.append(item)
            except IndexError:
                raise Malformed from None
        return result

    def integer(self, number: int) -> int:
        return (self.integers(number) or [0])[-1]
