import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import xdsl_onnx
from support import iota, lowered_text, parse_model, run_both
from xdsl_onnx.dialects import dtypes
from xdsl_onnx.dialects.functions import entry_function, inputs_of, outputs_of
from xdsl_onnx.text import parse_module, to_text


def model_of(nodes, weights=(), inputs=("x",), opset=21, **fields):
    graph = helper.make_graph(
        nodes,
        "main",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in inputs],
        [helper.make_empty_tensor_value_info("y")],
        weights,
        **fields,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def adding(weight):
    return model_of([helper.make_node("Add", ["x", "w"], ["y"])], [weight])


def stored_outside(location, **entries):
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2])
    weight.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        weight.external_data.add(key=key, value=value)
    return adding(weight).SerializeToString()


def result_for(source):
    return xdsl_onnx.run(xdsl_onnx.lower(xdsl_onnx.load(source)), [iota(2)])[0].tolist()


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("dtype", [d for d in dtypes.ALL if d is not dtypes.STRING], ids=str)
def test_every_element_type_survives_import_and_text(dtype, raw):
    array = np.array([1, -1 if dtype.kind == "int" else 2, 1, 1, 0.5]).astype(dtype.numpy)
    weight = numpy_helper.from_array(array, "y")
    if not raw:
        weight = helper.make_tensor("y", dtype.onnx_code, [5], array)
    module = parse_module(to_text(xdsl_onnx.load(model_of([], [weight], ()))))
    (constant,) = [op for op in module.walk() if op.name == "onnx.Constant"]
    assert constant.elements.to_array().tobytes() == array.tobytes()


def test_a_sparse_initializer_becomes_dense():
    values = numpy_helper.from_array(np.float32([5]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array([1])), [2])
    model = model_of([helper.make_node("Add", ["x", "w"], ["y"])], sparse_initializer=[sparse])
    assert result_for(model) == [1, 7]


@pytest.mark.parametrize("suffix", [".onnx", ".onnxtxt", ".json", ".textproto"])
@pytest.mark.filterwarnings("ignore:.*experimental")
def test_each_file_format(tmp_path, suffix):
    model = parse_model(
        "g (float[2] x) => (float[2] y) <float[2] w = {10, 20}> { y = Add(x, w) }", 21
    )
    onnx.save(model, path := tmp_path / f"model{suffix}")
    if suffix != ".onnx":
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert result_for(path) == [11, 22]


def test_external_data_at_an_offset_in_a_hub_cache(tmp_path):
    (blobs := tmp_path / "blobs").mkdir()
    (snapshot := tmp_path / "snapshot").mkdir()
    (blobs / "a").write_bytes(stored_outside("w.bin", offset="4", length="8"))
    (blobs / "b").write_bytes(np.float32([0, 10, 20, 0]).tobytes())
    (snapshot / "model.onnx").symlink_to("../blobs/a")
    (snapshot / "w.bin").symlink_to("../blobs/b")
    assert result_for(snapshot / "model.onnx") == [11, 22]


@pytest.mark.parametrize(
    ("location", "entries", "reason"),
    [
        ("../w.bin", {}, "outside the model's folder"),
        ("link.bin", {}, "outside the model's folder"),
        ("absent.bin", {}, "no such file"),
        ("short.bin", {}, "holds 4 bytes"),
        ("short.bin", {"length": "8"}, "needs bytes 0 to 8"),
        ("short.bin", {"offset": "x"}, "no number"),
    ],
)
def test_bad_external_data(tmp_path, location, entries, reason):
    (folder := tmp_path / "model").mkdir()
    (tmp_path / "w.bin").write_bytes(bytes(8))
    (folder / "short.bin").write_bytes(bytes(4))
    (folder / "link.bin").symlink_to("../w.bin")
    (folder / "model.onnx").write_bytes(stored_outside(location, **entries))
    with pytest.raises(xdsl_onnx.Error, match=f"'w'.*{reason}"):
        xdsl_onnx.load(folder / "model.onnx")


def test_unsorted_nodes_and_a_weight_listed_as_an_input():
    nodes = [
        helper.make_node("Neg", ["a"], ["y"], domain="ai.onnx"),
        helper.make_node("Add", ["x", "w"], ["a"]),
    ]
    assert result_for(model_of(nodes, [numpy_helper.from_array(iota(2), "w")], ("w", "x"))) == [
        -2,
        -4,
    ]


def test_names_stay_text_through_lowering_and_printing():
    name = 'a "b"\n\\模型:0'
    model = model_of([helper.make_node("Relu", [name], ["y"], name=name)], inputs=[name])
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch, size: n"
    lowered = parse_module(to_text(xdsl_onnx.lower(xdsl_onnx.load(model)), debuginfo=True))
    function = entry_function(lowered)
    assert [(port.name, port.dim_names) for port in inputs_of(function)] == [
        (name, {0: "batch, size: n"})
    ]
    assert [port.name for port in outputs_of(function)] == ["y"]
    assert function.body.block.first_op.location.desc.data == name


FUNCTIONS = """
<ir_version: 10, opset_import: ["" : 13, "local" : 1]>
g (float[1, 2, 2] x) => (float[1, 2, 2] y) { y = local.Outer<slope = 0.5>(x) }
<domain: "local", opset_import: ["" : 13, "local" : 1]>
Outer <slope> (a) => (c) { n = Neg(a) b = LeakyRelu<alpha: float = @slope>(n) c = local.Old(b) }
<domain: "local", opset_import: ["" : 11]>
Old (a) => (b) { b = LogSoftmax(a) }
"""


def test_local_functions_are_inlined_with_their_attributes_and_opsets():
    (y,) = run_both(onnx.parser.parse_model(FUNCTIONS), [iota(1, 2, 2)])
    weights = np.exp(-0.5 * iota(1, 2, 2))
    np.testing.assert_allclose(np.exp(y), weights / weights.sum(), 1e-5)


def test_functions_that_expand_to_billions_of_nodes_are_refused_at_once():
    header = '<domain: "l", opset_import: ["" : 13, "l" : 1]>'
    text = '<ir_version: 10, opset_import: ["" : 13, "l" : 1]>'
    text += "g (float x) => (float y) { y = l.F40(x) }"
    text += f"{header} F0 (a) => (b) {{ b = Neg(a) }}"
    for n in range(40):
        text += f"{header} F{n + 1} (a) => (c) {{ b = l.F{n}(a) c = l.F{n}(b) }}"
    with pytest.raises(xdsl_onnx.Error, match="with functions inlined"):
        xdsl_onnx.load(onnx.parser.parse_model(text))


def test_a_stale_shape_is_a_warning_and_never_a_type():
    nodes = [helper.make_node("Relu", ["x"], ["a"]), helper.make_node("Shape", ["a"], ["y"])]
    model = model_of(
        nodes, value_info=[helper.make_tensor_value_info("a", TensorProto.FLOAT, [7, 7])]
    )
    with pytest.warns(UserWarning, match="stale"):
        module = xdsl_onnx.load(model)
    assert "7x7" not in to_text(module)
    assert xdsl_onnx.run(xdsl_onnx.lower(module), [iota(2)])[0].tolist() == [2]


def test_all_that_cannot_be_lowered_is_listed_at_once():
    nodes = [
        helper.make_node("Relu", ["x"], ["a"], name="theirs", domain="com.example"),
        helper.make_node("StringConcat", ["y", "y"], ["b"], name="joined"),
        helper.make_node("Cast", ["x"], ["y"], name="text", to=TensorProto.STRING),
    ]
    module = xdsl_onnx.load(model_of(nodes))
    assert 'domain_name = "com.example"' in to_text(module)
    with pytest.raises(
        xdsl_onnx.Error, match="(?s)'theirs'.*com.example.*'text'.*string.*'joined'.*string"
    ):
        xdsl_onnx.lower(module)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (model_of([helper.make_node("Neg", ["y"], ["y"])]), "its own result"),
        (model_of([helper.make_node("Neg", ["z"], ["y"])]), "'z', which nothing defines"),
        (model_of([helper.make_node("Neg", ["x"], ["y"])] * 2), "defined twice"),
        (model_of([helper.make_node("Neg", ["x"], ["y"], alpha=1)]), "no attribute 'alpha'"),
        (model_of([helper.make_node("Nag", ["x"], ["y"])]), "no operator of ONNX"),
        (model_of([helper.make_node("Gelu", ["x"], ["y"])], opset=13), "came with 20"),
        (model_of([helper.make_node("Neg", ["x"], ["y"])], opset=99), "opset 99"),
        (adding(numpy_helper.from_array(np.array([1, 2]), "w")), "not tensor.int64"),
        (adding(numpy_helper.from_array(iota(3), "w")), "cannot broadcast"),
    ],
)
def test_invalid_models(model, reason):
    with pytest.raises(xdsl_onnx.Error, match=reason):
        lowered_text(model)


def test_lower_leaves_its_argument_as_it_was():
    module = xdsl_onnx.load(adding(numpy_helper.from_array(iota(2), "w")))
    before = to_text(module)
    assert "onnx.Add" not in to_text(xdsl_onnx.lower(module))
    assert to_text(module) == before


SIZED = "g (float[N, C] x, int64 k) => (float[N, C] y) { c = Cast<to = 1>(k) y = Mul(x, c) }"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"shapes": {"x": (2, 3)}}, "[2,3]"),
        ({"dims": {"C": 5}}, "[?,5]"),
        ({"bindings": {"k": 2}}, "mul.Scalar"),
    ],
)
def test_specializing(options, expected):
    assert expected in to_text(xdsl_onnx.lower(xdsl_onnx.load(parse_model(SIZED), **options)))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"shapes": {"z": (2,)}}, "no input named 'z'; it has 'x', 'k'"),
        ({"dims": {"M": 1}}, "no dimension named 'M'"),
        ({"shapes": {"x": (2,)}}, "cannot be"),
        ({"shapes": {"x": (2, 3)}, "dims": {"N": 4}}, "cannot be"),
    ],
)
def test_specializing_that_does_not_fit(options, reason):
    with pytest.raises(xdsl_onnx.Error, match=reason):
        xdsl_onnx.load(parse_model(SIZED), **options)
