"""Compile torch or linalg text with IREE for this CPU, and run it on NumPy arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ...dialects import dtypes
from ...dialects.attributes import string, to_python
from ...dialects.diagnostics import Error, node_name
from ...dialects.functions import Port, entry_function
from ...dialects.specs import TensorSpec, spec_of
from ...interpreter.holding import Holder
from ...interpreter.values import Array
from ...text import to_text
from ..description import Description
from ..protocol import Executable, Options, Target
from ..saving import write_files
from . import limits
from .processes import NotCompiled, Runtime, compile_text, require_iree
from .worker import RawTensor

_DESCRIPTION = "xdsl_onnx.json"
_MESSAGES = {"cf.assert": "msg", "torch.runtime.assert": "message"}
_HAL_KINDS = {"int": "SINT", "uint": "UINT", "float": "FLOAT", "complex": "COMPLEX"}
_HAL_TYPES = {
    dtypes.BOOL: "BOOL_8",
    dtypes.BF16: "BFLOAT_16",
    dtypes.F8E4M3FN: "FLOAT_8_E4M3_FN",
    dtypes.F8E4M3FNUZ: "FLOAT_8_E4M3_FNUZ",
    dtypes.F8E5M2: "FLOAT_8_E5M2",
    dtypes.F8E5M2FNUZ: "FLOAT_8_E5M2_FNUZ",
}


class Iree(Target):
    title = "IREE"
    stages = ("torch", "linalg")
    plain = False
    takes_iree_flags = True

    def compile(self, module: ModuleOp, options: Options) -> Executable:
        return compile_functions(module, options)[entry_function(module).sym_name.data]


def compile_functions(
    lowered: ModuleOp, options: Options, flags: Sequence[str] = ()
) -> dict[str, Compiled]:
    """The entry function and the public ones, by name. `flags` go to `iree-compile`."""
    entry = entry_function(lowered)
    module = entry.parent_op()
    assert isinstance(module, ModuleOp)
    defined = [op for op in module.body.ops if isinstance(op, FuncOp) and not op.is_declaration]
    functions = {op.sym_name.data: op for op in defined if op is entry or _is_public(op)}
    _check_signatures(list(functions.values()))
    limits.check_weights(module)
    keeps_float64 = [limits.KEEP_FLOAT64] if limits.has_float64(module) else []
    try:
        flags = [*keeps_float64, *flags, *options.iree_flags]
        binary = compile_text(_text_of(module), flags, options.seconds)
    except NotCompiled as error:
        notes = limits.likely_causes(module)
        raise NotCompiled(*(each._replace(notes=notes) for each in error.diagnostics)) from None
    runtime = Runtime(binary, options.threads or 1, options.seconds)
    return {name: Compiled(function, name, runtime) for name, function in functions.items()}


def compile_together(
    modules: Mapping[str, ModuleOp], options: Options, flags: Sequence[str] = ()
) -> dict[str, Compiled]:
    """Each module's entry function under its key, for much less than a compilation each."""
    functions = [entry_function(module).clone() for module in modules.values()]
    for function, name in zip(functions, modules):
        function.sym_name = string(name)
    return compile_functions(ModuleOp(functions), options, flags)


class Compiled(Executable):
    def __init__(self, signature: FuncOp | Holder, name: str, runtime: Runtime) -> None:
        super().__init__(signature)
        self._name, self._runtime = name, runtime

    def run(self, arguments: list[Any]) -> list[Any]:
        limits.check_named_sizes(self.inputs, arguments)
        tensors = self._runtime.call(self._name, [*map(_raw, arguments)])
        return [_array(port, tensor) for port, tensor in zip(self.outputs, tensors, strict=True)]

    def save(self, path: str | PathLike[str]) -> None:
        """As a .vmfb file."""
        write_files({Path(path): [self.vmfb()]})

    def vmfb(self) -> bytes:
        """IREE's file is also a zip archive, and so has room for what IREE forgets: our ports."""
        description = Description.of(self._name, self.inputs, self.outputs, [*self._holder.codes])
        file = BytesIO(self._runtime.binary)
        with ZipFile(file, "a") as archive:
            if _DESCRIPTION not in archive.namelist():
                archive.writestr(ZipInfo(_DESCRIPTION), description.to_json())
        return file.getvalue()


def load_vmfb(path: Path, threads: int | None, seconds: float) -> Compiled:
    """Raises OSError, or ValueError for a file that `save` did not write."""
    require_iree()
    binary = path.read_bytes()
    try:
        description = Description.from_json(ZipFile(BytesIO(binary)).read(_DESCRIPTION))
    except BadZipFile:
        raise ValueError("it is cut short, or is no .vmfb file") from None
    except KeyError:
        raise ValueError("xdsl-onnx did not write it") from None
    return Compiled(description.holder(), description.name, Runtime(binary, threads or 1, seconds))


def _is_public(function: FuncOp) -> bool:
    return function.sym_visibility is None or function.sym_visibility.data == "public"


def _text_of(module: ModuleOp) -> str:
    """With a public entry, and with ONNX's nodes named where IREE's errors show them."""
    module = module.clone()
    entry_function(module).sym_visibility = None
    for op in module.walk():
        if (key := _MESSAGES.get(op.name)) and (node := node_name(op)) is not None:
            fields = op.properties if key in op.properties else op.attributes
            fields[key] = string(f"node {node!r}: {to_python(fields[key])}")
    return to_text(module, debuginfo=True)


def _check_signatures(functions: Sequence[FuncOp]) -> None:
    if faults := [fault for each in functions for fault in limits.signature_faults(each)]:
        raise NotCompiled(*faults)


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
