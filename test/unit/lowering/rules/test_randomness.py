"""Random operators: shapes, types and distributions, with the interpreter's fixed seed."""

import numpy as np
import pytest

import xdsl_onnx
from support import iota, node_model, parse_model
from xdsl_onnx import Error
from xdsl_onnx.dialects.diagnostics import handling_warnings

COUNT = 20_000


def draw(name, operands, **options):
    model, inputs = node_model(name, operands, **options)
    outputs = xdsl_onnx.run(xdsl_onnx.lower(xdsl_onnx.load(model)), inputs)
    return outputs[0] if len(outputs) == 1 else outputs


@pytest.mark.parametrize("is_like", [False, True])
@pytest.mark.parametrize(("code", "dtype"), [(10, np.float16), (1, np.float32), (11, np.float64)])
def test_normal_and_uniform(is_like, code, dtype):
    def values(name, **options):
        if is_like:
            y = draw(
                name + "Like", [np.zeros((2, COUNT), bool)], dtype=code, dynamic=True, **options
            )
        else:
            y = draw(name, [], shape=[2, COUNT], dtype=code, **options)
        assert (y.shape, y.dtype) == ((2, COUNT), dtype)
        return y.astype(np.float64)

    normal = values("RandomNormal", mean=5.0, scale=2.0)
    np.testing.assert_allclose(np.quantile(normal, [0.1587, 0.5, 0.8413]), [3, 5, 7], atol=0.08)
    uniform = values("RandomUniform", low=-1.0, high=3.0)
    np.testing.assert_allclose(np.quantile(uniform, [0, 0.25, 0.5, 1]), [-1, 0, 1, 3], atol=0.05)


def test_two_equal_nodes_draw_different_numbers():
    model = parse_model("""g () => (float[4] a, float[4] b) {
        a = RandomUniform <shape = [4]> ()
        b = RandomUniform <shape = [4]> ()
    }""")
    a, b = xdsl_onnx.run(xdsl_onnx.lower(xdsl_onnx.load(model)), [])
    assert (a != b).all()


def test_bernoulli():
    y = draw("Bernoulli", [np.tile(np.float16([0, 0.2, 1]), (COUNT, 1))], dtype=9)
    assert y.dtype == bool
    assert y.mean(0).tolist() == [0, pytest.approx(0.2, abs=0.02), 1]


def test_multinomial_reads_unnormalized_logarithms():
    logits = np.float32([[500, 500 + np.log(3), -np.inf]])
    y = draw("Multinomial", [logits], sample_size=COUNT)
    assert (y.shape, y.dtype, y.max()) == ((1, COUNT), np.int32, 1)
    assert y.mean() == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("constant", [(), [1, 2]])
@pytest.mark.parametrize(("training", "kept"), [(False, 1), (True, 0.25)])
def test_dropout(constant, training, kept):
    operands = [iota(COUNT), np.float16(0.75), np.array(training)]
    y, mask = draw("Dropout", operands, results=2, constant=constant)
    assert mask.mean() == pytest.approx(kept, abs=0.02)
    np.testing.assert_array_equal(y, iota(COUNT) * mask / kept)


def test_dropout_checks_its_ratio():
    with pytest.raises(Error, match="the ratio must be in"):
        draw("Dropout", [iota(2), np.float32(1), np.array(True)])


def seeded(op_type, seed):
    return xdsl_onnx.load(node_model(op_type, [np.full((1, 64), 0.5, np.float32)], seed=seed)[0])


@pytest.mark.parametrize("stage", ["torch", "linalg", "native"])
@pytest.mark.parametrize("op_type", ["RandomNormalLike", "RandomUniformLike", "Bernoulli"])
def test_a_nodes_seed_chooses_its_numbers(op_type, stage):
    def drawn(seed):
        to = "torch" if stage == "torch" else "linalg"
        text = xdsl_onnx.to_text(xdsl_onnx.lower(seeded(op_type, seed), to=to, plain=True))
        backend = "native" if stage == "native" else "numpy"
        model = xdsl_onnx.compile(xdsl_onnx.from_text(text), backend)
        return model([np.full((1, 64), 0.5, np.float32)])[0]

    with handling_warnings(pytest.fail):
        assert (drawn(3.0) == drawn(3.0)).all() and (drawn(3.0) != drawn(-4.5)).any()


@pytest.mark.parametrize("use", [xdsl_onnx.lower, lambda x: xdsl_onnx.compile(x, "torch")])
def test_an_ignored_seed_is_reported(use):
    module, warnings = seeded("RandomNormalLike", 3.0), []
    with handling_warnings(warnings.append):
        use(module)
    assert ["has a seed" in str(warning) for warning in warnings] == [True]
