import numpy as np

from . import each_float, floats, ints

X = floats(2, 2, 5, 6)


def image(rank, channels=2):
    return floats(2, channels, *(7, 6, 5)[:rank])


def conv(x, weight, stride=1, pad=0, dilation=1, groups=1, extra=None):
    transposed = extra is not None
    bias = floats(weight.shape[1] * groups if transposed else len(weight), dtype=x.dtype)
    strides, pads, dilations, extras = (
        [n] * (x.ndim - 2) for n in (stride, pad, dilation, extra or 0)
    )
    return x, weight, bias, strides, pads, dilations, transposed, extras, groups


CASES = {
    "convolution": [
        *[conv(x, x[:, :, :3, :2].copy(), 2, 1) for x in each_float(2, 2, 5, 6)],
        *[conv(image(r, 4), floats(6, 2, *[2] * r), 2, 1, 2, 2) for r in (1, 2, 3)],
        *[conv(image(r, 4), floats(4, 3, *[3] * r), 2, 1, 2, 2, extra=1) for r in (1, 2, 3)],
        *[
            conv(image(r, 4), floats(4, 1, *[3] * r), s, 2, d, 4)
            for r in (1, 2, 3)
            for s, d in ((1, 1), (2, 1), (1, 2))
        ],
        conv(image(2, 4), floats(8, 1, 3, 3), 1, 1, 1, 4),
        conv(X, floats(3, 2, 1, 1)),
        conv(X, floats(3, 2, 1, 1), 2, 1),
        conv(X, floats(2, 3, 2, 2), 2, extra=0),
        conv(ints(1, 2, 5), ints(3, 2, 2)),
        conv(floats(0, 2, 5), floats(3, 2, 2)),
        # Large enough to be computed in blocks.
        conv(floats(2, 6, 70, 61) / 9, floats(4, 6, 3, 3), 1, 1),
        conv(floats(2, 21, 40, 41) / 9, floats(21, 1, 5, 5), 1, 2, 1, 21),
        conv(floats(1, 21, 80, 81) / 9, floats(21, 1, 3, 5), 2, 2, 1, 21),
        conv(floats(1, 4, 9000) / 9, floats(4, 2, 9), 1, 1, 3, 2),
    ],
    "pad": [
        (X, [1, 2, -1, 3], "constant", 1.5),
        (ints(3), [-1, 2]),
        (floats(), []),
        *[
            (image(rank), widths * rank, mode)
            for mode in ("reflect", "replicate", "circular")
            for rank in (1, 2, 3)
            for widths in ([1, 4], [-2, 3], [2, -1], [-1, -1])
        ],
        (floats(2, 4), [-3, 3], "reflect"),
        (floats(2, 4), [-5, 3], "replicate"),
        (floats(2, 4), [4, 4], "circular"),
    ],
    "constant_pad_nd": [(X, [0, 1, 2, -5, 1, 0], -np.inf), (ints(2), [1, 1], 2**62 + 1)],
    "upsample_nearest2d": [
        (X, [10, 12]),
        (X, [7, 4]),
        (floats(1, 1, 5, 70), [5, 140], 1.1, 2.01),
        (X, [8, 15], 1.7, 2.5),
        (X, [5, 12], 1.1, 2.1),
    ],
    "upsample_bilinear2d": [
        *[(X, size, corners) for size in ([10, 12], [3, 1], [5, 7]) for corners in (False, True)],
        (X, [8, 15], False, 1.7, 2.5),
        (X, [5, 12], False, 1.1, 2.1),
    ],
    "grid_sampler": [
        (image(rank), floats(2, *[3] * rank, rank), mode, padding, corners)
        for rank, modes in ((2, 3), (3, 2))
        for mode in range(modes)
        for padding in range(3)
        for corners in (False, True)
    ],
}
REFUSED = {
    "convolution": [
        conv(X, floats(2, 3, 1, 1)),
        conv(X, floats(2, 2, 6, 1)),
        conv(X, floats(2, 2, 1, 1), pad=-1),
        conv(X, floats(2, 2, 1, 1, dtype=np.float64)),
        conv(X, floats(2, 2, 1, 1), 2, extra=2),
        conv(floats(1, 1, 2, 2, 2, 2), floats(1, 1, 1, 1, 1, 1)),
    ],
    "pad": [
        (X, [6, 0, 0, 0], "reflect"),
        (X, [7, 0, 0, 0], "circular"),
        (X, [1, 1], "replicate"),
        (floats(3), [1, 1], "reflect"),
        (X, [1, 1, 1, 1], "reflect", 1.0),
        (X, [-7, 9]),
        (X, [1]),
        (X > 0, [1, 1, 1, 1], "replicate"),
    ],
    "max_pool2d": [(X, [3, 3], [1, 1], [2, 0]), (X, [3, 3], [1, 1], [2, 2], [2, 2]), (X, [6, 1])],
    "max_pool1d": [(ints(1, 1, 4), [2])],
    "avg_pool2d": [(X, [2, 2], [1, 1], [2, 0])],
    "avg_pool3d": [(floats(1, 1, 2, 2, 2), [3] * 3, [1] * 3, [1] * 3)],
}
for rank in (1, 2, 3):
    WINDOWS = [[[n] * rank for n in numbers] for numbers in ((3, 2, 1), (2, 3, 1), (4, 3, 0))]
    TIED = np.where(image(rank) > 3, np.nan, np.where(image(rank) < 0, -np.inf, 1))
    CASES[f"max_pool{rank}d max_pool{rank}d_with_indices"] = [
        *[(image(rank), *w, [1] * rank, ceil) for w in WINDOWS for ceil in (False, True)],
        (image(rank), *WINDOWS[0], [2] * rank, True),
        (image(rank)[0], [2] * rank),
        (TIED, *WINDOWS[0]),
    ]
    CASES[f"max_pool{rank}d_with_indices"] = [(image(rank).astype(np.int8), *WINDOWS[0])]
    CASES[f"avg_pool{rank}d"] = [
        (image(rank), *w, ceil, count)
        for w in WINDOWS
        for ceil in (False, True)
        for count in (False, True)
    ] + [(image(rank), *WINDOWS[0], True, True, 5)] * (rank > 1)
    CASES[f"reflection_pad{rank}d replication_pad{rank}d"] = [
        (image(rank), [2, 1] * rank),
        (image(rank)[0], [-1, 3] * rank),
    ]
