import numpy as np
import pytest
from drawn_nodes import assert_like_onnxruntime
from quantized_cases import BLOCK_QUANTIZATION

import xdsl_onnx
from support import iota, lowered_text, node_model, run_both


@pytest.mark.parametrize("draw", BLOCK_QUANTIZATION)
def test_random_nodes_agree_with_onnxruntime(draw):
    assert_like_onnxruntime(draw, "com.microsoft", range(12))


def n_bits(packed, **attributes):
    operands = [np.ones((1, 32), np.float32), packed, np.float32([1, 2])]
    attributes = {"K": 32, "N": 2, "block_size": 32, "constant": [1, 2]} | attributes
    return node_model("MatMulNBits", operands, domain="com.microsoft", **attributes)


def test_small_weights_are_not_unpacked_while_lowering():
    text = lowered_text(n_bits(iota(2, 1, 16, dtype=np.uint8))[0])
    assert "tensor<2x1x16xui8>" in text and "x32xf32>" not in text


def test_empty_weights_stand_for_zeros():
    assert run_both(*n_bits(np.zeros((0, 1, 16), np.uint8)))[0].tolist() == [[0, 0]]


@pytest.mark.parametrize("attributes", [{"bits": 3}, {"weight_prepacked": 1}])
def test_other_layouts_are_refused_by_name(attributes):
    with pytest.raises(xdsl_onnx.Error, match=next(iter(attributes))):
        lowered_text(n_bits(iota(2, 1, 16, dtype=np.uint8), **attributes)[0])
