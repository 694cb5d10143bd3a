"""Compile torch or linalg text with IREE for this CPU, and run it on NumPy arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ...dialects import dtypes
from ...dialects.attributes import string
from ...dialects.diagnostics import Error
from ...dialects.functions import Port, entry_function, inputs_of, outputs_of
from ...dialects.specs import TensorSpec, spec_of
from ...interpreter.holding import Holder
from ...interpreter.values import Array, Inputs
from ...support.limits import IREE_SECONDS
from ...text import to_text
from . import limits
from .processes import KEEP_FLOAT64, NotCompiled, RunFailed, call_functions, compile_text
from .worker import RawTensor

__all__ = [
    "Compiled",
    "NotCompiled",
    "RunFailed",
    "compile_module",
    "compile_together",
    "run_on_iree",
]

_HAL_KINDS = {"int": "SINT", "uint": "UINT", "float": "FLOAT", "complex": "COMPLEX"}
_HAL_TYPES = {
    dtypes.BOOL: "BOOL_8",
    dtypes.BF16: "BFLOAT_16",
    dtypes.F8E4M3FN: "FLOAT_8_E4M3_FN",
    dtypes.F8E4M3FNUZ: "FLOAT_8_E4M3_FNUZ",
    dtypes.F8E5M2: "FLOAT_8_E5M2",
    dtypes.F8E5M2FNUZ: "FLOAT_8_E5M2_FNUZ",
}


def run_on_iree(lowered: ModuleOp, inputs: Inputs, *, seconds: float = IREE_SECONDS) -> list[Any]:
    """The outputs of the entry function. Bad inputs are refused before anything is compiled."""
    function = entry_function(lowered)
    _check_signatures([function])
    _checked_inputs(Holder(function), inputs)  # Before the wait for the compiler.
    return compile_module(lowered, seconds=seconds).run(inputs)


def compile_module(
    lowered: ModuleOp, *, seconds: float = IREE_SECONDS, flags: Sequence[str] = ()
) -> Compiled:
    """`seconds` limits the compilation, and then each run. `flags` go to `iree-compile`."""
    entry = entry_function(lowered)
    holder = entry.parent_op()
    assert isinstance(holder, ModuleOp)
    defined = [op for op in holder.body.ops if isinstance(op, FuncOp) and not op.is_declaration]
    functions = {op.sym_name.data: op for op in defined if op is entry or _is_public(op)}
    _check_signatures(list(functions.values()))
    limits.check_weights(holder)
    keeps_float64 = [KEEP_FLOAT64] if _has_float64(holder) else []
    try:
        binary = compile_text(_text_with_public(holder, entry), [*keeps_float64, *flags], seconds)
    except NotCompiled as error:
        notes = limits.likely_causes(holder)
        raise NotCompiled(*(each._replace(notes=notes) for each in error.diagnostics)) from None
    return Compiled(binary, functions, entry.sym_name.data, seconds)


def compile_together(
    modules: Mapping[str, ModuleOp], *, seconds: float = IREE_SECONDS, flags: Sequence[str] = ()
) -> Compiled:
    """Each module's entry function under its key, for much less than a compilation each."""
    functions = [entry_function(module).clone() for module in modules.values()]
    for function, name in zip(functions, modules):
        function.sym_name = string(name)
    return compile_module(ModuleOp(functions), seconds=seconds, flags=flags)


@dataclass(frozen=True)
class Compiled:
    binary: bytes
    """What a .vmfb file holds."""
    functions: dict[str, FuncOp]
    entry: str
    seconds: float

    def run(self, inputs: Inputs, function: str | None = None) -> list[Any]:
        (outputs,) = self.run_each([(function or self.entry, inputs)])
        if isinstance(outputs, RunFailed):
            raise outputs
        return outputs

    def run_each(self, calls: Sequence[tuple[str, Inputs]]) -> list[list[Any] | RunFailed]:
        """For each function and its inputs, the outputs or the error. One process runs them all."""
        holders = [Holder(self.functions[name]) for name, _ in calls]
        raw_calls = [
            (name, [_raw(array) for array in _checked_inputs(holder, inputs)])
            for (name, inputs), holder in zip(calls, holders)
        ]
        answers = call_functions(self.binary, raw_calls, self.seconds)
        return [
            answer if isinstance(answer, RunFailed) else holder.outputs(self._arrays(name, answer))
            for (name, _), holder, answer in zip(calls, holders, answers)
        ]

    def _arrays(self, function: str, tensors: list[RawTensor]) -> list[Array]:
        ports = outputs_of(self.functions[function])
        return [_array(port, tensor) for port, tensor in zip(ports, tensors, strict=True)]


def _is_public(function: FuncOp) -> bool:
    return function.sym_visibility is None or function.sym_visibility.data == "public"


def _text_with_public(module: ModuleOp, entry: FuncOp) -> str:
    """With locations, so that IREE's errors name ONNX's nodes."""
    if not _is_public(entry):
        module = module.clone()
        entry_function(module).sym_visibility = None
    return to_text(module, debuginfo=True)


def _check_signatures(functions: Sequence[FuncOp]) -> None:
    if faults := [fault for each in functions for fault in limits.signature_faults(each)]:
        raise NotCompiled(*faults)


def _checked_inputs(holder: Holder, inputs: Inputs) -> list[Array]:
    arrays = holder.arguments(inputs)
    limits.check_named_sizes(inputs_of(holder.function), arrays)
    return arrays


def _has_float64(module: ModuleOp) -> bool:
    """IREE narrows it unless told not to. Its scalars alone compile better when narrowed."""
    for op in module.walk():
        arguments = op.function_type.inputs.data if isinstance(op, FuncOp) else ()
        for spec in map(spec_of, (*arguments, *op.result_types)):
            if isinstance(spec, TensorSpec) and spec.dtype in (dtypes.F64, dtypes.C128):
                return True
    return False


def _raw(array: Array) -> RawTensor:
    dtype = dtypes.from_numpy(array.dtype)
    if dtype.torch_code is None:
        raise Error(f"IREE takes no input of type {dtype}")
    element = _HAL_TYPES.get(dtype) or f"{_HAL_KINDS[dtype.kind]}_{dtype.bits}"
    return array.tobytes(), list(array.shape), element


def _array(port: Port, tensor: RawTensor) -> Array:
    """IREE's integers are signless, so the type is the declared one."""
    spec, (data, shape, _) = spec_of(port.type), tensor
    assert isinstance(spec, TensorSpec) and spec.dtype
    if spec.dtype is dtypes.BOOL:
        return np.frombuffer(data, np.uint8).reshape(shape).astype(bool)
    return np.frombuffer(data, spec.dtype.numpy).reshape(shape).copy()
