import numpy as np

from . import EXTREMES, F64, I32, bools, each_float, floats, ints

X, ONE, EMPTY, BYTES = floats(2, 3, 4), floats(), floats(2, 0), ints(3, 40, dtype=np.int8)
ALONG = [
    *[(x, 1) for x in each_float(2, 3, 4)],
    (X, -1),
    (ONE, 0),
    (EXTREMES[::-1].copy(), 0),
    (EXTREMES[2:], 0),
    (EMPTY.T, 1),
]
OVER = [*[(x, [dim]) for x, dim in ALONG], (X, [0, -1], True), (floats(300, 2), [0])]
CHANNELS = [floats(3, seed=1), floats(3, seed=2), floats(3), abs(floats(3, seed=3))]
NONE = [None] * 4

CASES = {
    "sum.dim_IntList mean.dim amax amin logsumexp": OVER,
    "sum.dim_IntList mean.dim": [(X, None), (X, [], True), (EMPTY, [1]), (BYTES, [1], False, F64)],
    "sum.dim_IntList amax": [(BYTES, [1]), (bools(2, 5), [1]), (X, [])],
    "logsumexp": [(np.full(3, -np.inf), [0]), (EMPTY, [1])],
    "prod.dim_int argmax argmin max.dim min.dim any.dim all.dim": [*ALONG, (BYTES, 1, True)],
    "argmax argmin": [(X,), (X, None, True)],
    "any.dim all.dim": [(bools(4, 2), 1), (EMPTY, 1), (bools(4, 2).astype("uint8"), 0)],
    "cumsum cumprod logcumsumexp softmax.int log_softmax.int": [*ALONG, (EMPTY, 1)],
    "cumsum cumprod": [(BYTES, 0), (BYTES, 1, I32), (bools(4), 0)],
    "softmax.int log_softmax.int": [(BYTES, 0, F64)],
    "var.correction": [(X, [1]), (X, None, 0, True), (X + 1000, [0, 2], 0), (floats(1), [0])],
    "linalg_vector_norm": [(X, order, [1], True) for order in (2, 1, 0, 3, -1, np.inf, -np.inf)]
    + [(x,) for x in each_float(5)],
    "matmul": [
        *[(x, x.T) for x in each_float(3, 4)],
        (X, floats(4)),
        (floats(3), X),
        (floats(4), floats(4)),
        (floats(4), floats(4, 2)),
        (X, floats(5, 1, 4, 2)),
        (BYTES, BYTES.T),
        (EMPTY, EMPTY.T),
    ],
    "linear": [(X, floats(5, 4), floats(5)), (floats(4), floats(5, 4)), (X, floats(4))],
    "linalg_det": [(floats(2, 3, 3),), (floats(2, 2, dtype=np.float64),)],
    "batch_norm instance_norm": [
        (X, *CHANNELS, False, 0.1, 1e-3, False),
        (X, *CHANNELS[:2], None, None, True, 0.1, 1e-3, False),
        (floats(2, 3, 2, 2, dtype=np.float16), *NONE, True, 0.1, 1e-3, False),
    ],
    "batch_norm": [(floats(2, 3), None, None, *CHANNELS[2:], False, 0.1, 1e-3, False)],
    "group_norm": [(X, 3, *CHANNELS[:2]), (floats(2, 4, 3), 2)],
    "layer_norm": [
        (X, [4], floats(4), floats(4, seed=1)),
        *[(x, [3, 4]) for x in each_float(2, 3, 4)],
    ],
    "rms_norm": [(X, [4], floats(4), 0.1), *[(x / 100, [3, 4]) for x in each_float(2, 3, 4)]],
}
REFUSED = {
    "amax amin": [(EMPTY, [1]), (X, [0, 0]), (X, [3])],
    "argmax max.dim": [(EMPTY, 1)],
    "mean.dim": [(BYTES, [0])],
    "softmax.int": [(BYTES, 0)],
    "matmul": [(X, X), (X, ints(4)), (ONE, ONE), (bools(2), bools(2))],
    "layer_norm": [(X, [3]), (X, [4], floats(1))],
    "group_norm": [(X, 2)],
    "batch_norm": [(X, *NONE, False, 0.1, 1e-3, False)],
}
