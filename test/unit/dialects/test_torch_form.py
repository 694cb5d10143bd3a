"""Models as torch-mlir's own importer writes them give the values that the models give."""

import re

import numpy as np
import onnx
import pytest
from microsoft_cases import Random, attention, fused
from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.extras import onnx_importer

import xdsl_onnx
from support import assert_same, iota, parse_model
from xdsl_onnx.text import parse_module

X = iota(2, 3) - 3
# The importer warns of each value whose type it does not know.
pytestmark = pytest.mark.filterwarnings("ignore:Found a node without a valid type")


def imported(model):
    context = ir.Context()
    torch_dialect.register_dialect(context)
    info = onnx_importer.ModelInfo(onnx.shape_inference.infer_shapes(model))
    module = info.create_module(context=context).operation
    onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
    return parse_module(module.get_asm(enable_debug_info=True))


def check(model, inputs, expected):
    module = imported(model)
    before = xdsl_onnx.to_text(module)
    lowered = parse_module(xdsl_onnx.to_text(xdsl_onnx.lower(module)))
    assert_same(xdsl_onnx.run(lowered, inputs), [expected])
    assert_same(xdsl_onnx.run(module, inputs), [expected])
    assert xdsl_onnx.to_text(module) == before


def test_resources_and_absent_operands():
    model = parse_model(
        "g (float[2,3] x) => (float[2,3] y) { a = Where(m, x, w)\n y = Clip(a, , top) }", 17
    )
    weights = {"m": np.array([True, False, True]), "w": X[::-1].copy(), "top": np.float32(2)}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in weights.items())
    check(model, [X], np.array([[-2, 2, 0], [1, -1, 2]], np.float32))


def test_the_opset_decides_the_meaning():
    model = parse_model("g (float[1,2,2] x) => (float[1,2,2] y) { y = Softmax<axis=1>(x) }", 11)
    check(model, [np.zeros((1, 2, 2), np.float32)], np.full((1, 2, 2), 0.25, np.float32))


@pytest.mark.parametrize("condition", [True, False])
def test_branches_keep_their_order(condition):
    model = parse_model(
        """g (bool c, float[2,3] x) => (float[2,3] y) {
          y = If(c) <then_branch = t () => (float[2,3] a) { a = Abs(x) },
                     else_branch = e () => (float[2,3] b) { b = Neg(x) }> }""",
        17,
    )
    check(model, [np.array(condition), X], abs(X) if condition else -X)


def test_an_unknown_shape_is_not_taken_for_a_scalar():
    model = parse_model(
        """g (float[2,3] x, int64[1] zero) => (float[2,1,1] y) {
          shape = Constant<value = int64[3] {2, 1, 3}>()
          end = Constant<value = int64[1] {3}>()
          opaque = Slice(shape, zero, end)
          a = Reshape(x, opaque)
          y = MaxPool<kernel_shape = [3]>(a) }""",
        17,
    )
    assert_same(xdsl_onnx.run(imported(model), [X, np.array([0])]), [X[:, 2:, None]])


def test_a_sequence_of_unknown_shapes_is_not_taken_for_scalars():
    model = parse_model(
        "g (seq(float[]) s, int64 i) => (float[2,3] y) { y = SequenceAt(s, i) }", 17
    )
    check(model, [[X[0], X], np.array(1)], X)


@pytest.mark.filterwarnings("error:.*taken as")
@pytest.mark.parametrize("opset", [16, 23])
@pytest.mark.parametrize(
    "name", [*attention.CASES, "gelu", "layer_normalization", "skip_normalization"]
)
def test_onnxruntimes_operators_find_their_domain(name, opset):
    """From opset 23 on, ONNX has an Attention and a RotaryEmbedding too."""
    for seed in range(2):
        model, inputs = (attention.CASES | fused.CASES)[name](Random(seed)).model()
        model.opset_import[0].version = opset
        model.opset_import.add(domain="ai.onnx.ml", version=3)
        expected = xdsl_onnx.run(xdsl_onnx.load(model), inputs)
        for port, y in zip(model.graph.output, expected):
            port.type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, y.shape))
        assert_same(xdsl_onnx.run(xdsl_onnx.lower(imported(model)), inputs), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["grouped", "rotary"])
def test_a_name_that_one_domain_has_needs_no_import(name):
    model, inputs = attention.CASES[name](Random(0)).model()
    model.opset_import[0].version = 17
    expected = xdsl_onnx.run(xdsl_onnx.load(model), inputs)
    for port, y in zip(model.graph.output, expected):
        port.type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, y.shape))
    module = imported(model)
    del module.body.block.first_op.attributes["torch.onnx_meta.opset_versions"]
    assert_same(xdsl_onnx.run(xdsl_onnx.lower(module), inputs), expected, atol=1e-4)


def test_a_name_that_two_domains_could_mean_is_warned_of():
    model = parse_model("g (float[2] x) => (float[?] y) { y = Unique(x) }", 17)
    model.opset_import.add(domain="com.microsoft", version=1)
    with pytest.warns(UserWarning, match="Unique of ONNX or of com.microsoft"):
        xdsl_onnx.lower(imported(model))


def test_an_operator_with_no_rule_is_refused_by_name():
    model = parse_model("g (float[2] x) => (float[2] y) { y = com.microsoft.Rfft(x) }", 17)
    model.opset_import.add(domain="com.microsoft", version=1)
    with pytest.raises(xdsl_onnx.Error, match="'Rfft' of domain 'com.microsoft'"):
        xdsl_onnx.lower(imported(model))


def test_a_foreign_domain_that_the_text_has_lost_is_warned_of():
    model = parse_model("g (float[2,3] x) => (float[2,3] y) { y = com.example.Relu(x) }", 17)
    model.opset_import.add(domain="com.example", version=1)
    with pytest.warns(UserWarning, match="imports 'com.example'"):
        xdsl_onnx.lower(imported(model))


def test_every_aten_op_of_torch_mlir_is_read_printed_and_passed_through():
    from torch_mlir import ir
    from torch_mlir.dialects import torch as bindings

    known = {op.name for op in xdsl_onnx.torch.TORCH.operations}
    classes = {
        getattr(x, "OPERATION_NAME", ""): x
        for x in vars(bindings).values()
        if "Adaptor" not in str(x)
    }
    others = [name for name in classes if name.startswith("torch.aten.") and name not in known]
    with ir.Context() as context, ir.Location.unknown():
        bindings.register_dialect(context)
        module = ir.Module.parse("func.func @f(%x: !torch.vtensor) { return }")
        block = module.body.operations[0].regions[0].blocks[0]
        x = block.arguments[0]
        for name in others:
            fields = [p.fget for p in vars(classes[name]).values() if isinstance(p, property)]
            results = sum("OpResult" in str(f.__annotations__["return"]) for f in fields)
            place = ir.InsertionPoint.at_block_terminator(block)
            ir.Operation.create(name, [x.type] * results, [x], ip=place)
        text = module.operation.get_asm(assume_verified=True)
    assert len(others) > 500
    passed = xdsl_onnx.to_text(xdsl_onnx.lower(parse_module(text)))
    assert re.sub(r"%.* = ", "", passed) == re.sub(r"%.* = ", "", text)
