"""Compiling small models to native code, and running them under guard pages."""

import os
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from onnx.numpy_helper import from_array

import xdsl_onnx
from support import assert_same, parse_model
from xdsl_onnx.targets.native import codegen
from xdsl_onnx.targets.native.machine import Machine
from xdsl_onnx.targets.native.pipeline import translate
from xdsl_onnx.targets.native.runtime.session import Session

WIDTHS = (128, 256, 512)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def module_of(graph, **weights):
    """From the graph's part of ONNX's text format."""
    model = parse_model(graph, 21)
    model.graph.initializer.extend(from_array(np.asarray(x), name) for name, x in weights.items())
    return xdsl_onnx.load(model)


def guarded(module, bits=256, **features):
    """A function that runs `module` twice, and must get the same bits: with a guard page after each
    buffer, and on two threads with one before each. `features` are fields of `Machine`."""
    with patch.dict(os.environ, XDSL_ONNX_VECTOR_BITS=str(bits)):
        machine = replace(Machine.host(), **features)
    lowered = xdsl_onnx.lower(module, to="linalg", plain=True)
    code, sessions = codegen.load(translate(lowered, machine), machine), []
    for threads, guard in ((1, "end"), (2, "start")):
        with patch.dict(os.environ, XDSL_ONNX_GUARD=guard):
            sessions.append(Session(code, threads))

    def run(*inputs):
        first, second = (session([*map(np.asarray, inputs)]) for session in sessions)
        assert [x.tobytes() for x in first] == [x.tobytes() for x in second]
        return first

    return run


def check(module, *input_sets, bits=256, rtol=1e-4, atol=1e-4):
    """Against the interpreter, for each list of inputs."""
    run = guarded(module, bits)
    for inputs in input_sets:
        inputs = [*map(np.asarray, inputs)]
        assert_same(run(*inputs), xdsl_onnx.run(module, inputs), rtol, atol)


def codes(*shape, dtype=np.int8):
    limits = np.iinfo(dtype)
    return np.random.default_rng(1).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def with_outliers(*shape, zero=0, dtype=np.int8):
    """Codes as a quantizer leaves them: near `zero`, but for extremes in the first four rows."""
    weights = (zero + codes(*shape).astype(int) // 3).astype(dtype)
    limits = np.iinfo(dtype)
    weights[:4, 0], weights[:4, 1], weights[:3, 2] = limits.max, limits.min, limits.max
    return weights


def quantized_network():
    """Signed and unsigned codes, a zero point that pads and one that is an input. Also inputs."""
    graph = """g (int8[n,h,w,20] image, uint8[m,132] rows, uint8 z) => (y, p, few, split) {
      t = Transpose<perm = [0, 3, 1, 2]>(image)
      x = DequantizeLinear(t, scale, zero)  f = DequantizeLinear<axis = 0>(filters, scales)
      y = Conv<pads = [1, 1, 1, 1]>(x, f)
      p = MatMulInteger(rows, wide, z)  few = MatMulInteger(rows, narrow, z)
      split = MatMulInteger(rows, unsigned, z, zeros) }"""
    weights = {
        "scale": np.float32(0.03),
        "zero": np.int8(-100),
        "scales": normal(37) / 100,
        "filters": codes(37, 20, 3, 3),
        "wide": codes(132, 43),
        "narrow": codes(132, 5),
        "unsigned": with_outliers(132, 43, zero=90, dtype=np.uint8),
        "zeros": np.arange(70, 113, dtype=np.uint8),
    }
    model = parse_model(graph, 21)
    model.graph.initializer.extend(from_array(np.asarray(x), name) for name, x in weights.items())
    return model, [codes(2, 5, 7, 20), codes(25, 132, dtype=np.uint8), np.array(201, np.uint8)]
