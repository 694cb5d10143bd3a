"""The accuracy of the expanded maths functions, and the casts of small floats."""

import math

import ml_dtypes
import numpy as np
import pytest
from compiler_support import guarded

import xdsl_onnx

FUNCTIONS = {
    "exp": (np.exp, 2),
    "expm1": (np.expm1, 4),
    "log": (np.log, 2),
    "log1p": (np.log1p, 3),
    "tanh": (np.tanh, 6),
    "erf": (np.vectorize(math.erf), 6),
    "sin": (np.sin, 3),
    "cos": (np.cos, 3),
}
"""Each with its largest error, in units in the last place."""
SMALL_FLOATS = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
}


def elementwise(op, source="f32", result="f32"):
    given, made = f"tensor<?x{source}>", f"tensor<?x{result}>"
    return xdsl_onnx.from_text(f"""
    func.func @main(%x: {given}) -> {made} {{
      %c0 = arith.constant 0 : index
      %n = tensor.dim %x, %c0 : {given}
      %empty = tensor.empty(%n) : {made}
      %y = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
          iterator_types = ["parallel"]}} ins(%x : {given}) outs(%empty : {made}) {{
      ^bb0(%a: {source}, %_: {result}):
        %b = {op} %a : {source if source == result else f"{source} to {result}"}
        linalg.yield %b : {result}
      }} -> {made}
      return %y : {made}
    }}""")


def assert_identical(got, want):
    """Any NaN stands for any other, but zeros have their signs."""
    got, want = got.astype(np.float32), want.astype(np.float32)
    np.testing.assert_array_equal(got, want)
    assert (np.signbit(got) == np.signbit(want))[want == want].all()


@pytest.mark.parametrize("has_fma", [True, False])
@pytest.mark.parametrize("name", FUNCTIONS)
@np.errstate(all="ignore")
def test_accuracy_and_special_values(name, has_fma):
    exact, most_ulps = FUNCTIONS[name]
    run = guarded(elementwise(f"math.{name}"), **({} if has_fma else {"has_fma": False}))
    everywhere = np.arange(0, 2**32, 65521, np.uint32).view(np.float32)
    usual = np.concatenate([np.linspace(-n, n, 20001, dtype=np.float32) for n in (1, 10, 105)])
    x = np.concatenate([everywhere, usual])
    (got,), want = run(x), exact(x.astype(np.float64))
    is_finite = np.isfinite(rounded := want.astype(np.float32))
    assert (abs(got - want) / np.spacing(abs(rounded)))[is_finite].max() <= most_ulps
    assert_identical(got[~is_finite], rounded[~is_finite])

    special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan] * 7, np.float32)
    assert_identical(run(special)[0], exact(special.astype(np.float64)))
    one_by_one = np.concatenate([run(x[i : i + 1])[0] for i in range(0, len(x), 997)])
    assert_identical(one_by_one, got[::997])


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_a_wave_reaches_one_and_never_passes_it(name):
    x = np.concatenate([np.linspace(-0.003, 0.003, 20001) + n * np.pi / 2 for n in range(4)])
    assert abs(guarded(elementwise(f"math.{name}"))(x.astype(np.float32))[0]).max() == 1


def test_the_logarithm_of_a_power_of_two_is_rounded_correctly():
    """Models round such logarithms down to choose a bucket."""
    x = 2.0 ** np.arange(-30, 31)
    assert_identical(guarded(elementwise("math.log"))(x.astype(np.float32))[0], np.log(x))


@pytest.mark.parametrize("name", SMALL_FLOATS)
@np.errstate(all="ignore")
def test_every_small_float_and_every_tie(name):
    dtype = np.dtype(SMALL_FLOATS[name])
    every = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    finite = np.unique(every.astype(np.float64))
    finite = finite[np.isfinite(finite)]
    beyond = 2 * finite[-1] - finite[-2]
    steps = np.concatenate([[-beyond], finite, [beyond]])
    ties = ((steps[:-1] + steps[1:]) / 2).astype(np.float32)
    near = [np.nextafter(ties, np.float32(side)) for side in (-np.inf, np.inf)]
    extremes = np.array([1e-45, -1e-45, 3e38, -3e38, np.inf, -np.inf], np.float32)
    x = np.concatenate([every.astype(np.float32), ties, *near, extremes])
    for features in ({}, {"has_half_casts": False}) if name == "f16" else ({},):
        widen = guarded(elementwise("arith.extf", name, "f32"), **features)
        narrow = guarded(elementwise("arith.truncf", "f32", name), **features)
        assert_identical(widen(every)[0], every)
        assert_identical(narrow(x)[0], x.astype(dtype))
