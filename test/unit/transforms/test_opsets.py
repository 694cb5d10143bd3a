"""A model that is moved to another opset is valid there, and gives what it gave."""

import numpy as np
import onnx
import pytest
from cleanup_support import cleaned
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import assert_same, iota, node_model, parse_model
from xdsl_onnx import make
from xdsl_onnx.dialects.onnx import ops
from xdsl_onnx.dialects.onnx.schema import NEWEST_OPSET
from xdsl_onnx.rewrite import apply_patterns
from xdsl_onnx.transforms.opsets.converting import ConvertOpset

X = np.random.default_rng(0).standard_normal((2, 4, 5, 6)).astype(np.float32)
CHANNELS, PLACES = iota(4), iota(4, 5, 6)
MIXED = np.float32([1, 1, 0.7, 1.5])
EMPTY = np.float32([])
CASES = [
    ("ReduceMean", 1, [X], {"axes": [1, -1], "keepdims": 0}),
    ("ReduceMax", 13, [X], {}),
    ("ReduceSum", 11, [X], {"axes": [2]}),
    ("Squeeze", 11, [X[:1, :, :1]], {"axes": [2]}),
    ("Unsqueeze", 9, [X], {"axes": [0, 3]}),
    ("Split", 11, [X], {"axis": 1, "split": [1, 3], "results": 2}),
    ("Split", 2, [X], {"axis": 3, "results": 3}),
    ("Slice", 9, [X], {"starts": [1, -3], "ends": [9, -1], "axes": [1, 3]}),
    ("Reshape", 4, [X], {"shape": [0, -1]}),
    ("TopK", 9, [X], {"k": 2, "results": 2}),
    ("DFT", 17, [X[..., :2]], {}),
    ("Pad", 10, [X], {"pads": [0, 0, 1, 2, 0, 0, -1, 0], "value": 1.5}),
    ("Clip", 6, [X.astype(np.float16)], {"min": -0.5}),
    ("Cast", 5, [X], {"to": "INT32"}),
    ("Concat", 3, [X, X], {}),
    ("Gemm", 6, [X[0, 0], X[0, 1].T, iota(5)], {"broadcast": 1}),
    ("Sub", 6, [X, CHANNELS], {"broadcast": 1, "axis": 1}),
    ("PRelu", 6, [X, CHANNELS], {}),
    ("Selu", 5, [X * 100], {"consumed_inputs": [0]}),
    ("Scatter", 9, [iota(3), np.int64([2, 0]), iota(2)], {}),
    ("GridSample", 16, [X, X[..., :2]], {"mode": "bicubic"}),
    ("RoiAlign", 10, [X, np.float32([[0, 1, 4, 3]]), np.int64([1])], {"sampling_ratio": 2}),
    ("HammingWindow", 17, [np.array(9)], {"constant": [0]}),
    ("MeanVarianceNormalization", 9, [iota(2, 2, 2, 3)], {}),
    ("Softmax", 11, [X], {}),
    ("LogSoftmax", 11, [X], {"axis": -2}),
    ("Hardmax", 9, [X[:, :, :1, :1]], {}),
    ("Dropout", 6, [X], {"is_test": 1, "ratio": 0.3}),
    ("Dropout", 7, [X], {"results": 2}),
    ("BatchNormalization", 6, [X, *[CHANNELS] * 4], {"is_test": 1}),
    ("BatchNormalization", 7, [X, *[PLACES] * 4], {"spatial": 0}),
    ("GroupNormalization", 18, [X, iota(2), -iota(2)], {"num_groups": 2, "constant": [1]}),
    ("OneHot", 9, [np.int64([1, -1]), np.int64([3]), iota(2)], {"constant": [1]}),
    ("Attention", 23, [X, X, X, iota(5, 1)], {}),
    ("Upsample", 6, [X], {"height_scale": 2.0, "width_scale": 3.0, "mode": "bilinear"}),
    ("Upsample", 7, [X], {"scales": [1.0, 1.0, 1.5, 2.5]}),
    ("Resize", 10, [X, MIXED], {}),
    ("Resize", 10, [X, np.float32([1, 1, 0.7, 0.6])], {"constant": [1]}),
    ("Resize", 11, [X, EMPTY, EMPTY, np.int64([2, 4, 3, 9])], {"constant": [1, 2, 3]}),
    (
        "Resize",
        11,
        [X, EMPTY, MIXED],
        {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"},
    ),
    ("Affine", 8, [X], {"alpha": 2.0, "beta": -1.0}),
    ("Scale", 8, [X], {"scale": 0.25}),
    ("ScaledTanh", 8, [X], {"alpha": 2.0, "beta": 0.5}),
    ("ParametricSoftplus", 8, [X], {"alpha": 2.0, "beta": 1.5}),
    ("ImageScaler", 8, [X], {"scale": 0.5, "bias": [1.0, 2.0, 3.0, 4.0]}),
    ("Crop", 8, [X], {"border": [2, 1, 0, 2]}),
    ("Crop", 8, [X], {"border": [2, 1, 9, 9], "scale": [3, 2]}),
    ("DynamicSlice", 9, [X, np.int32([1, -2]), np.int32([9, 3])], {}),
    ("MeanVarianceNormalization", 8, [X], {"across_channels": 1}),
]


@pytest.mark.parametrize(("op_type", "opset", "operands", "options"), CASES)
def test_each_changed_operator(op_type, opset, operands, options):
    for goal, dynamic in ((max(opset, 13), ()), (max(opset, 21), [0]), (NEWEST_OPSET, ())):
        model, inputs = node_model(op_type, operands, opset=opset, dynamic=dynamic, **options)
        wanted = xdsl_onnx.run(xdsl_onnx.load(model), inputs)
        result = cleaned(model, ConvertOpset(goal))
        assert result.opset_import[0].version == goal
        assert_same(xdsl_onnx.run(xdsl_onnx.load(result), inputs), wanted, 1e-5, 1e-6)
        if goal == 21:
            onnx.checker.check_model(result, full_check=True)
            assert_same(on_onnxruntime(result, inputs), wanted, 1e-3, 1e-4)


def test_an_old_softmax_still_takes_no_elements():
    model, inputs = node_model("Softmax", [X[:, :0]], opset=11, dynamic=True, axis=2)
    assert on_onnxruntime(cleaned(model, ConvertOpset(14)), inputs)[0].shape == (2, 0, 5, 6)


def test_an_infinity_still_does_not_saturate():
    to = onnx.TensorProto.FLOAT8E4M3FNUZ
    model, inputs = node_model("Cast", [np.float16([np.inf, 999])], opset=19, to=to)
    (y,) = xdsl_onnx.run(xdsl_onnx.load(cleaned(model, ConvertOpset(24))), inputs)
    np.testing.assert_array_equal(y.astype(np.float32), [np.nan, 240])


def test_subgraphs_names_and_the_ir_version():
    branch = "b () => (float[2] z) { [inner] z = ReduceSum<axes = [1], keepdims = 0>(x) }"
    node = f"If(c) <then_branch = {branch}, else_branch = {branch}>"
    model = parse_model(f"g (float[2,3] x, bool c) => (float[2] y) {{ y = {node} }}", 11)
    onnx.checker.check_model(result := cleaned(model, ConvertOpset(23)), full_check=True)
    assert result.ir_version == 11 and result.graph.node[0].attribute[0].g.node[0].name == "inner"
    assert on_onnxruntime(result, [iota(2, 3), np.array(True)])[0].tolist() == [6, 15]


def test_an_earlier_opset_must_have_the_same_versions():
    model = parse_model("g (float[2] x) => (float[2] y) { [act] y = Relu(x) }", 17)
    assert cleaned(model, ConvertOpset(14)).opset_import[0].version == 14
    with pytest.raises(xdsl_onnx.Error, match="'act'.* changed in opset 14"):
        cleaned(model, ConvertOpset(13))
    with pytest.raises(xdsl_onnx.Error, match="no opset 99"):
        cleaned(model, ConvertOpset(99))


def test_an_element_type_that_was_dropped_is_refused():
    with pytest.raises(xdsl_onnx.Error, match="'node'.* cannot be converted to opset 13"):
        cleaned(node_model("Erf", [np.int32([1])], opset=9)[0], ConvertOpset(13))


def test_a_newer_op_raises_the_opset_that_is_written():
    model = parse_model(
        "g (float[1,2,3,4] x) => (y) { s = Softmax(x)  a = Relu(s)  y = ReduceMax<axes = [1]>(a) }",
        11,
    )

    def attend(op: ops.Relu):
        return make.Attention(op.x, op.x, op.x)

    apply_patterns(module := xdsl_onnx.load(model), attend)
    onnx.checker.check_model(result := xdsl_onnx.to_onnx(module), full_check=True)
    assert result.opset_import[0].version == 23
    inputs = [X[:1, :2, :3, :4].copy()]
    assert_same(on_onnxruntime(result, inputs), xdsl_onnx.run(module, inputs))
