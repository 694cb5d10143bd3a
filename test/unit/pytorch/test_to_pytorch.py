"""`to_fx`, the torch backend and `.pt2` files."""

import copy
import io
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from onnx import helper, numpy_helper

import xdsl_onnx
from support import assert_same, iota, parse_model, run_on_torch
from xdsl_onnx.dialects.diagnostics import Error
from xdsl_onnx.pytorch import to_fx
from xdsl_onnx.pytorch.archives import load_pt2, save_pt2
from xdsl_onnx.pytorch.tensors import to_numpy, to_torch
from xdsl_onnx.tools import check, opt, run

CREATES_TENSORS = """g (float[n] x) => (float[n] y, int64[1] s) {
    s = Shape(x)
    ones = ConstantOfShape <value = float[1] {1}> (s)
    y = Add(x, ones)
}"""
CONTROL_FLOW = """g (int64 n, bool c, float[2] x) => (y, rows, items) <float[2] w = {2, 3}> {
    empty = SequenceEmpty()
    y, items, rows = Loop(n, , x, empty) <body = body (int64 i, bool go, a, s) => (go, b, t, b) {
        b = If(c) <
            then_branch = then () => (p) { p = Mul(a, w) },
            else_branch = else () => (q) { k = Cast <to = 1> (i)  q = Add(a, k) }>
        t = SequenceInsert(s, b)
    }>
}"""


def lowered(model):
    return xdsl_onnx.lower(xdsl_onnx.load(parse_model(model) if type(model) is str else model))


def with_weights(model, **weights):
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in weights.items())
    return model


def cnn():
    model = parse_model("""g (float[n,1,h,w] x) => (float[n,2] y) {
        c = Conv <auto_pad = "SAME_UPPER", strides = [2, 2]> (x, "conv.weight")
        b = BatchNormalization(c, scale, bias, mean, variance)
        r = Relu(b)
        p = GlobalAveragePool(r)
        y = Flatten(p)
    }""")
    vectors = {name: iota(2) for name in ("scale", "bias", "mean", "variance")}
    return lowered(with_weights(model, **{"conv.weight": iota(2, 1, 3, 3) / 99}, **vectors))


def test_weights_are_named_parameters_and_buffers():
    module = to_fx(cnn())
    assert dict(module.named_parameters()).keys() == {"conv.weight", "scale", "bias"}
    assert dict(module.named_buffers()).keys() == {"mean", "variance"}


def test_a_gradient_step_lowers_the_loss_and_leaves_the_source_alone():
    source, x = cnn(), iota(2, 1, 5, 4)
    before, module = xdsl_onnx.run(source, [x]), to_fx(source)
    loss = module(to_torch(x)).square().mean()
    loss.backward()
    torch.optim.SGD(module.parameters(), 1e-5).step()
    assert all(parameter.grad.any() for parameter in module.parameters())
    assert module(to_torch(x)).square().mean() < loss
    assert_same(xdsl_onnx.run(source, [x]), before)


@pytest.mark.parametrize("tracer", ["pt2", "compile", "pickle"])
def test_sizes_stay_dynamic(tracer, tmp_path):
    module = to_fx(source := cnn())
    if tracer == "pt2":
        with open(path := tmp_path / "cnn.pt2", "wb") as file:
            save_pt2(source, file)
        module, source = torch.export.load(path).module(), load_pt2(path)
    elif tracer == "compile":
        module = torch.compile(module, backend="eager", fullgraph=True, dynamic=True)
    else:
        module = pickle.loads(pickle.dumps(copy.deepcopy(module)))
    for x in (iota(2, 1, 5, 4), iota(3, 1, 8, 7)):
        assert_same([to_numpy(module(to_torch(x)))], xdsl_onnx.run(source, [x]))


def test_created_tensors_follow_the_device():
    outputs = to_fx(lowered(CREATES_TENSORS)).to("meta")(torch.ones(3, device="meta"))
    without_inputs = to_fx(lowered("g () => (y) { y = RandomNormal <shape = [2]> () }"))
    assert {x.device.type for x in (*outputs, without_inputs.to("meta")())} == {"meta"}


@pytest.mark.parametrize(("trips", "chosen"), [(3, True), (2, False), (0, True)])
def test_control_flow(trips, chosen):
    source, inputs = lowered(CONTROL_FLOW), [np.array(trips), np.array(chosen), iota(2)]
    assert_same(run_on_torch(source, inputs), xdsl_onnx.run(source, inputs))


GELU = "d = Div(x, root)  e = Erf(d)  a = Add(e, one)  m = Mul(x, a)  y = Mul(m, half)"
LAYER_NORM = """u = ReduceMean(x, last)  c = Sub(x, u)  p = Pow(c, two)  v = ReduceMean(p, last)
    e = Add(v, half)  s = Sqrt(e)  d = Div(c, s)  m = Mul(d, row)  y = Add(row, m)"""


@pytest.mark.parametrize(
    ("nodes", "calls"),
    [
        (GELU, 1),
        (GELU.replace("root", "two"), 5),
        (GELU.replace("y =", "z =") + "  y = Sub(z, e)", 6),
        ("a = Add(x, three)  c = Clip(a, zero, six)  m = Mul(c, x)  y = Div(m, six)", 1),
        (LAYER_NORM, 1),
        (LAYER_NORM.replace("last", "middle"), 9),
        ("c = Conv(x, kernel)  y = Add(c, column)", 1),
        ("c = Conv(x, kernel)  y = Add(c, row)", 2),
        ("m = MatMul(x, matrix)  y = Add(row, m)", 1),
        ("m = MatMul(x, matrix)  y = Add(column, m)", 2),
    ],
)
def test_spelled_out_groups_are_one_call_only_where_that_is_right(nodes, calls):
    numbers = {"root": 2**0.5, "zero": 0, "half": 0.5, "one": 1, "two": 2, "three": 3, "six": 6}
    weights = {name: np.array(number, np.float32) for name, number in numbers.items()}
    weights |= {"row": iota(2), "column": iota(2, 1), "matrix": iota(2, 2), "kernel": iota(2, 2, 1)}
    weights |= {"last": np.array([-1]), "middle": np.array([1])}
    source = lowered(
        with_weights(parse_model(f"g (float[n,2,2] x) => (y) {{ {nodes} }}"), **weights)
    )
    module, x = to_fx(source), np.sin(iota(3, 2, 2)) * 4
    assert sum(node.op == "call_function" for node in module.graph.nodes) == calls
    assert_same([to_numpy(module(to_torch(x)))], xdsl_onnx.run(source, [x]))


def test_optionals():
    source = lowered("g (optional(float[2]) x) => (has) { has = OptionalHasElement(x) }")
    assert [bool(run_on_torch(source, [x])[0]) for x in (None, iota(2))] == [False, True]


def test_names_stay_data():
    weights = [
        'a"); raise SystemExit #',
        "a",
        "a.b",
        "a_b",
        "a/b",
        "training",
        "class.0",
        "é",
        "x.y",
    ]
    weights += ["x", "forward.code", "__class__", "\n"]
    inputs = ["torch", "self", "0", "getattr", "import os", "lambda"]
    infos = [helper.make_tensor_value_info(name, 1, [2]) for name in (*inputs, "y")]
    graph = helper.make_graph(
        [helper.make_node("Sum", inputs + weights, ["y"])], "g", infos[:-1], infos[-1:]
    )
    values = {name: iota(2) * 2**index for index, name in enumerate(weights)}
    module = to_fx(lowered(with_weights(helper.make_model(graph), **values)))
    assert len(module.state_dict()) == len(weights)
    assert module(*[torch.ones(2)] * 6).tolist() == [6 + 8191, 6 + 2 * 8191]


def test_errors(tmp_path):
    gather = "g (float[2] x, int64[1] i) => (y) { [pick] y = Gather(x, i) }"
    with pytest.raises(Error, match="lower the module"):
        to_fx(xdsl_onnx.load(parse_model(gather)))
    with pytest.raises(Error, match="node 'pick'.*failed in PyTorch"):
        run_on_torch(lowered(gather), [iota(2), np.array([5])])
    with pytest.raises(Error, match="cannot run on device 'nowhere'"):
        run_on_torch(cnn(), [iota(1, 1, 3, 3)], "nowhere")
    with pytest.raises(Error, match="depend on the values"):
        save_pt2(lowered(CONTROL_FLOW), io.BytesIO())
    (path := tmp_path / "text.pt2").write_text("no archive")
    with pytest.raises(Error, match="not a file from torch.export.save"):
        load_pt2(path)


def test_an_archive_is_opened_only_if_it_is_trusted(tmp_path, monkeypatch, capsys):
    with open(path := tmp_path / "cnn.pt2", "wb") as file:
        save_pt2(cnn(), file)
    monkeypatch.setattr(sys, "argv", ["xdsl-onnx-opt", str(path), "--trusted"])
    assert opt.main() == 0
    monkeypatch.setattr(torch.export, "load", lambda *_: pytest.fail("it was opened"))
    monkeypatch.setattr(sys, "argv", sys.argv[:2])
    assert [tool.main() for tool in (opt, run, check)] == [1, 1, 1]
    assert capsys.readouterr().err.count("pass --trusted") == 3
    with pytest.raises(Error, match="trusted=True"):
        xdsl_onnx.load(path)


def test_without_pytorch_it_says_how_to_install_it():
    script = """import sys
sys.modules["torch"] = None
from xdsl_onnx.pytorch import archives, to_fx
to_fx(None)"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'xdsl-onnx[torch]'" in result.stderr.splitlines()[-1]
