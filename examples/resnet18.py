"""Write resnet18.onnx and an input x.npy, for the tutorial.

The graph is the one that PyTorch exports, with the batch size and the image's sizes left open.
The weights are random, so that nothing is downloaded.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

random = np.random.default_rng(0)
nodes: list[onnx.NodeProto] = []
weights: list[onnx.TensorProto] = []


def node(name: str, operator: str, *inputs: str, **attributes: Any) -> str:
    """Its result has the node's name."""
    nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
    return name


def parameters(layer: str, *shape: int) -> list[str]:
    """The names of a new weight and bias, which keep the activations' variance."""
    scale = float(np.prod(shape[1:])) ** -0.5
    arrays = {f"{layer}.weight": shape, f"{layer}.bias": shape[:1]}
    for name, sizes in arrays.items():
        array = scale * random.standard_normal(sizes, np.float32)
        weights.append(numpy_helper.from_array(array, name))
    return list(arrays)


def conv(name: str, x: str, channels: int, filters: int, size: int, stride: int) -> str:
    operands = parameters(name, filters, channels, size, size)
    return node(name, "Conv", x, *operands, pads=[size // 2] * 4, strides=[stride] * 2)


def block(name: str, x: str, channels: int, filters: int) -> str:
    stride = filters // channels
    y = node(f"{name}.relu1", "Relu", conv(f"{name}.conv1", x, channels, filters, 3, stride))
    y = conv(f"{name}.conv2", y, filters, filters, 3, 1)
    if stride > 1:
        x = conv(f"{name}.downsample", x, channels, filters, 1, stride)
    return node(f"{name}.relu2", "Relu", node(f"{name}.add", "Add", y, x))


def resnet18() -> onnx.ModelProto:
    x = node("relu1", "Relu", conv("conv1", "x", 3, 64, 7, 2))
    x = node("maxpool", "MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    for layer, (channels, filters) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        x = block(f"layer{layer}.0", x, channels, filters)
        x = block(f"layer{layer}.1", x, filters, filters)
    x = node("flatten", "Flatten", node("avgpool", "GlobalAveragePool", x))
    node("logits", "Gemm", x, *parameters("fc", 1000, 512), transB=1)

    float32 = onnx.TensorProto.FLOAT
    image = helper.make_tensor_value_info("x", float32, ["batch", 3, "height", "width"])
    logits = helper.make_tensor_value_info("logits", float32, ["batch", 1000])
    graph = helper.make_graph(nodes, "resnet18", [image], [logits], weights)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])


if __name__ == "__main__":
    onnx.save(resnet18(), "resnet18.onnx")
    np.save("x.npy", random.standard_normal((1, 3, 224, 224), np.float32))
