"""onnxruntime as the reference: on the whole model for the outputs, and on each node by itself."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from ...dialects import dtypes
from ...dialects.attributes import to_python
from ...dialects.constants import Elements
from ...dialects.diagnostics import Error, Invalid, Unsupported
from ...dialects.functions import inputs_of
from ...dialects.onnx import OnnxOp
from ...dialects.onnx.maps import column_keys
from ...dialects.onnx.schema import FOLDERS, NO_SCHEMA
from ...dialects.specs import is_absent
from ...interpreter.values import is_array
from ..graphs import is_constant, is_random, returned
from .exact_products import PRODUCTS, with_exact_products
from .sides import Engine, Kernel

_IR_VERSION = 10
_KEPT_SESSIONS = 32
_DATA_FOLDER = "session.model_external_initializers_file_folder_path"
_HOLDS_TENSORS = re.compile("(?<!Reverse)Sequence|Optional|Identity|ZipMap")


def onnxruntime_engine(function: FuncOp, path: Path | None, bound: Mapping[str, Any]) -> Engine:
    """`path` is the model file that `function` was read from, and `bound` its fixed inputs."""
    if find_spec("onnxruntime") is None:
        raise Error("this needs onnxruntime: pip install 'xdsl-onnx[onnxruntime]'")
    session = cache(lambda: _whole_session(path, function) if path else None)

    def run_whole(inputs: Sequence[Any]) -> list[Any]:
        given = {**bound, **dict(zip((port.name for port in inputs_of(function)), inputs))}
        try:
            outputs = _run(session(), given)
        except (Invalid, Unsupported) as error:
            raise Error(str(error)) from error
        return [_as_held(y, column_keys(value)) for y, value in zip(outputs, returned(function))]

    return Engine("onnxruntime", _kernel_for, run_whole if path else None)


def _as_held(output: Any, keys: Attribute | None) -> Any:
    """ZipMap's maps as a matrix."""
    if keys is None:
        return output
    columns = to_python(keys)
    rows = [[row[key] for key in columns] for row in output]
    return np.array(rows, np.float32).reshape(len(rows), len(columns))


def _whole_session(path: Path, function: FuncOp) -> Any:
    has_products = any(isinstance(x, OnnxOp) and x.op_type in PRODUCTS for x in function.walk())
    if path.suffix.lower() == ".onnx" and not has_products:
        return _session(str(path))
    model = onnx.load(path, load_external_data=False)  # pyright: ignore[reportUnknownMemberType]
    return _session(with_exact_products(model).SerializeToString(), path.resolve().parent)


def _session(model: str | bytes, folder: Path | None = None) -> Any:
    runtime: Any = import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.enable_cpu_mem_arena = False  # Each session would keep its largest values' memory.
    if folder:
        options.add_session_config_entry(_DATA_FOLDER, str(folder))
    try:
        return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Each of its status codes has a class.
        raise Unsupported(" ".join(str(error).split())) from error


def _run(session: Any, given: Mapping[str, Any]) -> list[Any]:
    feeds = {name: np.asarray(x, order="C") if is_array(x) else x for name, x in given.items()}
    try:
        return session.run(None, feeds)
    except Exception as error:
        raise Invalid(" ".join(str(error).split())) from error


def _kernel_for(op: Operation) -> Kernel | None:
    """Constants, draws and what only holds tensors are left to the interpreter."""
    if not isinstance(op, OnnxOp) or is_constant(op) or is_random(op):
        return None
    if (op.domain and op.domain not in FOLDERS) or op.schema is NO_SCHEMA:
        return None
    return None if _HOLDS_TENSORS.search(op.op_type) else _node_kernel(op)


@lru_cache(_KEPT_SESSIONS)
def _node_session(model: bytes) -> Any:
    """Nodes that are alike share one. Each takes megabytes, so a model's are not all kept."""
    return _session(model)


def _node_kernel(op: OnnxOp) -> Callable[..., tuple[Any, ...]]:
    model: Any = cache(lambda *types: _node_model(op, types))  # pyright: ignore[reportUnknownLambdaType, reportUnknownArgumentType]

    def kernel(*operands: Any) -> tuple[Any, ...]:
        types = [x if x is None else dtypes.from_numpy(x.dtype).onnx_code for x in operands]
        given = {f"x{index}": x for index, x in enumerate(operands) if x is not None}
        # Its aligned blocks would fragment the heap if they outlived the call.
        results = map(copy, _run(_node_session(model(*types)), given))
        return tuple(None if is_absent(y.type) else next(results) for y in op.results)

    return kernel


def _node_model(op: OnnxOp, types: Sequence[int | None]) -> bytes:
    inputs = ["" if code is None else f"x{index}" for index, code in enumerate(types)]
    outputs = ["" if is_absent(y.type) else f"y{y.index}" for y in op.results]
    node = helper.make_node(op.op_type, inputs, outputs, domain=op.domain)
    for name, described in op.schema.attributes.items():
        if name in op.attributes:
            value, kind = op.attribute(name), getattr(AttributeProto, described.kind)
            if isinstance(value, Elements):
                value = numpy_helper.from_array(value.to_array())
            node.attribute.append(helper.make_attribute(name, value, None, kind))
    graph = helper.make_graph(
        [node],
        op.op_type,
        [helper.make_tensor_value_info(x, code, None) for x, code in zip(inputs, types) if code],
        [helper.make_empty_tensor_value_info(name) for name in outputs if name],
    )
    opsets = [helper.make_opsetid("", max(op.version, min(op.opset, 7)))]
    if op.domain:
        opsets = [helper.make_opsetid(op.domain, op.opset), helper.make_opsetid("", 21)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    return with_exact_products(model).SerializeToString()
