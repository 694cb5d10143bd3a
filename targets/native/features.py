"""Where a CPU tells that it has a feature: a word from `@rt.cpu.read`, and the bits in it."""

from __future__ import annotations

from .machine import Machine

_HWCAP = 0
_LEAF_1_ECX, _LEAF_7_EBX, _LEAF_7_ECX, _LEAF_7_1_EAX, _EXTENDED_ECX, _XCR0 = 6, 9, 10, 12, 18, 20
_BITS = {
    "neon": (_HWCAP, 1),
    "lse": (_HWCAP, 8),
    "fullfp16": (_HWCAP, 10),
    "dotprod": (_HWCAP, 20),
    "sse3": (_LEAF_1_ECX, 0),
    "ssse3": (_LEAF_1_ECX, 9),
    "fma": (_LEAF_1_ECX, 12),
    "cx16": (_LEAF_1_ECX, 13),
    "sse4.1": (_LEAF_1_ECX, 19),
    "sse4.2": (_LEAF_1_ECX, 20),
    "crc32": (_LEAF_1_ECX, 20),
    "movbe": (_LEAF_1_ECX, 22),
    "popcnt": (_LEAF_1_ECX, 23),
    "xsave": (_LEAF_1_ECX, 26),
    "avx": (_LEAF_1_ECX, 28),
    "f16c": (_LEAF_1_ECX, 29),
    "bmi": (_LEAF_7_EBX, 3),
    "avx2": (_LEAF_7_EBX, 5),
    "bmi2": (_LEAF_7_EBX, 8),
    "avx512f": (_LEAF_7_EBX, 16),
    "avx512dq": (_LEAF_7_EBX, 17),
    "avx512cd": (_LEAF_7_EBX, 28),
    "avx512bw": (_LEAF_7_EBX, 30),
    "avx512vl": (_LEAF_7_EBX, 31),
    "avx512vbmi": (_LEAF_7_ECX, 1),
    "avx512vbmi2": (_LEAF_7_ECX, 6),
    "avx512vnni": (_LEAF_7_ECX, 11),
    "avxvnni": (_LEAF_7_1_EAX, 4),
    "sahf": (_EXTENDED_ECX, 0),
    "lzcnt": (_EXTENDED_ECX, 5),
}
# The operating system must also save the wider registers.
_SAVED_REGISTERS = {"avx": 0x6, "avx512f": 0xE6}


def feature_tests(machine: Machine) -> list[tuple[str, int, int]]:
    """The name, word and bits of all that code for `machine` needs."""
    names = [feature.removeprefix("+") for feature in machine.features.split(",") if feature]
    tests = [(name, _BITS[name][0], 1 << _BITS[name][1]) for name in names]
    return tests + [(name, _XCR0, bits) for name, bits in _SAVED_REGISTERS.items() if name in names]
