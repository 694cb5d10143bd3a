import numpy as np
import pytest

import xdsl_onnx
from support import lowered_text, node_model, run_node

# The elements and the bytes of a block, and the formats that have such blocks.
BLOCKS = {
    (32, 17): "mxfp4",
    (32, 18): "q4_0 iq4_nl",
    (32, 20): "q4_1",
    (32, 22): "q5_0",
    (32, 24): "q5_1",
    (32, 34): "q8_0",
    (32, 36): "q8_1",
    (64, 18): "q2_0",
    (64, 36): "nvfp4",
    (128, 18): "q1_0",
    (256, 50): "iq1_s",
    (256, 54): "tq1_0",
    (256, 56): "iq1_m",
    (256, 66): "iq2_xxs tq2_0",
    (256, 74): "iq2_xs",
    (256, 82): "iq2_s",
    (256, 84): "q2_k",
    (256, 98): "iq3_xxs",
    (256, 110): "q3_k iq3_s",
    (256, 136): "iq4_xs",
    (256, 144): "q4_k",
    (256, 176): "q5_k",
    (256, 210): "q6_k",
    (256, 292): "q8_k",
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("codes", "grouping", "words"),
    [
        ([1, 2, 15], {"bits": 4}, np.uint8([0x21, 0x0F])),
        ([7, 0, 7], {"bits": 3}, np.uint8([0b11000111, 1])),
        ([255] * 5, {"bits": 8}, np.uint32([2**32 - 1, 255])),
        ([2, 4, 1], {"radix": 10, "group_size": 2}, np.uint8([42 + 128, 0])),
        ([], {"bits": 5}, np.uint8([])),
    ],
)
def test_packing_and_back(codes, grouping, words, dynamic):
    options = {"axis": 0, "dynamic": dynamic, **grouping}
    stored = 2 if words.dtype == np.uint8 else 12
    packed = run_node("Pack", [np.uint8(codes)[:, None]], output_type=stored, **options)
    assert packed[:, 0].tolist() == words.tolist()
    assert run_node("Unpack", [packed, np.int64(len(codes))], **options)[:, 0].tolist() == codes


def test_a_count_that_the_words_do_not_hold_is_refused():
    model, _ = node_model("Unpack", [np.uint8([1]), np.int64(3)], bits=4, constant=[1])
    with pytest.raises(xdsl_onnx.Error, match="packed size"):
        lowered_text(model)


@pytest.mark.parametrize("scale", [0.5, -6e-8, 65504, -np.inf, np.nan])
def test_low_nibbles_come_first(scale):
    block = np.uint8([*np.float16(scale).tobytes(), *[0xA9] * 16])
    y = run_node("DequantizePacked", [block], format="gguf:q4_0", shape=[32])
    np.testing.assert_array_equal(y, np.repeat([1, 2], 16) * float(np.float16(scale)))


@pytest.mark.parametrize(
    ("name", "length", "size"),
    [(name, *block) for block, names in BLOCKS.items() for name in names.split()],
)
def test_each_block_format_agrees_with_the_interpreter(name, length, size):
    data = np.random.default_rng(size).integers(0, 256, 4 * size, np.uint8)
    y = run_node("DequantizePacked", [data], format=f"gguf:{name}", shape=[2, 2 * length])
    assert len(np.unique(y[np.isfinite(y)])) > 4
