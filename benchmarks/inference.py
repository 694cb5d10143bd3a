"""Seconds for one run of a model on one thread: `inference.py NAME ENGINE...` prints JSON.

`inference.py NAME FILE.npz` saves the inputs instead.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from published import model_path

import xdsl_onnx

Inputs = dict[str, np.ndarray]
Run = Callable[[], object]


def inputs_for(name: str) -> Inputs:
    rng = np.random.default_rng(0)
    if name == "minilm":
        ids = rng.integers(1000, 20000, (1, 64))
        return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    if name == "basic_pitch":
        return {"serving_default_input_2:0": rng.random((1, 43844, 1), np.float32) - 0.5}
    if name == "silero_vad":
        sound, state = rng.random((1, 576), np.float32) - 0.5, np.zeros((2, 1, 128), np.float32)
        return {"input": sound, "state": state, "sr": np.array(16000)}
    if name == "piper":
        ids, no_noise = rng.integers(1, 100, (1, 12)), np.float32([0, 1, 0])
        return {"input": ids, "input_lengths": np.array([12]), "scales": no_noise}
    return {"x": rng.random((1, 3, 320 if name == "ppocr_det" else 48, 320), np.float32)}


def interpreter(path: Path, inputs: Inputs) -> Run:
    lowered = xdsl_onnx.lower(xdsl_onnx.load(path))
    return lambda: xdsl_onnx.run(lowered, inputs)


def onnxruntime(path: Path, inputs: Inputs) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    return lambda: session.run(None, inputs)


def reference(path: Path, inputs: Inputs) -> Run:
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(str(path))
    return lambda: evaluator.run(None, inputs)


def _eager(module: Callable[..., object], inputs: Inputs) -> Run:
    import torch

    tensors = [torch.from_numpy(value) for value in inputs.values()]
    return torch.no_grad()(lambda: module(*tensors))


def to_fx(path: Path, inputs: Inputs) -> Run:
    from xdsl_onnx.pytorch import to_fx

    return _eager(to_fx(xdsl_onnx.lower(xdsl_onnx.load(path))), inputs)


def onnx2fx(path: Path, inputs: Inputs) -> Run:
    import onnx2fx

    return _eager(onnx2fx.convert(str(path)).eval(), inputs)


def best_seconds(runs: dict[str, Run]) -> dict[str, float]:
    """The best CPU time of 30 rounds in turns, or of as many as fit in 20 seconds."""
    best, deadline = dict.fromkeys(runs, float("inf")), time.perf_counter() + 20
    for _ in range(30):
        for engine, run in runs.items():
            start = time.process_time()
            run()
            best[engine] = min(best[engine], time.process_time() - start)
        if time.perf_counter() > deadline:
            break
    return best


if __name__ == "__main__":
    name, *engines = sys.argv[1:]
    if engines[0].endswith(".npz"):
        np.savez(engines[0], **inputs_for(name))
    else:
        ways = interpreter, onnxruntime, reference, to_fx, onnx2fx
        known = {way.__name__: way for way in ways}
        print(
            json.dumps(
                best_seconds({e: known[e](model_path(name), inputs_for(name)) for e in engines})
            )
        )
