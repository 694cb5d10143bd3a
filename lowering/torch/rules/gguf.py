"""DequantizePacked: the block formats of GGUF. All blocks are decoded at once, one to a row."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F32, I32, I64
from ....dialects.onnx import ops
from ..builder import Aten, Tensor, aten_of
from .elements import result_dtype
from .gguf_codebooks import codebook
from .packing import digits, numbers, quotient
from .registry import lowers
from .storage import unfolded

_NON_LINEAR = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]
_DOUBLED_FLOAT4 = [sign * size for sign in (1, -1) for size in (0, 1, 2, 3, 4, 6, 8, 12)]


class Blocks(NamedTuple):
    """Each method gives a row for each block. Positions and counts are in bytes."""

    data: Tensor
    length: int

    def bytes(self, start: int, count: int) -> Tensor:
        return _columns(self.data, start, count).to(I32)

    def signed(self, start: int, count: int) -> Tensor:
        return (self.bytes(start, count) + 128) % 256 - 128

    def words(self, start: int, count: int, size: int) -> Tensor:
        return numbers(self.bytes(start, count), 256, size)

    def half(self, start: int) -> Tensor:
        return _as_half(self.words(start, 2, 2))

    def planes(self, start: int, count: int, run: int, powers: Sequence[int]) -> list[Tensor]:
        """Runs of bytes and the powers, to broadcast as [block, run, power, byte]."""
        runs = self.bytes(start, count).reshape([self.data.size(0), count // run, 1, run])
        return [runs, aten_of(self.data).constant([[power] for power in powers], I32)]

    def fields(self, start: int, count: int, bits: int, run: int = 1) -> Tensor:
        """Each run of bytes gives the lowest field of every byte, then the next, and so on."""
        runs, powers = self.planes(start, count, run, [2**i for i in range(0, 8, bits)])
        return aten_of(self.data).flatten(runs // powers % 2**bits, 1)

    def spread(self, values: Tensor) -> Tensor:
        """One value for each group of elements, repeated for all in the group."""
        aten, (blocks, groups) = aten_of(values), values.shape
        shape = [blocks, groups, self.length // groups]
        return aten.flatten(aten.broadcast_to(aten.unsqueeze(values, 2), shape), 1)


def _columns(x: Tensor, start: int, count: int) -> Tensor:
    return aten_of(x).slice(x, 1, start, start + count)


def _as_half(bits: Tensor) -> Tensor:
    """By arithmetic, as torch-mlir cannot compile a view of other bits."""
    steps = [2.0 ** (max(exponent, 1) - 25) for exponent in range(31)] + [math.inf]
    aten, magnitude = aten_of(bits), bits % 2**15
    significand = aten.where(magnitude < 2**10, magnitude, bits % 2**10 + 2**10)
    value = _looked_up([*steps, *(-step for step in steps)], bits // 2**10) * significand
    return aten.choose(magnitude > 31 * 2**10, math.nan, value)


def _looked_up(table: Any, indices: Tensor) -> Tensor:
    """An entry of the table may be a row of several values."""
    aten = aten_of(indices)
    return aten.flatten(aten.index(aten.constant(table, F32), [indices.to(I64)]), 1)


def _codebook(name: str, indices: Tensor) -> Tensor:
    return _looked_up(codebook(name), indices)


def _even_signs(codes: Tensor) -> Tensor:
    """Seven bits give eight signs, of which an even number are negative."""
    full = [code + code.bit_count() % 2 * 128 for code in range(128)]
    return _looked_up([[(-1) ** (code >> bit) for bit in range(8)] for code in full], codes)


def _five_bits(b: Blocks, start: int) -> Tensor:
    return b.fields(start + 4, 16, 4, 16) + b.fields(start, 4, 1) * 16


def _q2_k(b: Blocks) -> Tensor:
    scales, floors = b.half(80) * (b.bytes(0, 16) % 16), b.half(82) * (b.bytes(0, 16) // 16)
    return b.spread(scales) * b.fields(16, 64, 2, 32) - b.spread(floors)


def _q3_k(b: Blocks) -> Tensor:
    scales = b.fields(96, 8, 4, 8) + b.fields(104, 4, 2, 4) * 16 - 32
    return b.spread(b.half(108) * scales) * (
        b.fields(32, 64, 2, 32) + b.fields(0, 32, 1, 32) * 4 - 4
    )


def _with_six_bit_scales(b: Blocks, codes: Tensor) -> Tensor:
    halves = b.bytes(4, 8) % 64, b.fields(12, 4, 4, 4) + b.bytes(4, 8) // 64 * 16
    scales, floors = (aten_of(codes).cat([_columns(x, at, 4) for x in halves], 1) for at in (0, 4))
    return b.spread(b.half(0) * scales) * codes - b.spread(b.half(2) * floors)


def _q6_k(b: Blocks) -> Tensor:
    codes = b.fields(0, 128, 4, 64) + b.fields(128, 64, 2, 32) * 16 - 32
    return b.spread(b.half(208) * b.signed(192, 16)) * codes


def _iq4_xs(b: Blocks) -> Tensor:
    scales = b.fields(4, 4, 4) + b.fields(2, 2, 2) * 16 - 32
    return b.spread(b.half(0) * scales) * _looked_up(_NON_LINEAR, b.fields(8, 128, 4, 16))


def _tq1_0(b: Blocks) -> Tensor:
    def trits(start: int, count: int, each: int) -> Tensor:
        runs, powers = b.planes(start, count, count, [3**i for i in range(each)])
        return aten_of(runs).flatten(runs * powers % 256 * 3 // 256, 1)

    return b.half(52) * (
        aten_of(b.data).cat([trits(0, 32, 5), trits(32, 16, 5), trits(48, 4, 4)], 1) - 1
    )


def _mxfp4(b: Blocks) -> Tensor:
    scales = _looked_up([2.0 ** (exponent - 128) for exponent in range(256)], b.bytes(0, 1))
    return scales * _looked_up(_DOUBLED_FLOAT4, b.fields(1, 16, 4, 16))


def _nvfp4(b: Blocks) -> Tensor:
    halves = [math.ldexp(m + 8 * (e > 0), max(e, 1) - 11) for e in range(16) for m in range(8)]
    scales = _looked_up([*halves[:127], 0, *halves], b.bytes(0, 4))
    return b.spread(scales) * _looked_up(_DOUBLED_FLOAT4, b.fields(4, 32, 4, 8))


def _lattice(b: Blocks, scales: Tensor, step: float, points: Tensor, signs: Tensor) -> Tensor:
    return b.spread(b.half(0) * (scales + 0.5) * step) * points * signs


def _xxs(b: Blocks, points: Tensor, words: Tensor, step: float) -> Tensor:
    return _lattice(
        b,
        quotient(words, aten_of(words).constant(2**28, I64)),
        step,
        points,
        _even_signs(digits(words, 128, 4)),
    )


def _iq2_xxs(b: Blocks) -> Tensor:
    indices, words = (
        aten_of(b.data).slice(b.words(2, 64, 4), 1, first, None, 2) for first in (0, 1)
    )
    return _xxs(b, _codebook("iq2xxs", digits(indices, 256, 4)), words, 0.25)


def _iq2_xs(b: Blocks) -> Tensor:
    words = b.words(2, 64, 2)
    points, signs = _codebook("iq2xs", words % 512), _even_signs(words // 512)
    return _lattice(b, b.fields(66, 8, 4), 0.25, points, signs)


def _iq2_s(b: Blocks) -> Tensor:
    points = _codebook("iq2s", b.bytes(2, 32) + b.fields(66, 8, 2) * 256)
    return _lattice(b, b.fields(74, 8, 4), 0.25, points, 1 - b.fields(34, 32, 1) * 2)


def _iq3_s(b: Blocks) -> Tensor:
    points = _codebook("iq3s", b.bytes(2, 64) + b.fields(66, 8, 1) * 256)
    return _lattice(b, b.fields(106, 4, 4), 2, points, 1 - b.fields(74, 32, 1) * 2)


def _iq1(b: Blocks, unit: Tensor, scales: Tensor, indices: Tensor, downwards: Tensor) -> Tensor:
    points = _codebook("iq1s", indices) + b.spread(0.125 - downwards * 0.25)
    return b.spread(unit * (scales * 2 + 1)) * points


def _iq1_s(b: Blocks) -> Tensor:
    words = b.words(34, 16, 2)
    indices = b.bytes(2, 32) + digits(words, 8, 4) * 256
    return _iq1(b, b.half(0), words // 2**12 % 8, indices, words // 2**15)


def _iq1_m(b: Blocks) -> Tensor:
    words, nibbles = b.words(48, 8, 2), b.fields(32, 16, 4)
    unit = _as_half(numbers(words // 2**12, 16, 4))
    return _iq1(b, unit, digits(words, 8, 4), b.bytes(0, 32) + nibbles % 8 * 256, nibbles // 8)


# The elements and the bytes of a block, and how to decode it.
_FORMATS: dict[str, tuple[int, int, Callable[[Blocks], Tensor]]] = {
    "q1_0": (128, 18, lambda b: b.half(0) * (b.fields(2, 16, 1) * 2 - 1)),
    "q2_0": (64, 18, lambda b: b.half(0) * (b.fields(2, 16, 2) - 1)),
    "q4_0": (32, 18, lambda b: b.half(0) * (b.fields(2, 16, 4, 16) - 8)),
    "q4_1": (32, 20, lambda b: b.half(0) * b.fields(4, 16, 4, 16) + b.half(2)),
    "q5_0": (32, 22, lambda b: b.half(0) * (_five_bits(b, 2) - 16)),
    "q5_1": (32, 24, lambda b: b.half(0) * _five_bits(b, 4) + b.half(2)),
    "q8_0": (32, 34, lambda b: b.half(0) * b.signed(2, 32)),
    "q8_1": (32, 36, lambda b: b.half(0) * b.signed(4, 32)),
    "q2_k": (256, 84, _q2_k),
    "q3_k": (256, 110, _q3_k),
    "q4_k": (256, 144, lambda b: _with_six_bit_scales(b, b.fields(16, 128, 4, 32))),
    "q5_k": (
        256,
        176,
        lambda b: _with_six_bit_scales(b, b.fields(48, 128, 4, 32) + b.fields(16, 32, 1, 32) * 16),
    ),
    "q6_k": (256, 210, _q6_k),
    "q8_k": (
        256,
        292,
        lambda b: aten_of(b.data).view(b.words(0, 4, 4).to(I32), F32) * b.signed(4, 256),
    ),
    "iq1_s": (256, 50, _iq1_s),
    "iq1_m": (256, 56, _iq1_m),
    "iq2_xxs": (256, 66, _iq2_xxs),
    "iq2_xs": (256, 74, _iq2_xs),
    "iq2_s": (256, 82, _iq2_s),
    "iq3_xxs": (
        256,
        98,
        lambda b: _xxs(b, _codebook("iq3xxs", b.bytes(2, 64)), b.words(66, 32, 4), 0.5),
    ),
    "iq3_s": (256, 110, _iq3_s),
    "iq4_nl": (32, 18, lambda b: b.half(0) * _looked_up(_NON_LINEAR, b.fields(2, 16, 4, 16))),
    "iq4_xs": (256, 136, _iq4_xs),
    "tq1_0": (256, 54, _tq1_0),
    "tq2_0": (256, 66, lambda b: b.half(64) * (b.fields(0, 64, 2, 32) - 1)),
    "mxfp4": (32, 17, _mxfp4),
    "nvfp4": (64, 36, _nvfp4),
}


@lowers(ops.DequantizePacked)
def dequantize_packed(aten: Aten, op: ops.DequantizePacked, x: Tensor) -> Tensor:
    family, _, name = op.format.partition(":")
    if family != "gguf" or name not in _FORMATS:
        raise Invalid(f"has an unknown format, {op.format!r}")
    length, size, decode = _FORMATS[name]
    if not op.shape or min(op.shape) < 0 or op.shape[-1] % length:
        raise Invalid(f"has shape {op.shape}, whose rows are not whole blocks of {length}")
    blocks = unfolded(x).reshape([math.prod(op.shape) // length, size])
    if blocks.numel == 0:
        return aten.zeros(op.shape, result_dtype(op))
    return decode(Blocks(blocks, length)).reshape(op.shape).to(result_dtype(op))
