"""`from_exported_program` gives what the program gives."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

import xdsl_onnx
from support import assert_same
from xdsl_onnx.dialects.diagnostics import Error
from xdsl_onnx.pytorch import from_exported_program, to_fx
from xdsl_onnx.pytorch.tensors import to_numpy
from xdsl_onnx.text import parse_module

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning:torch")
DYNAMIC = torch.export.Dim.DYNAMIC


class Function(nn.Module):
    """One export costs a second, so a test gathers its cases in one program."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def imported(model, x, dynamic=(), other=None):
    """The module, once it has been printed, read back and seen to agree on `x` and `other`."""
    shapes = [dict.fromkeys(dynamic, DYNAMIC)]
    program = torch.export.export(model.eval(), (x,), dynamic_shapes=shapes)
    module = from_exported_program(program)
    reread = parse_module(xdsl_onnx.to_text(module))
    for given in (x,) if other is None else (x, other):
        want = to_numpy(model(given))
        assert_same(xdsl_onnx.run(reread, [given.numpy()]), want if type(want) is list else [want])
    return module


def aten_ops(module):
    return [op.key for op in module.walk() if op.name.startswith("torch.aten.")]


def pads_in(module):
    return {key for key in aten_ops(module) if "pad" in key}


def at_rank(x, rank):
    return x[(..., *[0] * (3 - rank))]


def test_pad_in_every_mode_and_rank():
    def pads(x):
        return [
            F.pad(at_rank(x, rank), widths * rank, mode, 1.5 if mode == "constant" else None)
            for mode in ("constant", "reflect", "replicate", "circular")
            for rank in (1, 2, 3)
            for widths in ([1, 2], [-1, 2], [-1, -1])
        ] + [F.pad(at_rank(x, 1), [-3, 3], "reflect"), F.pad(at_rank(x, 1), [-5, 3], "replicate")]

    module = imported(Function(pads), noise(1, 2, 4, 5, 6), [3], noise(1, 2, 4, 7, 6))
    assert pads_in(module) == {"pad"}


def test_pad_layers_older_ops_and_padded_convolutions():
    layers = []
    for rank in (1, 2, 3):
        kinds = ("Zero", "Reflection", "Replication", "Circular")
        conv = getattr(nn, f"Conv{rank}d")
        layers += [getattr(nn, f"{kind}Pad{rank}d")((2, 1) * rank) for kind in kinds]
        layers += [getattr(nn, f"ConstantPad{rank}d")(1, -2.0), conv(2, 2, 2, padding="same")]
        layers += [conv(2, 2, 3, padding=1, padding_mode=kind) for kind in ("reflect", "circular")]

    def apply(x, *layers):
        older = [
            getattr(torch.ops.aten, f"{kind}_pad{rank}d")(at_rank(x, rank), [2, -1] * rank)
            for kind in ("reflection", "replication")
            for rank in (1, 2, 3)
        ]
        padded = [layer(at_rank(x, 1 + i // 8)) for i, layer in enumerate(layers)]
        return [*older, *padded, torch.constant_pad_nd(x, [1, -1], 3)]

    assert pads_in(imported(Function(apply, *layers), noise(1, 2, 4, 5, 6))) == {"pad"}


def test_cnn_with_dynamic_sizes_keeps_its_names():
    model = nn.Sequential(
        *(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU6(inplace=True)),
        *(nn.MaxPool2d(3, 2, 1), nn.Upsample(scale_factor=2), nn.GroupNorm(2, 4), nn.SiLU()),
        *(nn.ConvTranspose2d(4, 4, 2), nn.PReLU(4), nn.InstanceNorm2d(4), nn.Dropout()),
        *(nn.Upsample(scale_factor=2, mode="bilinear"), nn.AvgPool2d(2), nn.Hardswish()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3), nn.LogSoftmax(1)),
    )
    model(noise(2, 3, 8, 8))  # Gives it statistics.
    module = imported(model, noise(2, 3, 8, 10), [0, 2, 3], noise(3, 3, 13, 9))
    assert dict(to_fx(module).named_parameters()).keys() == dict(model.named_parameters()).keys()


def test_transformer_with_dynamic_sizes():
    def encode(ids, embedding, block):
        x = embedding(ids)
        mask = torch.ones(ids.shape[1], ids.shape[1], dtype=torch.bool).triu(1)
        y = block(x, mask, ids == 99)
        q, k, v = torch.cat([x, y, x * y], -1).unsqueeze(1).chunk(3, -1)
        return y, F.scaled_dot_product_attention(q, k, v, is_causal=True)

    block = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
    ids = torch.arange(21).reshape(3, 7) % 9
    module = imported(Function(encode, nn.Embedding(9, 8), block), ids[:2, :5].clone(), [0, 1], ids)
    assert {"linear", "layer_norm", "gelu"} <= set(aten_ops(module))


def test_core_ops():
    def mixed(x):
        rows, y = torch.tensor([[1], [0]]), x.clone()
        y[:, 1] = 2
        y[:, rows, 1:3] = x[0, 0, :2]
        y[y < -1] = 0
        return [
            *(y, x[:, rows], x[rows, :, rows], x[:, rows, rows], x[x > 0]),
            *(x.mean(), x.max(), x.min(), x.prod(), (x > 0).any(), (x > 0).all((0, 2)), x.std(1)),
            *(2 - x, 2 / x, 2**x, x.abs().log2(), x.fmod(0.7), x.long() & 3, (x > 0) * True),
            *(torch.where(x > 0, 1, x), x.half() * 1.5, x.new_ones(2), x[:1].squeeze()),
            *(x[0].scatter(1, rows, 5.0), x[0].scatter_add(1, rows, x[1]), x.roll(1, 2)),
            *(F.adaptive_avg_pool2d(x, (2, 3)), F.adaptive_avg_pool2d(x, (1, 2))),
            *(F.interpolate(x, scale_factor=1.5), torch.addmm(x[0], x[1], x[0].T @ x[0], beta=2)),
            *(F.adaptive_max_pool2d(x, (2, 3)), F.adaptive_max_pool2d(x, (1, 2)), x.exp2()),
            *(x.diagonal(1, 2, 1), x.unfold(1, 2, 1), *x.sort(stable=True), *torch.var_mean(x, 1)),
        ]

    imported(Function(mixed), noise(2, 3, 4))


def test_arithmetic_on_dynamic_sizes():
    def scaled(x):
        n = x.shape[2]
        halved = F.interpolate(x, scale_factor=0.5)
        return [x / n**0.5, x * (1 / n), x + n**2, F.pad(x, (0, -n % 4)), x[..., : n // 2], halved]

    imported(Function(scaled), noise(1, 2, 6), [2], noise(1, 2, 9))


def test_composed_ops_are_right_at_their_edges():
    def edges(x):
        powers, empty, nan = x.exp2(), x[:0].double(), x[:1, None] * torch.nan
        large, bias = (x[:1, None] * 0 + 1e4).half(), x[:1]
        return [
            *(powers.log2().floor(), (10 ** x.abs().double()).log10().floor()),
            *(torch.cat([empty, x[None]], 1), torch.cat([empty, empty], 1), x + (x.shape[0] & 3)),
            torch.addmm(bias.half(), large, large, alpha=1e-5),
            torch.addmm(bias, nan, nan, alpha=0),
        ]

    imported(Function(edges), torch.arange(-15.0, 16), [0], torch.arange(-14.0, 16))


def test_branch():
    model = Function(lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)))
    imported(model, torch.ones(2), other=-torch.ones(2))


def test_lists_every_missing_op():
    program = torch.export.export(Function(lambda x: (x.lgamma(), x.erfinv())), (noise(2),))
    with pytest.raises(Error, match="aten.erfinv, aten.lgamma"):
        from_exported_program(program)


def test_refuses_a_program_that_changes_its_state():
    with pytest.raises(Error, match=r"running_mean.*model\.eval"):
        from_exported_program(torch.export.export(nn.BatchNorm1d(2), (noise(3, 2),)))


def test_both_roads_meet():
    model = nn.Sequential(
        *(nn.ReflectionPad2d((1, 2, 0, 1)), nn.Conv2d(2, 3, 3), nn.ReLU()),
        *(nn.ConstantPad2d((0, 1, 1, 0), -np.inf), nn.MaxPool2d((2, 3), (2, 1))),
    )
    direct = imported(model, x := noise(1, 2, 7, 6))
    proto = torch.onnx.export(model, (x,), verbose=False).model_proto
    lowered = xdsl_onnx.lower(xdsl_onnx.load(proto))
    assert_same(xdsl_onnx.run(lowered, [x.numpy()]), xdsl_onnx.run(direct, [x.numpy()]))
    assert aten_ops(lowered) == aten_ops(direct)
