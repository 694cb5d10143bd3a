import numpy as np

from . import bools, each_float, floats, ints

Q, K, V = floats(2, 4, 3, 5), floats(2, 4, 6, 5), floats(2, 4, 6, 2)

CASES = {
    "scaled_dot_product_attention": [
        *[(x / 4, x / 4, x) for x in each_float(2, 3, 4)],
        (Q, K, V, bools(2, 1, 3, 6)),
        (Q, K, V, np.zeros((3, 6), bool)),
        (Q, K, V, floats(4, 1, 6), 0.0, False, 0.3),
        (Q, K, V, None, 0.0, True),
        (Q, K[:1], V[:1]),
        (Q, K[:, :2], V[:, :2], None, 0.0, False, None, True),
    ]
}
REFUSED = {
    "scaled_dot_product_attention": [
        (Q, V, V),
        (Q, K, V, ints(3, 6)),
        (Q, K[:, :2], V[:, :2]),
        (Q, K[:, :3], V[:, :3], None, 0.0, False, None, True),
    ]
}
