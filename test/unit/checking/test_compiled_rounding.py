"""A compiler may round otherwise than the reference, and a slight fault must still show."""

import re

import numpy as np
import pytest
from onnx import numpy_helper

import xdsl_onnx
from support import parse_model
from xdsl_onnx.checking.models import Settings, check_model
from xdsl_onnx.targets.native.target import Native
from xdsl_onnx.targets.protocol import Options, Target

ROUNDED, WRONG = "1.2500001", "1.2505"


class Inexact(Target):
    """It has another number for 1.25, in a program whose text holds `pattern`."""

    title, stages = "Inexact", ("linalg",)

    def __init__(self, number, pattern=""):
        self.number, self.pattern = number, pattern

    def compile(self, module, options):
        text = xdsl_onnx.to_text(module)
        assert "1.250000e+00" in text
        if re.search(self.pattern, text):
            text = text.replace("1.250000e+00", self.number)
        return xdsl_onnx.compile(xdsl_onnx.from_text(text), "numpy")


def checked(model, target, x):
    settings = Settings().on(target, Options(threads=1))
    return check_model(xdsl_onnx.load(model), given={"x": x}, settings=settings)


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize(("number", "verdict"), [(ROUNDED, "rounding"), (WRONG, "fault")])
def test_a_tie_may_fall_the_other_way(number, verdict):
    model = parse_model("""g (float[99] x) => (y) <float c = {1.25}, float s = {0.3125},
        uint8 z = {0}> { a = Mul(x, c)  q = QuantizeLinear(a, s, z)  y = DequantizeLinear(q, s, z) }
    """)
    result = checked(model, Inexact(number), (np.arange(99, dtype=np.float32) + 0.5) / 4)
    assert result.verdict == verdict
    assert verdict == "rounding" or result.fault.op.name == "onnx.Mul"


@pytest.mark.parametrize(("number", "verdict"), [(ROUNDED, "rounding"), (WRONG, "fault")])
def test_only_the_fused_program_differs(number, verdict):
    model = parse_model("""g (float[99] x) => (y) <float c = {1.25}, float f = {1.2}> {
        a = Mul(x, c)  b = Mul(x, f)  d = Sub(a, b)  y = Cast<to = 11>(d)
    }""")
    target = Inexact(number, pattern=r"-> \(?tensor<99xf64> \{")
    assert checked(model, target, normal(99)).verdict == verdict


class Scaled(Native):
    def __init__(self, factor):
        self.factor = np.float32(factor)

    def compile(self, module, options):
        model = super().compile(module, options)
        return lambda inputs: [y * self.factor for y in model(inputs)]


@pytest.mark.parametrize(("factor", "verdict"), [(1, "rounding"), (1.0005, "fault")])
def test_winograd_spreads_the_error_of_a_large_pixel(factor, verdict):
    model = parse_model("""g (float[1,32,24,24] x) => (y) {
        a = Conv(x, mixing)  c = Conv<pads = [1, 1, 1, 1]>(a, w)  y = Conv(c, mixing)
    }""")
    weights = {"w": normal(32, 32, 3, 3) / 16, "mixing": normal(32, 32, 1, 1) / 6}
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in weights.items())
    x = normal(1, 32, 24, 24)
    x[0, 3, 5, 6] = 10000
    assert checked(model, Scaled(factor), x).verdict == verdict
