"""examples/language_model.py, on a decoder of one layer."""

import runpy
import sys
from pathlib import Path

import numpy as np
import onnx

EXAMPLE = Path(__file__).parents[2] / "examples" / "language_model.py"
DECODER = """<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
main (int64[B,S] input_ids, int64[B,T] attention_mask,
      float[B,1,P,16] past_k, float[B,1,P,16] past_v)
  => (logits, k, v) <int64[1] axes = {1}, int32 one = {1}> {
  lengths = ReduceSum <keepdims = 0> (attention_mask, axes)
  narrow = Cast <to = 6> (lengths)
  last = Sub (narrow, one)
  total = ReduceMax <keepdims = 0> (narrow)
  qkv = Gather (words, input_ids)
  y, k, v = com.microsoft.GroupQueryAttention <num_heads = 2, kv_num_heads = 1, do_rotary = 1>
    (qkv, "", "", past_k, past_v, last, total, cos, sin)
  logits = com.microsoft.MatMulNBits <K = 32, N = 50, bits = 4, block_size = 32> (y, head, scales)
}"""


def test_it_generates_onnxruntimes_tokens(tmp_path, monkeypatch, capsys):
    random, model = np.random.default_rng(0), onnx.parser.parse_model(DECODER)
    shapes = {"words": (50, 64), "cos": (16, 8), "sin": (16, 8), "scales": (50, 1)}
    weights = {name: random.normal(size=shape).astype("float32") for name, shape in shapes.items()}
    weights["head"] = random.integers(0, 256, (50, 1, 16), np.uint8)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, n) for n, x in weights.items())
    onnx.save(model, path := tmp_path / "model.onnx")
    options = "--ids 5 9 2 --tokens 8 --backend native torch"
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, str(path), *options.split()])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    printed = capsys.readouterr()
    *lines, verdict = printed.out.splitlines()
    native, torch, expected = (line.split()[1:] for line in lines)
    assert native == torch == expected and len(expected) == 8 and len(set(expected)) > 3
    assert verdict.startswith("the same 8 tokens") and printed.err.count("tokens/s") == 3
