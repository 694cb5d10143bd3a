import numpy as np

from . import EXTREMES, F16, I32, U8, bools, each_float, floats, ints

a = np.array
FLOATS = [*each_float(3, 4), floats(), floats(0, 2), EXTREMES]
BYTES = a([-128, -7, -1, 1, 5, 127], np.int8)
WIDE = a([1, 2], np.uint32)
PAIRS = [
    *[(x, x[::-1].copy()) for x in each_float(3, 4)],
    (floats(2, 1, 3), floats(4, 1)),
    (EXTREMES[:, None], EXTREMES),
    (BYTES[:, None], BYTES[[0, 1, 3, 4, 5]]),
    (BYTES, a([3], np.uint8)),
    (ints(3), floats(3, dtype=np.float16)),
    (floats(3, dtype=np.float16), floats(dtype=np.float64)),
    (BYTES, a(3)),
    (floats(), a(3)),
]
NUMBERS = [(x, n) for x in (*each_float(5), BYTES, EXTREMES, floats()) for n in (2, -3, 0.75)]
COMPARISONS = "eq ne lt le gt ge"


def overloads(names, overload):
    return " ".join(f"{name}.{overload}" for name in names.split())


CASES = {
    overloads(f"add sub mul div remainder fmod {COMPARISONS}", "Tensor"): PAIRS,
    "maximum minimum logical_and logical_or logical_xor pow.Tensor_Tensor": PAIRS,
    overloads(f"add sub rsub mul div remainder {COMPARISONS}", "Scalar"): NUMBERS,
    overloads(f"add mul {COMPARISONS}", "Scalar"): [
        (a([0, 44, 200], np.uint8), 300),
        (a([0.1, 0.2], np.float16), 0.1),
        (bools(4), 1),
    ],
    "add.Tensor sub.Tensor": [(floats(3), floats(2, 3), 2.5), (BYTES, BYTES, 3)],
    "add.Tensor mul.Tensor maximum eq.Tensor": [(bools(8), bools(8, seed=1))],
    "mul.Scalar div.Scalar": [(a([0.01, 300], np.float16), 1e5)],
    "rsub.Scalar": [(floats(3), 2, 3)],
    "div.Tensor_mode": [(*pair, mode) for pair in PAIRS for mode in ("floor", "trunc", None)],
    "div.Scalar_mode": [
        (*pair, mode) for pair in NUMBERS[:3] + NUMBERS[12:] for mode in ("floor", "trunc")
    ],
    "pow.Tensor_Scalar": [
        *[(x, n) for x in (EXTREMES, floats()) for n in (0, 1, 2, 3, 0.5, -0.5, -1, 1.7)],
        *[(BYTES, n) for n in (0, 2, 5, 2.0)],
    ],
    "pow.Tensor_Tensor": [(EXTREMES, a(0.5, np.float32))],
    "pow.Scalar": [(2, floats(3)), (2.5, ints(3)), (3, ints(3, low=0))],
    overloads("bitwise_and bitwise_or bitwise_xor", "Tensor"): [
        (bools(8), bools(8, seed=1)),
        (WIDE, WIDE + 1),
        (BYTES, ints(6)),
    ],
    "bitwise_left_shift.Tensor bitwise_right_shift.Tensor": [
        (BYTES[:, None], a([0, 1, 7, 8, 70, -1], np.int8)),
        (a([255, 3], np.uint8), a([1, 9], np.uint8)),
    ],
    "bitwise_not logical_not": [(bools(4),), (BYTES,)],
    "clamp": [
        (x, *ends) for x in (EXTREMES, BYTES) for ends in ((-1, 2), (None, 0.5), (3, 1), (0, None))
    ],
    "clamp.Tensor": [(EXTREMES, EXTREMES[:, None], None), (ints(4), floats(), floats(2, 1))],
    "where.self": [(bools(2, 1), floats(3), ints(3)), (bools(), ints(), ints(2, dtype=np.int8))],
    "masked_fill.Scalar": [(floats(2, 3), bools(3), -np.inf), (ints(3), bools(2, 3), 2.7)],
    "abs neg ceil floor round trunc sign relu erf isnan isinf logical_not exp expm1 log log1p sqrt"
    " log2 log10 rsqrt reciprocal sigmoid"
    " sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh": [
        (x,) for x in (*FLOATS, ints(5, dtype=np.int8))
    ],
    "leaky_relu elu silu mish softplus hardswish hardsigmoid": [(x,) for x in FLOATS],
    "gelu": [(x, how) for x in (*FLOATS[:-1], EXTREMES[3:]) for how in ("none", "tanh")],
    "relu6 hardtanh": [(x,) for x in (*FLOATS, BYTES)],
    "hardtanh": [(x, *ends) for x in (EXTREMES, BYTES) for ends in ((-1.5, 2.5), (3, 1))],
    "leaky_relu": [(EXTREMES, 2.0)],
    "elu": [(floats(9), 1.5, 2, 0.5)],
    "softplus": [(floats(9), 2, 1)],
    "prelu": [(floats(2, 3, 4), floats(3)), (floats(4), floats(1)), (floats(), floats(1))],
    "to.dtype": [
        (floats(9) * 9, U8),
        (ints(4) << 31, I32),
        (EXTREMES, 11),
        (a([1 + 2**-11 + 2**-30, 1e9]), F16),
        *[(EXTREMES * scale, code) for code in (15, 23, 24, 25, 26) for scale in (1, 1000)],
        (np.broadcast_to(floats(), (2, 3)), I32),
    ],
}
REFUSED = {
    "add.Tensor sub.Tensor maximum lt.Tensor bitwise_left_shift.Tensor": [(WIDE, WIDE)],
    "add.Tensor": [(floats(2), floats(3)), (ints(2), ints(2), 0.5)],
    "mul.Tensor eq.Tensor": [(WIDE, ints(2))],
    "sub.Tensor": [(bools(2), bools(2))],
    "remainder.Tensor fmod.Tensor": [(ints(2), a([1, 0]))],
    "div.Scalar_mode": [(ints(2), 0, "floor"), (ints(2), 1, "up")],
    "pow.Tensor_Scalar": [(ints(2), -1)],
    "clamp": [(BYTES, 0, 300), (BYTES, None, None)],
    "masked_fill.Scalar": [(floats(2, dtype=np.float16), bools(2), -1e9), (ints(2), ints(2), 0)],
    "neg abs relu": [(bools(2),), (WIDE,)],
    "gelu leaky_relu hardswish": [(ints(2),)],
    "prelu": [(floats(2, 3), floats(2))],
}
