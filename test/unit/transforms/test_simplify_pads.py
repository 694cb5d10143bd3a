"""Random pads before random windows: whatever is merged or folded, no value may change."""

import random

import numpy as np

import xdsl_onnx
from support import assert_same, parse_model
from xdsl_onnx.text import parse_module, to_text


def random_graph(rng):
    lines, name = [], "x"
    mode, fill = (
        rng.choice(["constant"] * 4 + ["reflect", "edge", "wrap"]),
        rng.choice(["0", "0", "-inf"]),
    )
    for index in range(rng.randint(1, 2)):
        widths = [rng.randint(0, 1), rng.randint(0, 1)]
        after = widths if rng.random() < 0.8 else [rng.randint(-1, 2), 0]
        lines += [
            f"p{index} = Constant<value_ints = {[0, 0, *widths, 0, 0, *after]}>()",
            f"f{index} = Constant<value = float {{{fill}}}>()",
            f'v{index} = Pad<mode = "{mode}">({name}, p{index}, f{index})',
        ]
        name = f"v{index}"
    kernel = rng.randint(2, 4)
    window = f"strides = {[rng.randint(1, 3)] * 2}, pads = {[rng.randint(0, 1)] * 4}"
    pool = f"{window}, kernel_shape = {[kernel] * 2}, ceil_mode = {rng.randint(0, 1)}"
    averages = [f"AveragePool<{pool}, count_include_pad = {n}>({name})" for n in (0, 1)]
    zero_windows = [f"Conv<{window}>({name}, w)", *averages]
    last = rng.choice([f"MaxPool<{pool}>({name})", *zero_windows * (fill == "0")])
    size = rng.choice(["5, 6", "H, W"])
    signature = f"(float[1, 1, {size}] x, float[1, 1, 2, 2] w) => (float[A, B, C, D] y)"
    return f"g {signature} {{ {' '.join(lines)} y = {last} }}"


def test_values_stay_and_many_pads_go():
    rng, numbers = random.Random(0), np.random.default_rng(0)
    inputs = [
        numbers.normal(-2, 1, shape).astype(np.float32) for shape in [(1, 1, 5, 6), (1, 1, 2, 2)]
    ]
    without_pads = 0
    for _ in range(200):
        module = xdsl_onnx.load(parse_model(random_graph(rng)))
        text = to_text(xdsl_onnx.lower(module))
        without_pads += "aten.pad" not in text
        assert_same(xdsl_onnx.run(parse_module(text), inputs), xdsl_onnx.run(module, inputs))
    assert 50 < without_pads < 150
