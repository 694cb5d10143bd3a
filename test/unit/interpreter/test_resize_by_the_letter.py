"""Resize against its specification in exact fractions, one output element at a time.

The kernel and the rule both go axis by axis through taps and weights, so they could share a slip.
"""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from support import node_model, run_both

HALF = Fraction(1, 2)
TRANSFORMATIONS = {
    "half_pixel": lambda i, n, m, s, roi: (i + HALF) / s - HALF,
    "half_pixel_symmetric": lambda i, n, m, s, roi: (
        n * (1 - m / (s * n)) / 2 + (i + HALF) / s - HALF
    ),
    "pytorch_half_pixel": lambda i, n, m, s, roi: (i + HALF) / s - HALF if m > 1 else 0,
    "align_corners": lambda i, n, m, s, roi: Fraction(i * (n - 1), m - 1) if m > 1 else 0,
    "asymmetric": lambda i, n, m, s, roi: i / s,
    "tf_crop_and_resize": lambda i, n, m, s, roi: (
        (n - 1) * (roi[0] + (roi[1] - roi[0]) * Fraction(i, m - 1) if m > 1 else sum(roi) / 2)
    ),
}
"""Where element `i` of `m` lies among the `n` that are resized by `s`."""
TIE_BREAKS = {
    "round_prefer_floor": lambda j, at: (abs(j - at), j),
    "round_prefer_ceil": lambda j, at: (abs(j - at), -j),
    "floor": lambda j, at: (j > at, abs(j - at)),
    "ceil": lambda j, at: (j < at, abs(j - at)),
}
ROI = (Fraction(-1, 4), Fraction(7, 8))
FILL = 9.0


def keys_cubic(t, a):
    if t < 1:
        return (a + 2) * t**3 - (a + 3) * t**2 + 1
    return a * t**3 - 5 * a * t**2 + 8 * a * t - 4 * a if t < 2 else 0


def shares(at, size, scale, options):
    """How much each element of an axis gives to the point `at`."""
    if options["mode"] == "nearest":
        order = TIE_BREAKS[options["nearest_mode"]]
        return {min(range(size), key=lambda j: order(j, at)): 1}
    found = dict.fromkeys(range(size), 0)
    for j in range(size) if options["exclude_outside"] else range(-25, size + 25):
        t = abs(j - at) * (min(scale, 1) if options["antialias"] else 1)
        cubic = keys_cubic(t, Fraction(options["cubic_coeff_a"]))
        found[min(max(j, 0), size - 1)] += max(1 - t, 0) if options["mode"] == "linear" else cubic
    return {j: share / sum(found.values()) for j, share in found.items()}


def resized(x, scales, options):
    name = options["coordinate_transformation_mode"]
    shape = [math.floor(n * s) for n, s in zip(x.shape, scales)]
    points = [
        [TRANSFORMATIONS[name](i, n, m, s, ROI) for i in range(m)]
        for n, m, s in zip(x.shape, shape, scales)
    ]
    y = np.full(shape, FILL, np.float32)
    for index in np.ndindex(*shape):
        place = [axis[i] for axis, i in zip(points, index)]
        if name != "tf_crop_and_resize" or all(0 <= at <= n - 1 for at, n in zip(place, x.shape)):
            rows, columns = map(shares, place, x.shape, scales, [options] * 2)
            cells = itertools.product(rows.items(), columns.items())
            y[index] = sum(int(x[r, c]) * a * b for (r, a), (c, b) in cells)
    return y


@pytest.mark.parametrize("transformation", TRANSFORMATIONS)
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(mode, transformation):
    random = np.random.default_rng([len(mode), len(transformation)])
    for turn, nearest_mode in enumerate(TIE_BREAKS):
        options = {
            "mode": mode,
            "coordinate_transformation_mode": transformation,
            "nearest_mode": nearest_mode,
            "antialias": int(mode != "nearest" and turn >= 2),
            "exclude_outside": int(mode != "nearest" and turn % 2),
            "cubic_coeff_a": float(random.choice([-0.75, -0.5])),
            "extrapolation_value": FILL,
        }
        x = random.integers(-9, 9, random.integers(3, 6, 2)).astype(np.float32)
        roi = np.float32([ROI[0]] * 2 + [ROI[1]] * 2)
        if transformation == "tf_crop_and_resize" or random.integers(2):
            sizes = random.integers(1, 8, 2)
            scales = [Fraction(int(m), n) for m, n in zip(sizes, x.shape)]
            operands = [x, roi, None, sizes]
        else:
            factors = random.choice([0.5, 0.75, 1.25, 1.5, 2], 2)
            scales, operands = list(map(Fraction, factors)), [x, None, np.float32(factors)]
        (y,) = run_both(*node_model("Resize", operands, constant=(1, 2, 3), **options))
        np.testing.assert_allclose(y, resized(x, scales, options), 1e-5, 1e-5, err_msg=str(options))
