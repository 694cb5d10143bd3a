import itertools

import numpy as np
import pytest
import torch

import xdsl_onnx
from support import node_model
from xdsl_onnx.pytorch import fx_runtime, to_fx


@pytest.mark.parametrize("has_vnni", sorted({False, fx_runtime._HAS_VNNI}))
def test_both_kernels_are_exact(has_vnni, monkeypatch):
    monkeypatch.setattr(fx_runtime, "_HAS_VNNI", has_vnni)
    rng, types = np.random.default_rng(0), ["u1", "i1"]
    for left, right, zeros in itertools.product(types, types, [0, 1, 2]):
        shapes = [((2, 3, 600), left), ((600, 4), right), ((), left), ((4,), right)][: 2 + zeros]
        operands = [np.asarray(rng.integers(256, size=shape)).astype(t) for shape, t in shapes]
        model, inputs = node_model("MatMulInteger", operands, constant=[1, 3])
        module = xdsl_onnx.load(model)
        converted = to_fx(xdsl_onnx.lower(module))
        assert "integer_matmul" in converted.code and "torch.matmul" not in converted.code
        y = converted(*map(torch.from_numpy, inputs))
        np.testing.assert_array_equal(y, xdsl_onnx.run(module, inputs)[0], strict=True)


def test_it_can_be_exported():
    a = np.full((2, 5), 200, np.uint8)
    model, _ = node_model("MatMulInteger", [a, a.T.copy(), np.uint8(199)], constant=[1, 2])
    program = torch.export.export(to_fx(xdsl_onnx.lower(xdsl_onnx.load(model))), (torch.tensor(a),))
    assert program.module()(torch.tensor(a)).tolist() == [[1000, 1000]] * 2
