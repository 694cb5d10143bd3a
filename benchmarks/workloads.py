"""The models and inputs of the race. Each file keeps the open sizes that it was published with."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from inference import Inputs, inputs_for
from onnx import helper, numpy_helper
from published import FOLDER, model_path

NAMES = [
    *("resnet18", "resnet18_int8", "ppocr_det", "ppocr6_rec", "ppocr_cls"),
    *("minilm_query", "minilm_batch", "minilm_int8", "basic_pitch", "silero_vad", "piper"),
]
DECODER = {"smollm2_prompt": (0, 64), "smollm2_token": (256, 1)}
"""Tokens in the cache, and new ones."""
_SENTENCES = {"minilm_query": (1, 12), "minilm_batch": (4, 128), "minilm_int8": (1, 64)}


def _resnet18() -> onnx.ModelProto:
    """With random weights, and batch normalization folded away."""
    rng, nodes, weights = np.random.default_rng(0), [], []

    def node(operator: str, *inputs: str, **attributes: object) -> str:
        name = f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def weight(*shape: int) -> str:
        values = rng.normal(0, (2 / np.prod(shape[1:] or 200)) ** 0.5, shape).astype(np.float32)
        weights.append(numpy_helper.from_array(values, f"weight_{len(weights)}"))
        return weights[-1].name

    def conv(x: str, channels: int, filters: int, size: int, stride: int) -> str:
        parameters = weight(filters, channels, size, size), weight(filters)
        return node("Conv", x, *parameters, pads=[size // 2] * 4, strides=[stride] * 2)

    x, channels = node("Relu", conv("x", 3, 64, 7, 2)), 64
    x = node("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    for filters in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = filters // channels
        y = conv(node("Relu", conv(x, channels, filters, 3, stride)), filters, filters, 3, 1)
        skipped = x if stride == 1 else conv(x, channels, filters, 1, stride)
        x, channels = node("Relu", node("Add", y, skipped)), filters
    features = node("Flatten", node("GlobalAveragePool", x))
    y = node("Gemm", features, weight(1000, 512), weight(1000), transB=1)
    given = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["N", 3, "H", "W"])
    made = helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, ["N", 1000])
    graph = helper.make_graph(nodes, "resnet18", [given], [made], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def _quantize(source: Path, target: Path) -> None:
    from onnxruntime.quantization import CalibrationDataReader, quantize_static

    class OneImage(CalibrationDataReader):
        images = iter([inputs_of("resnet18")])

        def get_next(self) -> Inputs | None:
            return next(self.images, None)

    quantize_static(source, target, OneImage())


def path_of(name: str) -> Path:
    if name in DECODER:
        command = [sys.executable, Path(__file__).with_name("decoder.py")]
        return Path(subprocess.check_output(command, text=True).splitlines()[-1])
    if not name.startswith("resnet18"):
        return model_path("minilm" if name in ("minilm_query", "minilm_batch") else name)
    if not (path := FOLDER / f"{name}.onnx").exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        if name == "resnet18":
            onnx.save(_resnet18(), path)
        else:
            _quantize(path_of("resnet18"), path)
    return path


def inputs_of(name: str) -> Inputs:
    rng = np.random.default_rng(0)
    if name in _SENTENCES:
        ids = rng.integers(1000, 20000, _SENTENCES[name])
        return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    if name in DECODER:
        cached, new = DECODER[name]
        past = rng.random((1, 3, cached, 64), np.float32)
        names = (f"past_key_values.{n}.{kind}" for n in range(30) for kind in ("key", "value"))
        mask = np.ones((1, cached + new), np.int64)
        ids = rng.integers(100, 20000, (1, new))
        return {"input_ids": ids, "attention_mask": mask, **dict.fromkeys(names, past)}
    if name.startswith("resnet18"):
        return {"x": rng.random((1, 3, 224, 224), np.float32) * 2 - 1}
    return inputs_for(name)
