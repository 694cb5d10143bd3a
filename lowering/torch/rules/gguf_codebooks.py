"""The lattices of GGUF's IQ formats.

They are thousands of numbers, which ONNX publishes only as its reference operator. So they are
read off by decoding blocks that name each entry in turn, with a scale of one and no signs.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ....dialects.diagnostics import Unsupported

if TYPE_CHECKING:
    from numpy.typing import NDArray


class _Layout(NamedTuple):
    format: str
    block_bytes: int
    entries: int
    unit: float
    """The block's scale under which an entry comes out as it is."""
    low_bytes: range | list[int]
    """Where each index has its low byte."""
    high_words: range = range(0)
    """The 16-bit words that hold the other bits of the indices."""
    spread: int = 0
    """Such a word, if those bits are 1 in each index."""
    offset: float = 0


_LAYOUTS = {
    "iq2xxs": _Layout("iq2_xxs", 66, 256, 8, [at for at in range(2, 66) if (at - 2) % 8 < 4]),
    "iq2xs": _Layout("iq2_xs", 74, 512, 8, range(2, 66, 2), range(2, 66, 2), 0x100),
    "iq2s": _Layout("iq2_s", 82, 1024, 8, range(2, 34), range(66, 74, 2), 0x5555),
    "iq3xxs": _Layout("iq3_xxs", 98, 256, 4, range(2, 66)),
    "iq3s": _Layout("iq3_s", 110, 512, 1, range(2, 66), range(66, 74, 2), 0xFFFF),
    "iq1s": _Layout("iq1_s", 50, 2048, 1, range(2, 34), range(34, 50, 2), 0o1111, 0.125),
}


@cache
def codebook(name: str) -> NDArray[Any]:
    """A row for each entry."""
    import numpy as np
    from onnx import helper
    from onnx.reference import ReferenceEvaluator

    layout = _LAYOUTS[name]
    indices = np.arange(layout.entries).reshape(-1, len(layout.low_bytes))
    blocks = np.zeros((len(indices), layout.block_bytes), np.uint8)
    blocks.view("<f2")[:, 0] = layout.unit
    high_words = [at // 2 for at in layout.high_words]
    blocks.view("<u2")[:, high_words] = indices[:, :1] // 256 * layout.spread
    blocks[:, list(layout.low_bytes)] = indices % 256
    node = helper.make_node(
        "DequantizePacked", ["x"], ["y"], format=f"gguf:{layout.format}", shape=[len(blocks), 256]
    )
    try:
        outputs: Any = ReferenceEvaluator(node).run(None, {"x": blocks.reshape(-1)})  # pyright: ignore[reportUnknownMemberType]
    except NotImplementedError:
        raise Unsupported(f"needs the {name} codebook, which this version of onnx lacks") from None
    return outputs[0].reshape(layout.entries, -1) - layout.offset
