"""Networks from both of torch.onnx's exporters: one lowering serves two input sizes."""

import onnxruntime
import pytest
import torch
from torch import nn
from torch.nn import functional

import xdsl_onnx
from support import assert_same


class Residual(nn.Module):
    def __init__(self, width, wider, stride):
        super().__init__()
        self.main = nn.Sequential(
            *(nn.Conv2d(width, wider, 3, stride, 1, bias=False), nn.BatchNorm2d(wider), nn.ReLU()),
            *(nn.Conv2d(wider, wider, 3, 1, 1, bias=False), nn.BatchNorm2d(wider)),
        )
        self.skip = nn.Conv2d(width, wider, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return (self.main(x) + self.skip(x)).relu()


def resnet():
    stem = nn.Conv2d(3, 8, 7, 2, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10)
    inputs = torch.randn(2, 3, 64, 48), torch.randn(3, 3, 37, 71)
    return nn.Sequential(*stem, Residual(8, 8, 1), Residual(8, 16, 2), *head), inputs, (0, 2, 3)


class Decoder(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(50, width), nn.Embedding(32, width)
        self.norm, self.qkv = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 32), nn.GELU("tanh"), nn.Linear(32, width)
        )

    def forward(self, ids):
        x = self.tokens(ids) + self.positions(torch.arange(ids.shape[1]))
        heads = [
            part.unflatten(2, (2, 8)).transpose(1, 2)
            for part in self.qkv(self.norm(x)).split(16, 2)
        ]
        x = x + functional.scaled_dot_product_attention(*heads, is_causal=True).transpose(
            1, 2
        ).flatten(2)
        return (x + self.mlp(x)) @ self.tokens.weight.T


def gpt():
    return Decoder(), (torch.randint(50, (2, 5)), torch.randint(50, (3, 11))), (0, 1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])
@pytest.mark.parametrize("network", [resnet, gpt])
def test_matches_onnxruntime_at_two_sizes(network, dynamo, tmp_path):
    torch.manual_seed(0)
    module, inputs, axes = network()
    sizes = {"dynamic_axes": {"x": list(axes)}}
    if dynamo:
        sizes = {"dynamic_shapes": [dict.fromkeys(axes, torch.export.Dim.DYNAMIC)]}
    path = tmp_path / "model.onnx"
    torch.onnx.export(module.eval(), inputs[:1], path, input_names=["x"], dynamo=dynamo, **sizes)
    lowered = xdsl_onnx.lower(xdsl_onnx.load(path))
    session = onnxruntime.InferenceSession(path)
    for x in inputs:
        feeds = {"x": x.numpy()}
        assert_same(xdsl_onnx.run(lowered, feeds), session.run(None, feeds), atol=1e-4)
