import numpy as np
import pytest

import xdsl_onnx
from support import assert_same, iota, lowered_text, node_model, parse_model, run_both, run_node

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def running_sum(x, lengths=None, first=None, direction="forward", **options):
    """An RNN that adds up a batch of positive sequences, given as [time, batch]."""
    ones = np.ones((1 + (direction == "bidirectional"), 1, 1), np.float32)
    operands = [x[..., None], ones, ones, None, lengths, first]
    options |= {"activations": ["Relu"] * len(ones), "direction": direction}
    y, last = run_node("RNN", operands, results=2, **options)
    return y[..., 0].tolist(), last[..., 0].tolist()


@pytest.mark.parametrize("dynamic", [False, True])
def test_both_directions_keep_the_order_of_time(dynamic):
    y, last = running_sum(iota(3, 1), direction="bidirectional", dynamic=dynamic)
    assert (y, last) == ([[[1], [6]], [[3], [5]], [[6], [3]]], [[6], [6]])


def test_a_short_sequence_is_reversed_from_its_own_end():
    y, last = running_sum(iota(3, 2), np.int32([3, 2]), direction="reverse")
    assert (y, last) == ([[[9, 6]], [[8, 4]], [[5, 0]]], [[9, 6]])


def test_batch_first():
    y, last = running_sum(iota(2, 3), first=iota(2, 1, 1) * 10, layout=1)
    assert (y, last) == ([[[11], [13], [16]], [[24], [29], [35]]], [[16], [35]])


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(("steps", "want"), [(0, 0), (1, 11)])
def test_the_shortest_sequences(steps, want, dynamic):
    assert running_sum(iota(steps, 1), first=iota(1, 1, 1) * 10, dynamic=dynamic)[1] == [[want]]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("RNN", {"activations": ["Softsign", "Elu"], "activation_alpha": [0.3], "clip": 0.5}),
        ("GRU", {}),
        ("GRU", {"linear_before_reset": 1, "clip": 0.4}),
        ("LSTM", {}),
        ("LSTM", {"input_forget": 1, "clip": 0.4}),
        (
            "LSTM",
            {
                "activations": [
                    "HardSigmoid",
                    "Tanh",
                    "LeakyRelu",
                    "Sigmoid",
                    "ScaledTanh",
                    "Affine",
                ],
                "activation_alpha": [0.3, 0.1, 0.7, 0.9],
                "activation_beta": [0.4, 1.2, 0.2],
            },
        ),
    ],
)
def test_layers_agree_with_onnxruntime(kind, options):
    onnxruntime = pytest.importorskip("onnxruntime")
    random, width = np.random.default_rng(0), 3 * GATES[kind]
    shapes = [(4, 2, 5), (2, width, 5), (2, width, 3), (2, 2 * width), (2, 2, 3)]
    shapes += [(2, 2, 3), (2, 9)] * (kind == "LSTM")
    operands = [random.normal(0, 0.5, shape).astype(np.float32) for shape in shapes]
    operands.insert(4, np.int32([4, 2]))
    options |= {"direction": "bidirectional", "hidden_size": 3, "results": 2 + (kind == "LSTM")}
    model, inputs = node_model(kind, operands, opset=14, dynamic=True, **options)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    want = session.run(None, {f"x{i}": value for i, value in enumerate(inputs)})
    assert_same(run_both(model, inputs), want)


def test_operands_of_unknown_rank_and_no_output_sequence():
    model = parse_model("""g (float[] x, float[] w) => (float[] h) {
      "", h = RNN <activations = ["Relu"], hidden_size = 1> (x, w, w)
    }""")
    assert run_both(model, [iota(3, 1, 1), iota(1, 1, 1)])[0].tolist() == [[[6]]]
    assert "select_scatter" not in lowered_text(model)


def test_weights_of_the_wrong_size_are_refused():
    model, _ = node_model("GRU", [iota(2, 1, 1), iota(1, 4, 1), iota(1, 4, 1)], hidden_size=1)
    with pytest.raises(xdsl_onnx.Error, match="do not fit one another"):
        lowered_text(model)
