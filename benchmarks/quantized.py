"""MiniLM after onnxruntime's quantizers, through `to_fx`: its values and time beside onnxruntime's.

`quantized.py [MODEL.onnx]` takes a copy of MiniLM that is already downloaded.
"""

import logging
import sys
import tempfile
from pathlib import Path

import inference
import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from published import model_path

import xdsl_onnx
from xdsl_onnx.pytorch import to_fx

SAMPLES = 8


def four_bits(source: Path, target: Path) -> None:
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=False)
    quantizer.process()
    quantizer.model.save_model_to_file(str(target))


def largest_gaps(path: Path) -> tuple[float, float]:
    """From onnxruntime without optimizations: of `to_fx`, and of onnxruntime with all of them."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    optimized = onnxruntime.InferenceSession(path, options)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    plain = onnxruntime.InferenceSession(path, options)
    module = to_fx(xdsl_onnx.lower(xdsl_onnx.load(path)))
    ours, theirs = 0.0, 0.0
    for seed in range(SAMPLES):
        inputs = inference.inputs_for("minilm")
        inputs["input_ids"] = np.random.default_rng(seed).integers(1000, 20000, (1, 64))
        (want,) = plain.run(None, inputs)
        got = module(*map(torch.from_numpy, inputs.values())).detach().numpy()
        ours = max(ours, np.abs(got - want).max())
        theirs = max(theirs, np.abs(optimized.run(None, inputs)[0] - want).max())
    return ours, theirs


def main() -> None:
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    source = Path(sys.argv[1]) if sys.argv[1:] else model_path("minilm")
    inputs = inference.inputs_for("minilm")
    for name, quantize in (("dynamic", quantize_dynamic), ("4-bit", four_bits)):
        with tempfile.TemporaryDirectory() as folder:
            quantize(source, path := Path(folder, "model.onnx"))
            ours, theirs = largest_gaps(path)
            ways = inference.to_fx, inference.onnxruntime
            seconds = inference.best_seconds({way.__name__: way(path, inputs) for way in ways})
        ratio = seconds["to_fx"] / seconds["onnxruntime"]
        print(f"{name}: gap {ours:.2g}, between its levels {theirs:.2g}, {ratio:.1f}x its time")


if __name__ == "__main__":
    main()
