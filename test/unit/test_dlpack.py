"""Any backend takes another library's arrays."""

import numpy as np
import pytest
import torch

import xdsl_onnx
from support import parse_model
from xdsl_onnx.support.dlpack import view_of

TYPES = "float32 bool int64 bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz"


@pytest.mark.parametrize("name", TYPES.split())
def test_a_view_shares_the_memory_and_keeps_the_type(name):
    tensor = torch.arange(6).reshape(2, 3).to(getattr(torch, name)).T
    view = view_of(tensor)
    assert view.dtype.name == name and view.ctypes.data == tensor.data_ptr()
    assert np.array_equal(view.astype(np.float32), tensor.float().numpy())


@pytest.mark.parametrize("backend", ["numpy", "native"])
def test_a_model_takes_them(backend):
    graph = "g (bfloat16[n] a, float[n] b) => (y) { c = Cast <to = 1> (a)  y = Sub (c, b) }"
    model = xdsl_onnx.compile(xdsl_onnx.load(parse_model(graph)), backend)
    a, b = torch.arange(40, dtype=torch.bfloat16), torch.ones(40, requires_grad=True)
    assert model([a, b])[0].tolist() == list(range(-1, 39))
    with pytest.raises(xdsl_onnx.Error, match="input 'b' must be float32"):
        model([a, b.to("meta")])
