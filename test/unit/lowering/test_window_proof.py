"""Every one-dimensional window up to the bounds below, and random ones in more dimensions.

Both the lowering and the onnx interpreter are held to `window_spec`, with static and dynamic
sizes. A seeded slice runs by default, and `make prove` runs them all.
"""

import itertools
import os
import random

import numpy as np
import pytest
import window_spec

import xdsl_onnx
from support import node_model

SIZES, KERNELS, STRIDES, DILATIONS = range(1, 8), range(1, 5), range(1, 4), range(1, 4)
PADS, OUTPUT_SIZES, PAD_WIDTHS = range(5), range(1, 13), range(-4, 9)
AUTO_PADS = [{"auto_pad": mode} for mode in ("SAME_UPPER", "SAME_LOWER", "VALID")]
EXHAUSTIVE = bool(os.environ.get("XDSL_ONNX_EXHAUSTIVE"))
OPERATORS = {
    "MaxPool": ("MaxPool", {}),
    "MaxPool-values": ("MaxPool", {}),
    "AveragePool": ("AveragePool", {"count_include_pad": 0}),
    "AveragePool-with-pads": ("AveragePool", {"count_include_pad": 1}),
    "LpPool": ("LpPool", {"p": 3}),
    "Conv": ("Conv", {}),
    "ConvTranspose": ("ConvTranspose", {}),
}


def chosen(cases, count):
    cases = list(cases)
    return cases if EXHAUSTIVE else random.Random(0).sample(cases, count)


def paddings(op, stride):
    explicit = [{"pads": list(pair)} for pair in itertools.product(PADS, PADS)]
    if op == "Conv":
        return explicit + AUTO_PADS
    if op != "ConvTranspose":
        return explicit + [{**pads, "ceil_mode": 1} for pads in explicit] + AUTO_PADS
    modes = [{}, *AUTO_PADS[:2]]
    sized = [{**mode, "output_shape": [size]} for mode in modes for size in OUTPUT_SIZES]
    return [
        {**p, "output_padding": [n]} for p in explicit + AUTO_PADS + sized for n in range(stride)
    ]


def plane(rng, shape):
    """Few distinct values, so that ties occur, and all negative, so that a zero fill shows."""
    return rng.integers(-6, 0, shape).astype(np.float32)


def assert_as_specified(module, inputs, expected, case):
    for got, want in zip(xdsl_onnx.run(module, inputs), expected, strict=True):
        assert got.shape == (1, 1, *want.shape), case
        defined = ~np.isnan(want)
        assert np.allclose(got[0, 0][defined], want[defined], 1e-5, 1e-5), (case, got, want)


def check_window(name, attrs, shapes, rng):
    """One lowering for each shape, and one with dynamic sizes for all. Gives the cases run."""
    op, results = OPERATORS[name][0], 2 if name == "MaxPool" else 1
    attrs = attrs | OPERATORS[name][1]
    weights = rng.integers(1, 9, attrs["kernel_shape"]).astype(np.float32)
    rest = [weights[None, None]] * op.startswith("Conv") + [np.float32([5])] * (
        op == "ConvTranspose"
    )
    dynamic, count = None, 0
    for shape in shapes:
        x = plane(rng, shape)
        if op == "ConvTranspose":
            expected = window_spec.transposed(x, attrs, weights, 5)
        else:
            expected = window_spec.forward(op, x, attrs, weights if op == "Conv" else None)
        if expected is None:
            continue
        options = {"results": results, "constant": (1, 2), **attrs}
        model, inputs = node_model(op, [x[None, None], *rest], **options)
        if dynamic is None:
            unsized = node_model(op, [x[None, None], *rest], dynamic=True, **options)[0]
            dynamic = xdsl_onnx.lower(xdsl_onnx.load(unsized))
        module = xdsl_onnx.load(model)
        for side in (module, xdsl_onnx.lower(module), dynamic):
            assert_as_specified(side, inputs, expected[:results], (name, attrs, x))
        count += 1
    return count


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", OPERATORS)
def test_every_window_in_one_dimension(name, kernel, record_property):
    windows = (
        {"kernel_shape": [kernel], "strides": [stride], "dilations": [dilation], **padding}
        for stride, dilation in itertools.product(STRIDES, DILATIONS)
        for padding in paddings(OPERATORS[name][0], stride)
    )
    rng, shapes = np.random.default_rng(0), [(size,) for size in SIZES]
    count = sum(check_window(name, attrs, shapes, rng) for attrs in chosen(windows, 5))
    record_property("cases", count)
    assert count > 10


@pytest.mark.parametrize("rank", [2, 3])
@pytest.mark.parametrize("name", OPERATORS)
def test_random_windows_in_more_dimensions(name, rank):
    rng, op, count = np.random.default_rng(rank), OPERATORS[name][0], 0

    def ints(low, high, count=rank):
        return rng.integers(low, high + 1, count).tolist()

    for _ in range(200 if EXHAUSTIVE else 12):
        attrs = {
            "kernel_shape": ints(1, 3),
            "strides": ints(1, 3),
            "dilations": ints(1, rng.integers(1, 3)),
        }
        explicit = [{"pads": ints(0, 2, 2 * rank)}, {"pads": ints(0, 1) * 2}] * 2
        attrs |= (explicit + AUTO_PADS)[rng.integers(7)]
        if op == "ConvTranspose":
            attrs["output_padding"] = [int(rng.integers(stride)) for stride in attrs["strides"]]
        elif op != "Conv" and "pads" in attrs:
            attrs["ceil_mode"] = int(rng.integers(2))
        if op == "MaxPool":
            attrs["storage_order"] = int(rng.integers(2))
        count += check_window(name, attrs, [ints(1, 5), ints(3, 6)], rng)
    assert count > 10


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_every_pad_in_one_dimension(mode, record_property):
    count = 0
    for size, before, after in chosen(itertools.product(SIZES, PAD_WIDTHS, PAD_WIDTHS), 40):
        x = np.arange(1, size + 1, dtype=np.float32)
        if (row := window_spec.padded_row(x, before, after, mode, 9)) is None:
            continue
        operands = [x[None, None], np.array([before, after]), np.float32(9), np.array([-1])]
        for constant, dynamic in itertools.product([(1, 2, 3), (3,), ()], [(), (0,)]):
            model, inputs = node_model(
                "Pad", operands, constant=constant, dynamic=dynamic, mode=mode
            )
            module = xdsl_onnx.load(model)
            for side in (module, xdsl_onnx.lower(module)):
                assert_as_specified(side, inputs, [np.array(row)], (size, before, after, constant))
        count += 1
    record_property("cases", count)
    assert count > 20
