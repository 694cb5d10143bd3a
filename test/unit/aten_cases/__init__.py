"""Operands on which each aten op is compared with PyTorch.

Any module here may define `CASES` and `REFUSED`, which map op keys (with spaces between them) to
lists of operands. Operands are in the signature's order; trailing defaults may be left out.
"""

from collections import defaultdict
from importlib import import_module
from pkgutil import iter_modules

import numpy as np
from ml_dtypes import bfloat16

from xdsl_onnx.dialects import dtypes

F16, F32, F64, I32, I64, U8 = (
    getattr(dtypes, name).torch_code for name in ("F16", "F32", "F64", "I32", "I64", "U8")
)
EXTREMES = np.array([np.nan, np.inf, -np.inf, 0, -0.0, 0.5, -2.5, 1, -1, 30, -200], np.float32)


def floats(*shape, dtype=np.float32, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).normal(0, 2, shape)).astype(dtype)


def ints(*shape, low=-9, high=9, dtype=np.int64, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).integers(low, high, shape), dtype)


def bools(*shape, seed=0):
    return np.asarray(ints(*shape, seed=seed) > 0)


def each_float(*shape):
    return [floats(*shape, dtype=dtype) for dtype in (np.float32, np.float64, np.float16, bfloat16)]


def collect(table):
    found = defaultdict(list)
    for module in iter_modules(__path__):
        for keys, cases in getattr(import_module(f".{module.name}", __name__), table, {}).items():
            for key in keys.split():
                found[key] += cases
    return dict(found)
