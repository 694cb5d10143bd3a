"""Arithmetic at the edges: signs, zeros, NaN, and integers that floats cannot hold."""

import numpy as np
import pytest

from support import iota, lowered_text, node_model, parse_model, run_both, run_node
from xdsl_onnx import Error

TOP = 2**64 - 1


@pytest.mark.parametrize("constant", [(), [1], [0, 1]])
@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_integer_division_truncates(dtype, constant):
    a, b = dtype([9, -9, 9, -9, -1]), dtype([4, 4, -4, -4, 5])
    assert run_node("Div", [a, b], constant=constant).tolist() == [2, -2, -2, 2, 0]


def test_integers_beyond_float64_stay_exact():
    a, three = np.int64([2**62 + 5, -(2**62) - 5]), np.int64(3)
    third = (2**62 + 5) // 3
    assert run_node("Div", [a, three], constant=[1]).tolist() == [third, -third]
    assert run_node("Pow", [np.int64([3]), np.uint8([39])]).tolist() == [3**39]


def test_uint64_division_and_remainder():
    values = [1, 2, 3, 10, 2**32 + 1, 2**63 - 1, 2**63, 2**63 + 1, TOP - 1, TOP]
    operands = [np.uint64([0, *values])[:, None], np.uint64(values)]
    assert run_node("Div", operands).tolist() == [[a // b for b in values] for a in [0, *values]]
    assert run_node("Mod", operands).tolist() == [[a % b for b in values] for a in [0, *values]]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64])
def test_unsigned_types_wrap_and_keep_their_order(dtype):
    top = np.iinfo(dtype).max
    x = dtype([0, 5, top])
    assert run_node("Add", [x, dtype(top)], constant=[1]).tolist() == [top, 4, top - 1]
    assert run_node("Sub", [dtype(1), x], constant=[0]).tolist() == [1, top - 3, 2]
    assert run_node("Mul", [x, x]).tolist() == [0, 25, 1]
    assert run_node("Max", [x, dtype([7])]).tolist() == [7, 7, top]
    assert run_node("Clip", [x, dtype(1), dtype(top - 1)], constant=[1, 2]).tolist() == [
        1,
        5,
        top - 1,
    ]
    assert run_node("Abs", [x]).tolist() == [0, 5, top]
    assert run_node("Sign", [x]).tolist() == [0, 1, 1]


@pytest.mark.parametrize(("fmod", "expected"), [(0, [2, -2, 1]), (1, [-1, 1, 1])])
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_mod_takes_the_sign_of_one_operand(dtype, fmod, expected):
    assert run_node("Mod", [dtype([-7, 7, 7]), dtype([3, -3, 3])], fmod=fmod).tolist() == expected


def test_zeros_have_the_right_sign():
    rest = run_node("Mod", [np.float32([0, -4, -0.0]), np.float32([-2, 2, np.inf])])
    assert np.signbit(rest).tolist() == [True, False, False]
    assert not np.signbit(run_node("Add", [np.float32([-0.0]), np.float32(0)], constant=[1]))


def test_nan_passes_through_sign_max_and_clip():
    x = np.float32([np.nan, -3])
    np.testing.assert_equal(run_node("Sign", [x]), [np.nan, -1])
    np.testing.assert_equal(run_node("Max", [np.float32(0), x]), [np.nan, 0])
    np.testing.assert_equal(run_node("Clip", [x, np.float32(0)], constant=[1]), [np.nan, 0])


@pytest.mark.parametrize(
    ("base", "exponent", "expected"),
    [
        (np.int32([2, 1, -1]), np.int32(-3), [0, 1, -1]),
        (np.int32([10, 16]), np.float32(0.5), [3, 4]),
        (np.float32([-np.inf, 9]), np.float32([0.5, 1]), [np.inf, 9]),
        (np.float32([-1]), np.int64(2**24 + 1), [-1]),
        (np.float16([-1]), np.int16(2049), [-1]),
        (np.float16([-2, 3]), np.float64(3), [-8, 27]),
    ],
)
@pytest.mark.parametrize("constant", [(), [1]])
def test_pow_of_mixed_types(base, exponent, expected, constant):
    assert run_node("Pow", [base, exponent], constant=constant).tolist() == expected


@pytest.mark.parametrize("constant", [(), [1], [1, 2]])
def test_clip_bounds_may_be_absent_or_crossed(constant):
    x, two, four = iota(5), np.float32(2), np.float32(4)
    assert run_node("Clip", [x, two, None], constant=constant).tolist() == [2, 2, 3, 4, 5]
    assert run_node("Clip", [x, None, two], constant=constant).tolist() == [1, 2, 2, 2, 2]
    assert run_node("Clip", [x, four, two], constant=constant).tolist() == [2] * 5


def test_a_constant_of_one_element_still_broadcasts():
    assert run_node("Add", [np.int64([1, 2]), np.int64([[3]])], constant=[1]).tolist() == [[4, 5]]


def test_sums_of_halves_round_once():
    big = np.float16([60000])
    assert run_node("Mean", [big, big]).tolist() == [60000]
    assert run_node("Sum", [big, big, -big]).tolist() == [60000]


def test_elementwise_operators_need_no_rank():
    model = parse_model("""g (float[] x) => (float[] y) {
        one = Constant <value = float {1}> ()
        a = Sub (one, x)  b = Abs (a)  c = PRelu (a, b)  y = Max (c, a)
    }""")
    assert run_both(model, [iota(1, 2)])[0].tolist() == [[0, -1]]


def test_an_unknown_fmod_is_refused():
    with pytest.raises(Error, match="has fmod 2"):
        lowered_text(node_model("Mod", [iota(1), iota(1)], fmod=2)[0])


@pytest.mark.parametrize("constant", [(), (1,)])
def test_minus_infinity_to_the_power_of_a_half(constant):
    y = run_node("Pow", [np.float32([-np.inf, 4]), np.float32(0.5)], constant=constant)
    assert y.tolist() == [np.inf, 2]
