"""Attribute combinations that ONNX's tests leave out, against onnxruntime."""

import itertools

import numpy as np
import onnxruntime
import pytest

from support import assert_same, node_model
from xdsl_onnx.interpreter import run
from xdsl_onnx.loading import read_model


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def combinations(**choices):
    return [dict(zip(choices, row)) for row in itertools.product(*choices.values())]


def agree(op_type, operands, **options):
    model, inputs = node_model(op_type, operands, **{"opset": 22, **options})
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    wanted = session.run(None, {port.name: x for port, x in zip(model.graph.input, inputs)})
    assert_same(run(read_model(model), inputs), wanted, 1e-3, 1e-4)


@pytest.mark.parametrize("clip", [None, 0.5])
@pytest.mark.parametrize(
    ("op_type", "gates", "activations", "options"),
    [
        ("RNN", 1, "Affine Elu", {}),
        ("GRU", 3, "HardSigmoid Softsign Sigmoid LeakyRelu", {}),
        ("GRU", 3, "Sigmoid Tanh Sigmoid ThresholdedRelu", {"linear_before_reset": 1}),
        ("LSTM", 4, "Sigmoid ScaledTanh Softplus HardSigmoid Relu Tanh", {}),
        ("LSTM", 4, "Sigmoid Tanh Tanh " * 2, {"input_forget": 1}),
    ],
)
def test_recurrent_layers(op_type, gates, activations, options, clip):
    weights = [normal(2, gates * 3, 2), normal(2, gates * 3, 3) / 2, normal(2, gates * 6)]
    operands = [normal(4, 3, 2), *weights, np.int32([4, 2, 0]), normal(2, 3, 3)]
    if op_type == "LSTM":
        operands += [-normal(2, 3, 3), normal(2, 9)]
    agree(
        op_type,
        operands,
        results=3 if op_type == "LSTM" else 2,
        hidden_size=3,
        direction="bidirectional",
        activations=activations.split(),
        activation_alpha=[0.3, 0.7],
        activation_beta=[0.4, 0.9],
        clip=clip,
        **options,
    )


@pytest.mark.parametrize(
    "options",
    combinations(
        mode=["nearest", "linear", "cubic"],
        coordinate_transformation_mode=[
            *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"),
            *("align_corners", "asymmetric"),
        ],
    ),
)
def test_resize(options):
    agree("Resize", [normal(1, 2, 5, 7), None, np.float32([1, 1, 1.75, 0.5])], **options)
    agree("Resize", [normal(1, 2, 5, 7), None, None, np.int64([1, 2, 1, 9])], **options)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_resize_at_opset_10(mode):
    agree("Resize", [normal(1, 2, 5, 7), np.float32([1, 1, 1.75, 0.75])], opset=10, mode=mode)


@pytest.mark.parametrize(
    "options",
    combinations(
        mode=["nearest", "linear", "cubic"],
        padding_mode=["zeros", "border", "reflection"],
        align_corners=[0, 1],
    ),
)
def test_grid_sample_far_outside(options):
    agree("GridSample", [normal(2, 2, 3, 4), 2 * normal(2, 3, 3, 2)], **options)


@pytest.mark.parametrize(
    "options", combinations(mode=["avg"], sampling_ratio=[0, 2], opset=[10, 16])
)
def test_roi_align_over_the_edges(options):
    rois = np.float32([[-3, -2, 4, 3.5], [2, 1, 9, 12], [1, 1, 1.25, 1.5]])
    agree("RoiAlign", [normal(2, 2, 6, 7), rois, np.int64([0, 1, 1])], output_width=3, **options)


def test_a_convolution_that_is_computed_in_bands(monkeypatch):
    monkeypatch.setattr("xdsl_onnx.interpreter.onnx.convolutions._PATCH_BYTES", 4000)
    agree("Conv", [normal(2, 4, 9, 8), normal(6, 2, 3, 2)], group=2, strides=[2, 1], pads=[1] * 4)
