"""The operators that ONNX dropped, as onnxruntime runs them."""

import numpy as np
import pytest
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import assert_same, node_model, run_both

X = np.random.default_rng(0).standard_normal((2, 3, 4, 5)).astype(np.float32)
CASES = [
    ("Affine", [X], {"alpha": 2.0, "beta": -1.0}),
    ("Scale", [X], {"scale": 0.25}),
    ("ScaledTanh", [X], {"alpha": 2.0, "beta": 0.5}),
    ("ParametricSoftplus", [X * 50], {"alpha": 2.0, "beta": 1.5}),
    ("ImageScaler", [X], {"scale": 0.5, "bias": [1.0, 2.0, 3.0]}),
    ("Crop", [X], {"border": [2, 1, 0, 2]}),
    ("Crop", [X], {"border": [2, 1, 9, 9], "scale": [3, 2]}),
    ("DynamicSlice", [X, np.int32([1, -2]), np.int32([9, 3])], {}),
    ("DynamicSlice", [X, np.int64([1, 0]), np.int64([-1, 1]), np.int64([3, 1])], {}),
    ("ThresholdedRelu", [X], {"alpha": 0.5}),
    ("MeanVarianceNormalization", [X], {}),
    ("MeanVarianceNormalization", [X], {"across_channels": 1}),
    ("MeanVarianceNormalization", [X[0]], {"normalize_variance": 0}),
]


@pytest.mark.parametrize("dynamic", [(), [0]])
@pytest.mark.parametrize(("op_type", "operands", "attributes"), CASES)
def test_against_onnxruntime(op_type, operands, attributes, dynamic):
    model, inputs = node_model(op_type, operands, opset=8, dynamic=dynamic, **attributes)
    wanted = on_onnxruntime(model, inputs)
    assert_same(run_both(model, inputs), wanted)
    assert_same(on_onnxruntime(xdsl_onnx.to_onnx(xdsl_onnx.load(model)), inputs), wanted)


def test_a_crop_outside_its_image_fails():
    model, inputs = node_model("Crop", [X], opset=8, dynamic=True, border=[0] * 4, scale=[5, 1])
    module = xdsl_onnx.load(model)
    for runnable in (module, xdsl_onnx.lower(module)):
        with pytest.raises(xdsl_onnx.Error, match="image"):
            xdsl_onnx.run(runnable, inputs)
