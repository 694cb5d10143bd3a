"""Comparisons and bit operations."""

import numpy as np
import pytest

from support import run_node


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Less", [0, 0, 1]),
        ("LessOrEqual", [0, 1, 1]),
        ("Equal", [0, 1, 0]),
        ("GreaterOrEqual", [1, 1, 0]),
        ("Greater", [1, 0, 0]),
    ],
)
@pytest.mark.parametrize("constant", [(), [0]])
def test_comparisons_of_uint64_across_the_sign_bit(name, expected, constant):
    operands = [np.uint64(2**63), np.uint64([2**63 - 1, 2**63, 2**63 + 1])]
    assert run_node(name, operands, constant=constant).tolist() == expected


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64, np.int8, np.int64])
def test_shifts_by_any_count(dtype):
    info = np.iinfo(dtype)
    bits, value = info.bits, info.min + 3 if info.min else info.max
    counts = [0, 1, bits - 1, bits, info.max]
    operands = [dtype(value), dtype(counts)]
    right = run_node("BitShift", operands, direction="RIGHT")
    assert right.tolist() == [value >> min(count, bits) for count in counts]
    left = run_node("BitShift", operands, direction="LEFT")
    assert [n % 2**bits for n in left.tolist()] == [
        (value << min(n, bits)) % 2**bits for n in counts
    ]


def test_bitwise_not_keeps_the_width():
    assert run_node("BitwiseNot", [np.uint16([0, 0xFF00])]).tolist() == [0xFFFF, 0xFF]


@pytest.mark.parametrize("negative", [0, 1])
@pytest.mark.parametrize("positive", [0, 1])
def test_is_inf_by_sign(negative, positive):
    x = np.float16([-np.inf, np.nan, 65504, np.inf])
    found = run_node("IsInf", [x], detect_negative=negative, detect_positive=positive)
    assert found.tolist() == [negative, 0, 0, positive]


def test_where_broadcasts_all_three():
    operands = [np.array([[True], [False]]), np.uint32([1, 2**32 - 1]), np.uint32(7)]
    assert run_node("Where", operands, dynamic=True).tolist() == [[1, 2**32 - 1], [7, 7]]
