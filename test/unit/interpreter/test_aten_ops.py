"""Each aten op's kernel, type rule and call in `to_fx` agree with PyTorch."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from aten_cases import collect, floats
from aten_modules import build, completed, overload

from support import assert_same, run_on_torch
from xdsl_onnx.dialects import dtypes
from xdsl_onnx.dialects.torch.signatures import RANDOM, SIGNATURES
from xdsl_onnx.dialects.verification import verify
from xdsl_onnx.interpreter.aten import kernel_for
from xdsl_onnx.interpreter.special import erf
from xdsl_onnx.lowering.type_rules import TYPE_RULES
from xdsl_onnx.pytorch.tensors import to_numpy, to_torch, torch_dtype

ROOT = Path(__file__).parents[3]
CASES, REFUSED = collect("CASES"), collect("REFUSED")
# Python cannot call TorchScript's generic ops, which mean what Python's own do.
GENERIC = {
    "len.t": len,
    "add.t": lambda a, b: a + b,
    "__getitem__.t": lambda items, index: items[index],
    "slice.t": lambda items, *bounds: items[slice(*bounds)],
    "__is__": lambda a, b: a is b,
    "__isnot__": lambda a, b: a is not b,
}
pytestmark = pytest.mark.filterwarnings("ignore")


def on_pytorch(key, operands):
    if key in GENERIC:
        return GENERIC[key](*operands)
    args, kwargs = [], {}
    for (name, kind), declared, value in zip(
        SIGNATURES[key][0], overload(key)._schema.arguments, to_torch(operands), strict=True
    ):
        if kind.startswith("ScalarType") and value is not None:
            value = torch_dtype(dtypes.BY_TORCH_CODE[value])
        if declared.kwarg_only:
            kwargs[name] = value
        else:
            args.append(value)
    return to_numpy(overload(key)(*args, **kwargs))


def frozen(value):
    """So that a kernel which writes to an operand fails."""
    if isinstance(value, list):
        return [frozen(item) for item in value]
    return np.broadcast_to(value, value.shape) if isinstance(value, np.ndarray) else value


def assert_agrees(key, got, want):
    if isinstance(want, list):
        for one, other in zip(got, want, strict=True):
            assert_agrees(key, one, other)
    elif not isinstance(want, np.ndarray):
        assert (type(got), got) == (type(want), want)
    elif key in RANDOM:
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
    else:
        assert isinstance(got, np.ndarray)
        assert_same(got, want)


def test_every_op_is_complete():
    assert set(TYPE_RULES) == set(SIGNATURES) == set(CASES) >= set(REFUSED)
    assert all(map(kernel_for, SIGNATURES))


def test_generated_files_are_current():
    for file, text in runpy.run_path(ROOT / "scripts/generate_aten_ops.py")["generate"]().items():
        assert (ROOT / file).read_text(encoding="utf-8") == text, "run generate_aten_ops.py"


@pytest.mark.parametrize("key", CASES)
def test_kernel(key, subtests):
    for index, case in enumerate(CASES[key]):
        operands = completed(key, case)
        with subtests.test(case=index):
            assert_agrees(key, kernel_for(key)(*frozen(operands)), on_pytorch(key, operands))


@pytest.mark.parametrize("key", REFUSED)
def test_kernel_refuses_what_pytorch_does(key, subtests):
    for index, case in enumerate(REFUSED[key]):
        with subtests.test(case=index):
            with pytest.raises((RuntimeError, IndexError, ValueError)):
                on_pytorch(key, completed(key, case))
            with pytest.raises((ValueError, IndexError)):
                kernel_for(key)(*completed(key, case))


@pytest.mark.parametrize("key", [key for key in CASES if TYPE_RULES[key].dtypes])
def test_type_rule_and_fx_call(key, subtests):
    for index, case in enumerate(CASES[key]):
        if any(x is True for x, (_, kind) in zip(case, SIGNATURES[key][0]) if kind == "Scalar"):
            continue  # The builder has no boolean Scalar.
        operands = completed(key, case)
        want = on_pytorch(key, operands)
        want = want if isinstance(want, list) else [want]
        for dynamic in (False, True):
            with subtests.test(case=index, dynamic=dynamic):
                results, module, inputs = build(key, operands, dynamic)
                verify(module)
                if key == "prim.NumToTensor.Scalar":  # Its declared type decides.
                    want = [want[0].astype(results[0].dtype.numpy)]
                got = run_on_torch(module, inputs)
                assert_agrees(key, got[: len(want)], want)
                for result, sizes, wanted in zip(results, got[len(want) :], want, strict=True):
                    assert result.dtype.numpy == wanted.dtype
                    assert result.sizes is None or tuple(sizes) == wanted.shape
                    assert dynamic or key == "nonzero" or result.spec.shape == wanted.shape


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 3e-7), (np.float64, 5e-16)])
def test_erf_is_accurate(dtype, error):
    x = np.concatenate([np.linspace(-12, 12, 40001), np.geomspace(1e-30, 1e30, 500)]).astype(dtype)
    np.testing.assert_allclose(erf(x), [math.erf(item) for item in x], error, 0)


def test_movement_keeps_objects():
    items = np.array([object(), 2], object)
    second = kernel_for("select.int")(items, 0, 1)
    joined = kernel_for("cat")([items, np.array([3]), kernel_for("unsqueeze")(second, 0)], 0)
    assert (second.dtype, second.shape) == (object, ())
    assert kernel_for("flip")(joined, [0]).tolist() == [2, 3, 2, items[0]]


def test_random_kernels_have_their_distributions():
    uniform = kernel_for("rand")([20000], dtypes.F16.torch_code).astype(float)
    normal = kernel_for("randn_like")(floats(20000), None)
    picks = kernel_for("multinomial")(np.array([1.0, 0, 3]), 20000, True, None)
    assert 0 <= uniform.min() <= uniform.max() < 1
    measured = [uniform.mean(), normal.mean(), normal.std(), *np.bincount(picks) / 20000]
    np.testing.assert_allclose(measured, [0.5, 0, 1, 0.25, 0, 0.75], atol=0.03)
