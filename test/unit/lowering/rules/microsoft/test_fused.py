import numpy as np
import onnxruntime
import pytest
from microsoft_cases import HIDDEN, Case, Random, fused
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import assert_same, lowered_text, parse_model, run_both

R = Random(0)
X, IMAGE, VECTOR = R.floats(2, 3, 4), R.floats(2, 3, 5, 4), R.floats(4)


@pytest.mark.parametrize("name", fused.CASES)
def test_against_onnxruntime(name, subtests):
    for seed in range(15):
        model, inputs = fused.CASES[name](Random(seed)).model(HIDDEN[seed % 3])
        with subtests.test(seed=seed):
            assert_same(run_both(model, inputs), on_onnxruntime(model, inputs), atol=1e-4)


NORM = "n = Transpose <perm = [0,3,1,2]> (s) g = GroupNormalization <num_groups = 2> (n, b, c)"
LAST = "y = Transpose <perm = [0,2,3,1]>"
HALVES = "l, r = Split <axis = -1, num_outputs = 2>"
# onnxruntime has no CPU kernel for these, so it runs their definitions on operands a, b, c, ...
DEFINED = [
    (
        Case("GroupNorm", [IMAGE, VECTOR, -VECTOR], groups=2, activation=1),
        f"s = Identity(a) {NORM} t = Sigmoid(g) m = Mul(g, t) {LAST} (m)",
    ),
    (
        Case(
            "GroupNorm",
            [IMAGE.swapaxes(1, 3), VECTOR, VECTOR],
            groups=2,
            activation=0,
            channels_last=0,
        ),
        "y = GroupNormalization <num_groups = 2> (a, b, c)",
    ),
    (
        Case(
            "SkipGroupNorm", [IMAGE, VECTOR, -VECTOR, X[:, 0], VECTOR * 2], groups=2, activation=0
        ),
        f"i = Constant <value_ints = [1,2]> () u = Unsqueeze(d, i) "
        f"s = Sum(a, u, e) {NORM} {LAST} (g)",
    ),
    (Case("BiasSplitGelu", [X, VECTOR]), f"s = Add(a, b) {HALVES} (s) g = Gelu(r) y = Mul(l, g)"),
    (Case("BiasAdd", [X, VECTOR, X * X]), "y = Sum(a, b, c)"),
    (
        Case("NhwcConv", [IMAGE, R.floats(4, 2, 3, 4), VECTOR], strides=[1, 2]),
        "x = Transpose <perm = [0,3,1,2]> (a) w = Transpose <perm = [0,3,1,2]> (b) "
        f"g = Conv <strides = [1,2]> (x, w, c) {LAST} (g)",
    ),
    (
        Case("GemmFastGelu", [X, R.floats(4, 4), VECTOR]),
        'm = MatMul(a, b) s = Add(m, c) y = Gelu <approximate = "tanh"> (s)',
    ),
    (
        Case("FusedMatMulActivation", [X, R.floats(4, 2)], activation="Elu", activation_alpha=0.5),
        "m = MatMul(a, b) y = Elu <alpha = 0.5> (m)",
    ),
    (
        Case("SwiGLU", [X], limit=0.5, activation_beta=0.5),
        f"{HALVES} (a) h = Constant <value_float = 0.5> () n = Neg(h) g = Min(l, h) "
        "u = Clip(r, n, h) t = Sigmoid(g) s = Add(u, h) m = Mul(g, t) y = Mul(m, s)",
    ),
]


@pytest.mark.parametrize(("case", "definition"), DEFINED, ids=[c.op_type for c, _ in DEFINED])
def test_against_a_definition(case, definition):
    model, inputs = case.model("usual")
    ports = ", ".join(f"float{list(x.shape)} {name}" for x, name in zip(inputs, "abcde"))
    defined = parse_model(f"g ({ports}) => (y) {{ {definition} }}", 21)
    assert_same(run_both(model, inputs), on_onnxruntime(defined, inputs))


@pytest.mark.parametrize("name", ["LayerNormalization", "SimplifiedLayerNormalization"])
@pytest.mark.parametrize("types", [("float16", "float32"), ("float32", "float16")])
def test_onnxruntimes_normalizations_give_the_type_of_their_scale(name, types):
    model, inputs = Case(name, [X.astype(types[0]), VECTOR.astype(types[1])], domain="").model()
    (y,), (want,) = run_both(model, inputs), on_onnxruntime(model, inputs)
    assert y.dtype == want.dtype == types[1]
    np.testing.assert_allclose(y, want, atol=4e-3)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("FusedGemm", [X[0], X[0].T], activation="Cube"), "'activation' 'Cube'"),
        (Case("FusedGemm", [X[0], X[0].T], activation="Elu"), "needs alpha"),
        (Case("CDist", [X[0], X[0]], metric="cosine"), "'metric' 'cosine'"),
        (Case("Rfft", [X]), "docs/guides/extending.md"),
        (Case("ReorderInput", [IMAGE], domain="com.microsoft.nchwc"), "ORT_ENABLE_EXTENDED"),
    ],
)
def test_refusals(case, message):
    with pytest.raises(xdsl_onnx.Error, match=message):
        lowered_text(case.model()[0])


@pytest.mark.parametrize("name", ["model.ort", "renamed.onnx"])
def test_onnxruntimes_own_format_is_named(name, tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "model.ort"), 3
    onnxruntime.InferenceSession(Case("Gelu", [X]).model()[0].SerializeToString(), options)
    with pytest.raises(xdsl_onnx.Error, match="onnxruntime's own format; use the .onnx file"):
        xdsl_onnx.load((tmp_path / "model.ort").rename(tmp_path / name))
