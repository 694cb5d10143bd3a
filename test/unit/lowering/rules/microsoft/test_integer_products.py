import pytest
from drawn_nodes import assert_like_onnxruntime
from quantized_cases import INTEGER_PRODUCTS


@pytest.mark.parametrize("draw", INTEGER_PRODUCTS)
def test_random_nodes_agree_with_onnxruntime(draw):
    assert_like_onnxruntime(draw, "com.microsoft", range(8))
