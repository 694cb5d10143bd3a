"""What PyTorch's users do with a module: save, convert, trace, export and adapt it."""

import copy
import io
import warnings

import numpy as np
import pytest
import torch
from onnx import numpy_helper

import xdsl_onnx
from support import assert_same, iota, parse_model
from xdsl_onnx.pytorch import to_fx
from xdsl_onnx.pytorch.archives import save_pt2
from xdsl_onnx.pytorch.tensors import to_numpy, to_torch

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
ENCODER = """g (int64[b,n] ids, int64[b,n] mask) => (y) <
    int64[1] zero = {0}, int64[1] one = {1}, float lowest = {-3.4e38}, float nought = {0}> {
    n = Shape <start = 1> (ids)
    positions = Slice(table, zero, n, zero)
    words = Gather(table, ids)
    x = Add(words, positions)
    ["/layer.0/self/query/MatMul"] product = MatMul(x, "onnx::MatMul_787")
    ["/layer.0/self/query/Add"] q = Add("layer.0.self.query.bias", product)
    ["/layer.0/self/key/MatMul"] k = MatMul(x, "onnx::MatMul_788")
    turned = Transpose <perm = [0, 2, 1]> (k)
    scores = MatMul(q, turned)
    rows = Unsqueeze(mask, one)
    kept = Cast <to = 1> (rows)
    seen = Cast <to = 9> (rows)
    penalty = Where(seen, kept, lowest)
    masked = Add(scores, penalty)
    weights = Softmax(masked)
    clipped = Clip(x, nought)
    y = MatMul(weights, clipped)
}"""
DECODER = """g (float[b,new,2] x, float[b,total] mask, float[b,past,2] cache) => (y, present)
    <int64[1] one = {1}> {
    present = Concat <axis = 1> (cache, x)
    keys = Transpose <perm = [0, 2, 1]> (present)
    scores = MatMul(x, keys)
    rows = Unsqueeze(mask, one)
    masked = Mul(scores, rows)
    y = MatMul(masked, present)
}"""


def lowered(graph, weights=()):
    model = parse_model(graph)
    model.graph.initializer.extend(numpy_helper.from_array(x, n) for n, x in dict(weights).items())
    return xdsl_onnx.lower(xdsl_onnx.load(model))


@pytest.fixture(scope="module")
def encoder():
    shapes = {"table": (9, 4), "layer.0.self.query.bias": (4,)}
    shapes |= {"onnx::MatMul_787": (4, 4), "onnx::MatMul_788": (4, 4)}
    return lowered(ENCODER, {n: np.sin(iota(*s) + i) for i, (n, s) in enumerate(shapes.items())})


def tokens(length):
    """The second row is all padding."""
    return torch.arange(length).repeat(2, 1), torch.tensor([[1], [0]]).repeat(1, length)


def test_control_flow_survives_saving_and_copying():
    source = lowered("""g (int64 n, bool c, float[k] x, optional(float) o) => (y, count, has) {
        has = OptionalHasElement(o)
        empty = SequenceEmpty()
        y, items = Loop(n, , x, empty) <body = body (int64 i, bool go, a, s) => (go, b, t) {
            b = If(c) <then_branch = t () => (p) { p = Neg(a) },
                       else_branch = e () => (q) { q = Add(a, a) }>
            t = SequenceInsert(s, b)
        }>
        count = SequenceLength(items)
    }""")
    torch.save(to_fx(source), file := io.BytesIO())
    file.seek(0)
    torch.save(copy.deepcopy(torch.load(file, weights_only=False)), file := io.BytesIO())
    file.seek(0)
    module = torch.load(file, weights_only=False)
    for chosen, optional in (True, None), (False, iota()):
        inputs = [np.array(3), np.array(chosen), iota(2), optional and np.asarray(optional)]
        assert_same(to_numpy(module(*to_torch(inputs))), xdsl_onnx.run(source, inputs))


@pytest.mark.parametrize("layers", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_a_module_converts_to_another_float_type(encoder, dtype, layers):
    want = to_fx(encoder)(*tokens(5))
    got = to_fx(encoder, layers=layers).to(dtype)(*tokens(5))
    assert got.dtype == dtype and got.isfinite().all()
    torch.testing.assert_close(got[0].float(), want[0], rtol=0.05, atol=0.05)


def test_sizes_stay_exact_in_a_converted_module():
    graph = "g (float[n] x) => (y) { n = Size(x)  f = Cast <to = 1> (n)  y = Cast <to = 7> (f) }"
    assert to_fx(lowered(graph)).bfloat16()(torch.ones(1001).bfloat16()) == 1001


def test_a_large_angle_has_its_gradient_and_no_tables():
    module = to_fx(lowered("g (float[n] x) => (y) { s = Sin(x)  c = Cos(x)  y = Add(s, c) }"))
    x = torch.tensor([1e-9, 1.0, 1e5], requires_grad=True)
    module(x).sum().backward()
    torch.testing.assert_close(x.grad, x.cos() - x.sin())
    assert not module.state_dict()


def test_a_power_has_its_gradients_at_whole_numbers():
    module = to_fx(lowered("g (float[3] x, float[3] e) => (y) { y = Pow(x, e) }"))
    x, e = (torch.tensor(v, requires_grad=True) for v in ([1.0, 2.0, 3.0], [3.0, 2.0, 0.0]))
    got, want = (torch.autograd.grad(y.sum(), (x, e)) for y in (module(x, e), x**e))
    torch.testing.assert_close(got, want)


def test_a_checkpoint_of_the_first_release_loads():
    """Its lowering had a constant and a table that are gone, and so gave another suffix."""
    graph = """g (float[1,1,4] x) => (y) <int64[6] pads = {0, 0, 1, 0, 0, 1}> {
        [pad] p = Pad <mode = "reflect"> (x, pads)  q = Mul(p, "w:")  y = Add(q, "w;") }"""
    module = to_fx(lowered(graph, {"w:": iota(6), "w;": -iota(6)}))
    assert {"pad", "w"} < module.state_dict().keys()
    saved = {"w": torch.full([6], 2.0), "w_9": torch.ones(6)}
    saved |= {"constant": torch.ones(3), "Constant_5": torch.tensor([7])}
    module.load_state_dict(saved)
    assert module(torch.arange(4.0).reshape(1, 1, 4)).tolist() == [[[3, 1, 3, 5, 7, 5]]]
    for faulty, word in (
        ({"w": saved["w"]}, "Missing"),
        (saved | {"v": torch.ones(2)}, "Unexpected"),
    ):
        with pytest.raises(RuntimeError, match=word):
            module.load_state_dict(faulty)


def test_a_trace_at_length_one_is_right_at_another(encoder):
    module = to_fx(encoder)
    with warnings.catch_warnings():
        warnings.simplefilter("error", torch.jit.TracerWarning)
        traced = torch.jit.trace(module, tokens(1))
    torch.testing.assert_close(traced(*tokens(9)), module(*tokens(9)))


def test_layers_are_linear_modules_under_their_own_names(encoder):
    plain, module = to_fx(encoder), to_fx(encoder, layers=True)
    assert {"onnx_MatMul_787", "layer.0.self_.query.bias"} <= plain.state_dict().keys()
    linear = {name: x for name, x in module.named_modules() if isinstance(x, torch.nn.Linear)}
    assert list(linear) == ["layer.0.self.query", "layer.0.self.key"]
    assert len(list(module.parameters())) == len(list(plain.parameters())) == 4
    torch.testing.assert_close(module(*tokens(5)), plain(*tokens(5)))
    adapted = torch.nn.Sequential(linear["layer.0.self.key"], torch.nn.Tanh())
    module.set_submodule("layer.0.self.key", adapted)
    assert not torch.allclose(module(*tokens(5)), plain(*tokens(5)))


def test_scales_and_rotary_tables_are_buffers():
    angles = iota(3, 2) - 1
    graph = """g (float[3,2] x, int8[3,2] q, int64[3,1] positions) => (y) {
        w = DequantizeLinear(q, step)
        at = Cast <to = 1> (positions)
        angles = MatMul(at, frequencies)
        wave = Sin(angles)
        scaled = Mul(x, layer_scale)
        y = Sum(w, wave, scaled, first, second, learned)
    }"""
    weights = {"step": iota(2), "frequencies": iota(1, 2), "layer_scale": iota(2) / 2}
    weights |= {"first": np.cos(angles), "second": np.sin(angles), "learned": angles}
    module = to_fx(lowered(graph, weights))
    assert dict(module.named_parameters()).keys() == {"layer_scale", "learned"}
    assert module.state_dict().keys() == weights.keys()


def test_an_exported_decoder_takes_a_prompt_and_a_step():
    save_pt2(source := lowered(DECODER), file := io.BytesIO())
    file.seek(0)
    module = torch.export.load(file).module()
    for batch, new, past in (1, 6, 0), (1, 1, 6), (3, 2, 9):
        inputs = [iota(batch, new, 2), iota(batch, past + new), iota(batch, past, 2)]
        assert_same(to_numpy(module(*to_torch(inputs))), xdsl_onnx.run(source, inputs))


def test_export_names_the_node_that_it_cannot_follow():
    source = lowered("""g (bool c, float[2] x) => (y) {
        [choice] y = If(c) <then_branch = t () => (p) { p = Neg(x) },
                            else_branch = e () => (q) { q = Abs(x) }>
    }""")
    with pytest.raises(xdsl_onnx.Error, match="node 'choice'.*depend on the values"):
        save_pt2(source, io.BytesIO())
