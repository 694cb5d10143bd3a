"""Every op of PyTorch's core ATen set is imported. Those that no other test meets are run here."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import xdsl_onnx
from support import assert_same
from xdsl_onnx.pytorch import from_exported_program
from xdsl_onnx.pytorch.fx.calls import overload
from xdsl_onnx.pytorch.programs import importing
from xdsl_onnx.pytorch.tensors import to_numpy
from xdsl_onnx.text import parse_module

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning:torch")
aten = torch.ops.aten
SPECIAL = torch.tensor([0.0, -0.0, 1, -2, 1e-30, torch.inf, -torch.inf, torch.nan])


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(len(shape)))


def imported(function, *inputs):
    model = type("Model", (torch.nn.Module,), {"forward": lambda self, *xs: function(*xs)})()
    program = torch.export.export(model, inputs)
    return parse_module(xdsl_onnx.to_text(from_exported_program(program)))


def assert_agrees(function, *inputs, module=None):
    got = xdsl_onnx.run(module or imported(function, *inputs), [x.numpy() for x in inputs])
    assert_same(got, to_numpy([x.contiguous() for x in function(*inputs)]))
    return got


def test_each_core_op_has_a_way_in():
    names = torch._C._dispatch_get_all_op_names()
    keys = [name[6:] for name in names if name.startswith("aten::")]
    core = {key for key in keys if torch.Tag.core in overload(key).tags}
    table = torch.export.default_decompositions()
    left = {
        key for key in core if not importing._has_translation(key) and overload(key) not in table
    }
    # Export writes the ones that change an operand in their functional form.
    assert len(core) > 180
    assert left == {"_native_batch_norm_legit", "atan2.out", "resize_", "native_dropout"}


def test_activations_and_angles():
    def function(x):
        return [F.relu6(x * 4), F.hardtanh(x, -0.5, 2), torch.atan2(x[:, None], x)]

    module = imported(function, SPECIAL)
    angles = assert_agrees(function, SPECIAL, module=module)[-1]
    assert np.signbit(angles[:2, :7]).tolist() == [[False] * 7, [True] * 7]
    assert {"torch.aten.relu6", "torch.aten.hardtanh"} <= {op.name for op in module.walk()}


def test_distances_and_transforms():
    def function(x):
        spectrum = torch.fft.rfft2(x, norm="ortho")
        spectra = [spectrum, torch.fft.fft(x, dim=0), torch.fft.ifft(torch.complex(x, x * x))]
        return [
            *(aten._cdist_forward(x, x[1:] * 2, p, None) for p in (0, 1.5, 2, torch.inf)),
            F.pdist(x, 1),
            *map(torch.view_as_real, spectra),
            torch.fft.irfft2(spectrum),
            torch.fft.irfft(torch.view_as_complex(x.view(-1, 3, 2)), 5, norm="forward"),
        ]

    assert_agrees(function, noise(5, 6))


def test_ops_on_runs_of_elements():
    def function(x, indices, offsets):
        bags = [
            F.embedding_bag(indices, x, offsets, mode=mode, **options)
            for mode in ("sum", "mean", "max")
            for options in ({}, {"padding_idx": 1, "include_last_offset": True})
        ]
        return [
            *bags,
            F.embedding_bag(indices, x, offsets, mode="sum", per_sample_weights=x.flatten()[:5]),
            x.as_strided((2, 3), (1, 2), 3),
            x.T.as_strided((5,), (2,)),
            x.clone().resize_(2, 2),
            x.masked_scatter(x[0] > 0, x * 2),
            torch.randperm(9).sort()[0],
        ]

    assert_agrees(
        function, noise(4, 3), torch.tensor([3, 0, 1, 1, 2]), torch.tensor([0, 2, 2, 4, 5])
    )
    with pytest.raises(xdsl_onnx.Error, match="only a part or a view"):
        imported(lambda x: x[1:].as_strided((2,), (1,), 0), noise(4))


def test_gradients():
    def function(x, w):
        results = []
        for is_transposed, extra in ((False, 0), (True, 1)):
            settings = [2, 3], [1, 0], [1, 2], is_transposed, [extra] * 2, 2
            y = aten.convolution(x, w, None, *settings)
            results += aten.convolution_backward(y, x, w, [4], *settings, [True] * 3)
        for settings in (([3], [2], [1], True, True, None), ([2, 3], [], [1], False, False, None)):
            results.append(aten.avg_pool2d_backward(aten.avg_pool2d(x, *settings), x, *settings))
        results.append(aten._adaptive_avg_pool2d_backward(F.adaptive_avg_pool2d(x, (4, 9)), x))
        y, indices = aten.max_pool2d_with_indices(x, *(settings := ([3], [2], [1], [1], False)))
        results.append(aten.max_pool2d_with_indices_backward(y, x, *settings, indices))
        results += aten.native_layer_norm(x, [6, 7], None, None, 1e-5)
        return [*results, *aten.native_group_norm(x, None, None, 2, 4, 42, 2, 1e-5)]

    assert_agrees(function, noise(2, 4, 6, 7), noise(4, 2, 3, 2))
