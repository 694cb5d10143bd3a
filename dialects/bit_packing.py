"""Elements of under 8 bits, as a stream that fills each byte from its lowest bit."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def unpack_bits(data: bytes | memoryview, bits: int, count: int) -> NDArray[np.uint8]:
    """The first `count` elements, a byte each."""
    import numpy as np

    packed = np.frombuffer(data, np.uint8)
    if 8 % bits:
        stream = np.unpackbits(packed, count=count * bits, bitorder="little")
        return np.packbits(stream.reshape(count, bits), axis=1, bitorder="little").reshape(count)
    codes = np.empty((len(packed), 8 // bits), np.uint8)
    for place in range(8 // bits):
        np.right_shift(packed, place * bits, out=codes[:, place])
    codes &= (1 << bits) - 1
    return codes.reshape(-1)[:count]


def pack_bits(data: bytes | memoryview, bits: int) -> NDArray[np.uint8]:
    """From elements that take a byte each. `bits` divides 8, and spare bits are zero."""
    import numpy as np

    codes, per_byte = np.frombuffer(data, np.uint8), 8 // bits
    packed = np.zeros(-(-len(codes) // per_byte), np.uint8)
    for place in range(per_byte):
        part = codes[place::per_byte] & (1 << bits) - 1
        packed[: len(part)] |= part << place * bits
    return packed
