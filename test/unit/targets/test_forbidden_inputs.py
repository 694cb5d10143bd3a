"""Run-time values and sizes that ONNX forbids are errors on every target, which then goes on."""

import os
import re
from typing import NamedTuple

import numpy as np
import pytest

import xdsl_onnx
from support import assert_same, iota, node_model
from xdsl_onnx.targets.iree.target import compile_together
from xdsl_onnx.targets.protocol import Crashed, Options
from xdsl_onnx.targets.registry import lower_for, target_named, target_names


class Either(NamedTuple):
    """An operand that is allowed, and others that are not."""

    allowed: np.ndarray
    forbidden: list


def either(allowed, *forbidden, dtype=None):
    return Either(np.array(allowed, dtype), [np.array(x, dtype) for x in forbidden])


def shaped(*shapes):
    return either(*(iota(*shape) for shape in shapes))


def node(op_type, *operands, **options):
    """A model whose first operand has open sizes, as has any whose size varies, and its inputs."""
    allowed = [x.allowed if isinstance(x, Either) else x for x in operands]
    variants = [(i, y) for i, x in enumerate(operands) if isinstance(x, Either) for y in x[1]]
    dynamic = [0, *(i for i, x in variants if x.shape != allowed[i].shape)]
    model, inputs = node_model(op_type, allowed, **{"dynamic": dynamic, **options})
    fixed = options.get("constant", ())
    given = [i for i, x in enumerate(allowed) if x is not None and i not in fixed]
    forbidden = [[x if i == at else y for i, y in zip(given, inputs)] for at, x in variants]
    return model, inputs, forbidden


def ints(*values):
    return np.array(values, np.int64)


X, IMAGE, ROWS = iota(3, 4), iota(1, 2, 4, 4), np.arange(40) % 3
LONG, ONES = np.arange(40, dtype=np.int32), np.ones(40, np.int32)
ONE = np.float32(1)
CASES = {
    "gather_rows": node("Gather", X, either([[2, -3]], [[3, 0]], [[0, -4]], [[2**32, 0]])),
    "gather_long": node("Gather", X, either(ROWS, ROWS + (LONG == 32) * 2)),
    "gather_scalar": node("Gather", X, either(3, 4, -5), axis=1),
    "gather_known": node("Gather", shaped([3], [2]), ints(0, 2), constant=[1]),
    "gather_known_scalar": node("Gather", shaped([3], [2]), np.array(2), constant=[1]),
    "gather_splat": node("Gather", X * 0, either([2], [3]), constant=[0]),
    "gather_elements": node(
        "GatherElements", X, either([[3], [-4]], [[4], [0]], [[0], [-5]], [[0]] * 4), axis=1
    ),
    "gather_nd": node("GatherND", X, either([[2, -4]], [[0, 4]], [[1, -5]], [[3, 0]])),
    "scatter_elements": node(
        "ScatterElements", X, either([[3]], [[4]], [[-5]]), iota(1, 1), axis=1
    ),
    "scatter_nd": node("ScatterND", X, either([[2, -4]], [[0, 4]], [[1, -5]]), iota(1)),
    "scatter_nd_sum": node(
        "ScatterND", X, either([[2, -4]], [[0, 4]], [[1, -5]]), shaped([1], [2]), reduction="add"
    ),
    "tensor_scatter": node("TensorScatter", iota(1, 4, 2), iota(1, 2, 2), either([2], [3], [-1])),
    "max_unpool": node(
        "MaxUnpool", iota(1, 1, 2), either([[[0, 2]]], [[[0, 3]]], [[[-1, 0]]]), kernel_shape=[2]
    ),
    "loss": node("NegativeLogLikelihoodLoss", X, either([0, 1, 3], [0, 4, 0], [0, -1, 0])),
    "reverse": node("ReverseSequence", X, either([3, 2, 1, 1], [4, 1, 1, 1], [1, -1, 1, 1])),
    "roi_align": node("RoiAlign", IMAGE, iota(1, 4), either([0], [1], [-1]), sampling_ratio=1),
    "rotary": node("RotaryEmbedding", iota(1, 1, 1, 8), X, X, either([[2]], [[3]], [[-1]])),
    "features": node("ArrayFeatureExtractor", X, either([3], [4], [-1]), domain="ai.onnx.ml"),
    "div": node("Div", LONG, either(ONES, LONG[::-1])),
    "div_scalar": node("Div", LONG, either(2, 0, dtype=np.int32)),
    "div_unsigned": node("Div", LONG.astype(np.uint8), either(ONES, LONG, dtype=np.uint8)),
    "div_uint64": node("Div", np.uint64([7]), either([2], [0], dtype=np.uint64)),
    "mod": node("Mod", LONG, either(ONES, LONG)),
    "fmod": node("Mod", LONG, either(ONES, LONG), fmod=1),
    "add": node("Add", iota(3), shaped([3], [2], [4])),
    "matmul": node("MatMul", iota(1, 5), shaped([5, 1], [2, 1], [6, 1])),
    "gemm": node("Gemm", X, shaped([2, 4], [2, 3]), shaped([2], [3]), transB=1),
    "einsum": node("Einsum", X, shaped([4, 2], [3, 2]), equation="ij,jk"),
    "det": node("Det", shaped([2, 2], [2, 3], [3, 2])),
    "conv": node("Conv", shaped([1, 2, 4], [1, 3, 4], [1, 1, 4], [1, 2, 1]), iota(1, 2, 3)),
    "pool": node("MaxPool", shaped([1, 1, 4], [1, 1, 1]), kernel_shape=[3]),
    "batch_norm": node("BatchNormalization", shaped([2, 3], [2, 4], [2, 2]), *[iota(3)] * 4),
    "layer_norm": node("LayerNormalization", shaped([2, 3], [2, 4], [2, 2]), iota(3)),
    "instance_norm": node("InstanceNormalization", shaped([1, 3, 2], [1, 4, 2]), *[iota(3)] * 2),
    "prelu": node("PRelu", shaped([2, 3], [2, 4]), iota(3)),
    "concat": node("Concat", X, shaped([1, 4], [1, 3], [1, 5]), axis=0),
    "reshape_known": node("Reshape", shaped([6], [5]), ints(-1, 2), constant=[1]),
    "reshape_fixed": node("Reshape", shaped([6], [5], [7]), ints(3, 2), constant=[1]),
    "reshape": node("Reshape", X, either([2, -1], [5, -1], [2, 7], [-1, -1], [-2, 6])),
    "squeeze": node("Squeeze", shaped([1, 3], [2, 3]), either([0], [1], [2], [-3])),
    "unsqueeze": node("Unsqueeze", X, either([0, -1], [0, 4], [1, 1], [-5, 0])),
    "expand": node("Expand", iota(3, 1), either([3, 2], [2, 2], [3, -1], [3, -2])),
    "tile": node("Tile", X, either([1, 2], [1, -1])),
    "depth_to_space": node("DepthToSpace", shaped([1, 4, 1, 1], [1, 5, 1, 1]), blocksize=2),
    "space_to_depth": node("SpaceToDepth", shaped([1, 1, 2, 2], [1, 1, 3, 2]), blocksize=2),
    "split": node("Split", X, either([1, 2], [1, 1], [2, 2], [-1, 4]), results=2),
    "slice_step": node("Slice", X, ints(0), ints(2), None, either([1], [0])),
    "slice_axis": node("Slice", X, ints(0), ints(2), either([-1], [2], [-3])),
    "pad": node("Pad", iota(3), either([-1, 2], [-2, -2], [2**63 - 1] * 2)),
    "pad_axis": node("Pad", X, ints(1, 1), None, either([1], [2], [-3])),
    "pad_nothing": node("Pad", shaped([2], [0]), ints(1, 1), mode="edge", constant=[1]),
    "crop": node("CenterCropPad", iota(3), either([2], [-1])),
    "constant_of_shape": node("ConstantOfShape", either([2, 3], [2, -1]), dynamic=()),
    "range": node("Range", np.array(0), np.array(5), either(2, 0)),
    "range_of_floats": node("Range", ONE, ONE * 5, either(2, 0, np.nan, dtype=np.float32)),
    "one_hot": node("OneHot", ints(0, 1), either(2, -1), iota(2)),
    "top_k": node("TopK", X, either([2], [5], [-1]), results=2, dynamic=()),
    "arg_max": node("ArgMax", shaped([3], [0])),
    "reduce_axis": node("ReduceSum", X, either([1], [2], [-3])),
    "cumsum_axis": node("CumSum", X, either(1, 2, -3), dynamic=()),
    "resize_scale": node("Resize", iota(3), None, either([2], [0], [-1], dtype=np.float32)),
    "resize_size": node("Resize", iota(3), None, None, either([2], [-1])),
    "window": node("HannWindow", either(4, -1)),
    "stft": node("STFT", iota(1, 8, 1), either(2, 0, -1), iota(4)),
    "quantize": node("DequantizeLinear", X.astype(np.int8), shaped([4], [3], [5])),
    "quantize_one_column": node("QuantizeLinear", shaped([2, 3], [2, 1]), iota(3)),
    "quantize_blocks": node(
        "QuantizeLinear", shaped([2, 4], [1, 4], [2, 2]), iota(2, 2), block_size=2
    ),
    "gemm_bias": node("Gemm", shaped([3, 4], [1, 4]), iota(4, 2), iota(3, 2)),
    "scatter_updates": node("ScatterElements", X, ints(0, 1)[None], shaped([1, 2], [1, 1], [1, 3])),
    "scatter_nd_updates": node("ScatterND", X, ints(0)[None], shaped([1, 4], [1, 1])),
    "gather_nd_batch": node("GatherND", shaped([1, 3], [2, 3]), ints(0)[None], batch_dims=1),
    "unpool_sizes": node(
        "MaxUnpool", shaped([1, 1, 2], [1, 1, 3]), ints(0, 1)[None, None], kernel_shape=[2]
    ),
    "reverse_batch": node("ReverseSequence", shaped([3, 1], [3, 2]), ints(2)),
    "cache_width": node("TensorScatter", shaped([1, 4, 1], [1, 4, 2]), iota(1, 2, 1), ints(0)),
    "grid_batch": node("GridSample", IMAGE, shaped([1, 2, 2, 2], [2, 2, 2, 2])),
    "attention_batch": node("Attention", shaped([1, 2, 4, 4], [2, 2, 4, 4]), IMAGE, IMAGE),
    "one_hot_values": node("OneHot", ints(0, 1), np.array(2), shaped([2], [3])),
    "scaler": node("Scaler", shaped([1, 2], [1, 1]), scale=[1.0, 2.0], domain="ai.onnx.ml"),
    "distances": node("CDist", shaped([2, 4], [2, 1]), X, domain="com.microsoft"),
    "boxes": node("NonMaxSuppression", X[None], shaped([1, 1, 3], [1, 1, 2]), ints(2)),
    "lengths": node(
        "RNN",
        iota(2, 1, 1),
        *[iota(1, 1, 1)] * 2,
        None,
        either([2], [3], [-1], dtype=np.int32),
        hidden_size=1,
    ),
}
STAGES = [(name, stage) for name in target_names() for stage in target_named(name).stages]


ON_IREE = (
    CASES
    if os.environ.get("XDSL_ONNX_EXHAUSTIVE")
    else [*("gather_rows", "scatter_nd", "div", "add", "matmul", "reshape_known", "range")]
)
"""Each takes half a second to compile there. `make iree` takes them all."""


def compiled(backend, stage):
    names = ON_IREE if backend == "iree" else CASES
    modules = {name: xdsl_onnx.load(CASES[name][0]) for name in names}
    if backend == "plain":
        lowered = {name: xdsl_onnx.lower(x, to=stage, plain=True) for name, x in modules.items()}
        return {name: xdsl_onnx.compile(x, "numpy") for name, x in lowered.items()}
    if backend != "iree":
        return {name: xdsl_onnx.compile(x, backend, 1, to=stage) for name, x in modules.items()}
    lowered = {name: lower_for(target_named(backend), x, stage) for name, x in modules.items()}
    return compile_together(lowered, Options(), flags=["--mlir-disable-threading"])


@pytest.mark.parametrize(("backend", "stage"), [*STAGES, ("plain", "linalg")])
def test_each_is_an_error(backend, stage, capfd):
    faults = []
    for name, function in compiled(backend, stage).items():
        model, allowed, forbidden = CASES[name]
        for inputs in forbidden:
            try:
                function(inputs)
                faults.append(f"{name} gave values for {inputs}")
            except xdsl_onnx.Error as error:
                if isinstance(error, Crashed) or not re.search(r"node |input\d", str(error)):
                    faults.append(f"{name}: {error}")
        assert_same(function(allowed), xdsl_onnx.run(xdsl_onnx.load(model), allowed))
    assert not faults, "\n".join(faults)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("stage", ["torch", "linalg"])
def test_a_gather_stays_inside_its_table_where_iree_drops_assertions(stage):
    model, _, forbidden = CASES["gather_rows"]
    lowered = xdsl_onnx.lower(xdsl_onnx.load(model), to=stage)
    function = compile_together({"f": lowered}, Options(), flags=["--iree-opt-level=O2"])["f"]
    for inputs in forbidden:
        assert np.isin(function(inputs)[0], X).all()
