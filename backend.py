"""ONNX's Backend API. The module itself serves as a backend, as ONNX's test runner expects."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, cast

import numpy as np
from onnx import ModelProto, NodeProto, TypeProto, helper
from onnx.backend import base

from . import api, interpreter
from .dialects.diagnostics import Error
from .dialects.functions import entry_function, outputs_of
from .dialects.onnx.schema import NEWEST_OPSET
from .interpreter.values import is_array, is_list
from .loading import read_model

__all__ = ["Backend", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]

_LIMITS = ("max_memory", "max_trips", "seed")


class _Prepared(base.BackendRep):
    def __init__(self, evaluate: Callable[[Any], list[Any]], names: list[str]) -> None:
        self._evaluate = evaluate
        self._outputs: Any = base.namedtupledict("Outputs", names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The outputs, by position or by name. Inputs are a list, a dict or a single array."""
        return self._outputs(*self._evaluate([inputs] if is_array(inputs) else inputs))


class Backend(base.Backend):
    @classmethod
    def prepare(
        cls,
        model: ModelProto,
        device: str = "CPU",
        *,
        lower: bool = True,
        backend: Literal["numpy", "torch", "iree"] = "numpy",
        **kwargs: Any,
    ) -> base.BackendRep:
        """Lower `model`, to run on the NumPy interpreter or the `backend` PyTorch or IREE.

        With `lower=False` the interpreter runs the onnx dialect. Its limits may be given too.
        Other keywords are ignored, because ONNX's runner passes its tolerances here.
        """
        if backend not in ("numpy", "torch", "iree"):
            raise Error(f"backend must be 'numpy', 'torch' or 'iree', not {backend!r}")
        if backend != "torch" and not cls.supports_device(device):
            raise Error(f"device {device!r} needs backend='torch'")
        module = read_model(model)
        if lower or backend != "numpy":
            module = api.lower(module)
        if backend == "torch":
            from .pytorch.running import run_on_torch

            evaluate = partial(
                run_on_torch, module, device=device.lower(), seed=kwargs.get("seed", 0)
            )
        elif backend == "iree":
            from .targets.iree.compiling import compile_module

            evaluate = compile_module(module).run
        else:
            limits = {name: kwargs[name] for name in _LIMITS if name in kwargs}
            evaluate = partial(interpreter.run, module, **limits)
        return _Prepared(evaluate, [port.name for port in outputs_of(entry_function(module))])

    @classmethod
    def is_compatible(cls, model: ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            cls.prepare(model, device, **kwargs)
        except Error:
            return False
        return True

    @classmethod
    def run_node(
        cls,
        node: NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Run one node, at `opset_version` or the newest. A list skips operands that are absent."""
        names = [name for name in node.input if name]
        if not isinstance(inputs, Mapping):
            if len(inputs) != len(names):
                raise Error(f"{len(inputs)} inputs were given for {len(names)}")
            inputs = dict(zip(names, inputs))
        feeds = cast("Mapping[str, Any]", inputs)
        infos = [helper.make_value_info(name, _type_of(value)) for name, value in feeds.items()]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        versions = {node.domain: 1, "": kwargs.pop("opset_version", NEWEST_OPSET)}
        model = helper.make_model(
            helper.make_graph([node], node.op_type, infos, outputs),
            opset_imports=[helper.make_opsetid(*entry) for entry in versions.items()],
        )
        return cls.run_model(model, feeds, device, **kwargs)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Whether the default backend runs on `device`."""
        return device.partition(":")[0].upper() == "CPU"


def _type_of(value: Any) -> TypeProto:
    if is_list(value) and value and is_array(value[0]):
        code = helper.np_dtype_to_tensor_dtype(value[0].dtype)
        return helper.make_sequence_type_proto(helper.make_tensor_type_proto(code, None))
    array = np.asarray(value)
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
