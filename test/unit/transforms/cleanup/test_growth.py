"""Neither the work nor the result grows faster than the model."""

import cProfile
import pstats

import numpy as np
import pytest
from cleanup_support import cleaned, model_of

from xdsl_onnx.transforms.canonicalize import Simplify


@pytest.mark.parametrize("operator", ["Concat<axis = 0>", "Add"])
def test_a_chain_over_many_open_sizes_takes_linear_work(operator):
    def calls(length):
        inputs = ", ".join(f"float[N{i}] x{i}" for i in range(length))
        links = " ".join(f"c{i + 1} = {operator}(c{i}, x{i})" for i in range(length))
        model, profile = (
            model_of(f"float[N] c0, {inputs}", links, 17, f"c{length}"),
            cProfile.Profile(),
        )
        profile.runcall(cleaned, model, Simplify())
        return pstats.Stats(profile).total_calls

    calls(2)  # The imports.
    assert calls(200) < 4.5 * calls(50)


@pytest.mark.parametrize(
    ("node", "weights"),
    [
        ("y# = Expand(k#, n)", {"n": [2000]}),
        ("t# = Gemm(x, w)  y# = Mul(t#, k#)", {}),
        ("y# = Tile(text, r#)", {"text": np.array(["a" * 900], object)}),
    ],
)
def test_all_rewrites_together_add_little(node, weights):
    numbers = {f"k{i}": i + 2.0 for i in range(20)} | {f"r{i}": [i + 2] for i in range(20)}
    body = " ".join(
        node.replace("#", f"{i}").replace("Gemm", f"Gemm<alpha = {i}.0>") for i in range(20)
    )
    outputs = " ".join(f"y{i}" for i in range(20))
    model = model_of("float[1,2] x", body, 17, outputs, w=(2, 1000), **numbers, **weights)
    result = cleaned(model, Simplify(max_growth_bytes=10_000))
    assert result.ByteSize() < 2 * model.ByteSize() + 12_000
