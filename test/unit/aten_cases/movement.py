import numpy as np

from . import EXTREMES, F16, F32, F64, I32, I64, U8, bools, floats, ints

a = np.array
X, ONE, EMPTY = floats(2, 3, 4), floats(), floats(2, 0, 4)
INDEX = ints(2, 2, 3, low=0, high=3)
TIES = a([[1, np.nan, 1, 3, np.nan, -np.inf, 3]], np.float32)
REDUCTIONS = ("sum", "prod", "mean", "amax", "amin")

CASES = {
    "reshape": [(X, [4, -1]), (ONE, [1, 1]), (EMPTY, [0, 7]), (floats(1), [])],
    "flatten.using_ints": [(X,), (X, 1, -1), (ONE,), (EMPTY, 0, 1)],
    "permute": [(X, [2, 0, -2]), (ONE, [])],
    "transpose.int": [(X, 0, -1), (ONE, 0, -1)],
    "unsqueeze": [(X, -1), (X, 1), (ONE, 0)],
    "squeeze.dim": [(X, 0), (floats(2, 1), -1), (ONE, 0)],
    "squeeze": [(floats(1, 2, 1),), (floats(1),)],
    "select.int": [(X, 1, -1), (floats(3), 0, 2)],
    "slice.Tensor": [(X, 2, 1, 2**63 - 1, 2), (X, -1, -9, -1), (X, 1, 2, 1), (X, 0, None, None)],
    "flip": [(X, [0, -1]), (X, []), (ONE, [0])],
    "broadcast_to": [(floats(3, 1), [2, -1, 4]), (ONE, [0, 2])],
    "repeat": [(X, [2, 1, 0, 3]), (X, [1, 2, 3]), (ONE, [2])],
    "cat": [([X, EMPTY, X], 1), ([ints(2), floats(3, dtype=np.float16)], -1)],
    "stack": [([X, X], -1), ([ints(), ONE], 0)],
    "slice_scatter": [(X, floats(2, 3, 2), 2, 1, None, 2), (X, EMPTY, 1, 2, 1)],
    "select_scatter": [(X, floats(2, 4), 1, -1), (floats(3), ONE, 0, 1)],
    "tril triu": [(X,), (X, 1), (bools(3, 3), -1), (X, 99), (EMPTY, -99)],
    "view.dtype": [(X, I32), (ints(2, 2), U8), (ints(), F64)],
    "index_select": [
        (X, 1, a([2, 0, 2])),
        (X, -1, a(1, np.int32)),
        (X.T, 0, a([3])),
        (X, 0, ints(0)),
    ],
    "embedding": [(floats(3, 2), INDEX), (floats(3, 2), a(1, np.int32), 1)],
    "gather": [(X, 1, INDEX), (X, -1, INDEX), (ONE, 0, a(0)), (X, 0, ints(0, 1, 1))],
    "scatter.src": [(X, 2, a([[[3, 0], [1, 2]]]), X * 2), (floats(3), 0, a([1]), floats(2))],
    "scatter_reduce.two": [
        (x, 1, INDEX, x[::-1].copy(), how, own)
        for x in (X, ints(2, 3, 4))
        for how in REDUCTIONS
        for own in (True, False)
    ],
    "index.Tensor": [(X, [a([[1], [-2]]), a([0, 2, -1])]), (floats(3), [a(1)])],
    "index_put": [
        (X, [a([1, -2]), a([0, 2])], floats(4)),
        (X, [a([1, 1])], ONE, True),
        (floats(3), [a(1)], ONE),
    ],
    "nonzero": [(bools(3, 4),), (EXTREMES,), (ONE,), (a(0),), (EMPTY,)],
    "sort": [(TIES, 1, True), (TIES,), (ints(3, 9), 0, True), (ONE,)],
    "topk": [(X, 2), (X, 1, 1, False), (X, 0, 0), (EXTREMES, 3)],
    "full": [([2, 3], 1.5), ([], 3), ([2], True), ([2], 2.7, I32), ([0], -1, U8)],
    "full_like": [(X, 2), (ints(2), 2.5), (X, 1, I64)],
    "arange.start_step": [
        (0, 5),
        (7, -2, -3),
        (0.5, 2, 0.4),
        (0, 9, 2, F16),
        (2**62, 2**62 + 3),
        (3, 3),
    ],
    "rand randn": [([2, 3],), ([], F64), ([4], F16)],
    "rand_like randn_like": [(X,), (ints(2), F32)],
    "multinomial": [(abs(floats(2, 5)), 7, True), (abs(floats(5)), 3)],
    "_shape_as_tensor size dim numel": [(X,), (ONE,), (EMPTY,)],
    "size.int": [(X, -1), (X, 0)],
    "item Bool.Tensor": [(ONE,), (a([0]),), (a(True),)],
    "prim.NumToTensor.Scalar Float.Scalar": [(3,), (2.5,)],
    "Int.bool": [(True,), (False,)],
    "add.int sub.int mul.int floordiv.int remainder.int prim.max.int prim.min.int eq.int ne.int"
    " lt.int ge.int": [(7, 2), (-7, 2), (7, -2), (3, 3)],
    "add.int mul.int": [(2**63 - 1, 2)],
    "len.t": [([X, X],)],
    "__getitem__.t": [([X, ONE], -1), ([X, ONE], 0)],
    "add.t": [([X], [ONE, X])],
    "unbind.int": [(X, 0), (X, -1), (EMPTY, 0)],
    "slice.t": [([X, ONE, X], 1, None, 1), ([X, ONE, X], -9, -1, 1)],
    "__is__ __isnot__": [(None, None), (X, None)],
}
REFUSED = {
    "reshape": [(X, [5, -1]), (X, [-2, 12]), (EMPTY, [0, -1])],
    "select.int": [(X, 1, 3), (X, 3, 0), (ONE, 0, 0)],
    "slice.Tensor": [(X, 0, 1, 0, -1)],
    "flip": [(X, [0, -3]), (a([1, 2], np.uint16), [0])],
    "broadcast_to": [(X, [3, 4]), (X, [-1, 2, 3, 4]), (X, [2, 1, 4])],
    "repeat": [(X, [2])],
    "cat": [([X, floats(2, 3)], 0), ([ONE], 0)],
    "slice_scatter": [(X, floats(1), 0, 0, 1)],
    "index_select": [
        (X, 0, a([-1])),
        (X, 0, a([2])),
        (X, 0, a([[0]])),
        (a([1, 2], np.uint32), 0, a([0, 1])),
        (X, 0, a([0], np.int8)),
    ],
    "embedding": [(floats(3, 2), a([-1])), (X, a([0]))],
    "gather": [(X, 1, -INDEX), (X, 1, a([0])), (X, 0, ints(1, 4, 1, low=0, high=1))],
    "scatter.src": [
        (X, 1, -INDEX, X),
        (X, 1, INDEX, ints(2, 3, 4)),
        (X, 1, INDEX, floats(1, 1, 1)),
    ],
    "index.Tensor": [(X, [a([2])])],
    "topk": [(X, 5)],
    "full": [([2], 300, U8), ([2], float("inf"), I32), ([-1], 0)],
    "arange.start_step": [(0, 3, 0), (3, 0, 1)],
    "item Bool.Tensor": [(X,)],
}
