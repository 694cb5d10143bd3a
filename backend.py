"""ONNX's Backend API. The module itself serves as a backend, as ONNX's test runner expects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any, cast

import numpy as np
from onnx import ModelProto, NodeProto, TypeProto, helper
from onnx.backend import base

from .dialects.diagnostics import Error
from .dialects.functions import entry_function
from .dialects.onnx.custom import custom_class
from .dialects.onnx.defaults import optional_inputs
from .dialects.onnx.schema import NEWEST_OPSET, newest_opset
from .interpreter.planning import require_kernels
from .interpreter.values import is_array, is_list
from .loading import read_model
from .targets.native.runtime.library import Library
from .targets.protocol import Executable, Options
from .targets.registry import INTERPRETER, compile_for, target_named
from .transforms.defaults import taking

__all__ = ["Backend", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]

_Compiled = Executable | Library
_OPTIONS = ("threads", "max_memory", "max_trips", "seed")


class _Prepared(base.BackendRep):
    def __init__(
        self, compiled: Callable[[frozenset[str]], _Compiled], optional: Iterable[str] = ()
    ) -> None:
        """`compiled` is given the `optional` inputs whose default values a call replaces."""
        self._compiled, self._optional = cache(compiled), frozenset(optional)
        outputs = self._compiled(frozenset[str]()).outputs
        self._outputs: Any = base.namedtupledict("Outputs", [x.name for x in outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The outputs, by position or by name. Inputs are a list, a dict or a single array."""
        names = cast("Iterable[str]", inputs) if isinstance(inputs, Mapping) else ()
        executable = self._compiled(self._optional.intersection(names))
        return self._outputs(*executable(_listed(inputs)))


def _listed(inputs: Any) -> Any:
    return [inputs] if is_array(inputs) or isinstance(inputs, np.generic) else inputs


class Backend(base.Backend):
    @classmethod
    def prepare(
        cls,
        model: ModelProto | _Compiled,
        device: str = "CPU",
        *,
        lower: bool = True,
        backend: str = INTERPRETER,
        **kwargs: Any,
    ) -> base.BackendRep:
        """Lower `model`, and compile it for a `backend` as `xdsl_onnx.compile` does.

        With `lower=False` the interpreter runs the onnx dialect. Its limits may be given too.
        Other keywords are ignored, because ONNX's runner passes its tolerances here.
        A model from `compile` or `load_compiled` is taken as it is.
        """
        if isinstance(model, _Compiled):
            return _Prepared(lambda _: model)
        target = target_named(backend)
        options = {name: kwargs[name] for name in _OPTIONS if name in kwargs}
        options["device"] = "cpu" if cls.supports_device(device) else device.lower()
        to = "torch" if lower and target.stages[0] is None else None
        module = read_model(model)
        if to is None and target.stages[0] is None:
            require_kernels(module)
        compile_ = partial(compile_for, target, options=Options(**options), to=to)
        optional = [port.name for port in optional_inputs(entry_function(module))]
        return _Prepared(lambda given: compile_(taking(module, given)), optional)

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
        """Run one node, at `opset_version` of its domain or the newest.

        A list of inputs skips the operands that are absent.
        """
        names = [name for name in node.input if name]
        if not isinstance(inputs := _listed(inputs), Mapping):
            if len(inputs) != len(names):
                raise Error(f"{len(inputs)} inputs were given for {len(names)}")
            inputs = dict(zip(names, inputs))
        feeds = cast("Mapping[str, Any]", inputs)
        infos = [helper.make_value_info(name, _type_of(value)) for name, value in feeds.items()]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        versions, domain = {"": NEWEST_OPSET}, "" if node.domain == "ai.onnx" else node.domain
        versions[domain] = kwargs.pop("opset_version", None) or _newest_version(node)
        model = helper.make_model(
            helper.make_graph([node], node.op_type, infos, outputs),
            opset_imports=[helper.make_opsetid(*entry) for entry in versions.items()],
        )
        return cls.run_model(model, feeds, device, **kwargs)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Whether the default backend runs on `device`."""
        return device.partition(":")[0].upper() == "CPU"


def _newest_version(node: NodeProto) -> int:
    if node.domain in ("", "ai.onnx"):
        return NEWEST_OPSET
    has_schema = custom_class(node.domain, node.op_type).has_schema
    return newest_opset(node.op_type, node.domain) if has_schema else 1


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
