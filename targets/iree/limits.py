"""What IREE would get wrong or cannot take, found before it runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ...dialects import dtypes
from ...dialects.diagnostics import Diagnostic, Error, warn
from ...dialects.functions import Port, inputs_of, outputs_of
from ...dialects.iree import Global
from ...dialects.specs import TensorSpec, spec_of

KEEP_FLOAT64 = "--iree-input-demote-f64-to-f32=false"


def check_weights(module: ModuleOp) -> None:
    if reference := next((op for op in module.body.ops if isinstance(op, Global)), None):
        raise Error(Diagnostic.at(reference, "refers to a weights file, so give --weights"))


def signature_faults(function: FuncOp) -> list[Diagnostic]:
    faults: list[Diagnostic] = []
    for role, ports in (("input", inputs_of(function)), ("output", outputs_of(function))):
        for port in ports:
            spec = spec_of(port.type)
            if not isinstance(spec, TensorSpec) or spec.dtype is None:
                message = f"{role} {port.name!r} is {spec or port.type}, but IREE needs a tensor"
                faults.append(Diagnostic(message))
            elif spec.shape is None:
                remedy = "--shape" if role == "input" else "--shape or --bind"
                message = f"{role} {port.name!r} has no rank, which IREE needs: try {remedy}"
                faults.append(Diagnostic(message))
    return faults


def likely_causes(module: ModuleOp) -> tuple[Diagnostic, ...]:
    """Notes for a failed compilation. Both kinds of value are harmless where IREE folds them."""
    for op in module.walk():
        if op.name in ("torch.tensor_static_info_cast", "torch.prim.ListConstruct"):
            continue
        for spec in map(spec_of, op.result_types):
            if isinstance(spec, TensorSpec) and spec.shape is None:
                message = "gives a tensor with no rank, which IREE lacks: try --shape or --bind"
                return (Diagnostic.at(op, message, "note"),)
            if spec and not isinstance(spec, TensorSpec):
                return (Diagnostic.at(op, f"gives a {spec}, which IREE lacks", "note"),)
    return ()


def check_named_sizes(ports: Sequence[Port], arrays: Sequence[Any]) -> None:
    """Compiled code takes sizes of one name to be equal, and does not check it."""
    first_seen: dict[str, tuple[int, str]] = {}
    for port, array in zip(ports, arrays):
        for axis, name in port.shared_names.items():
            if axis >= array.ndim:
                continue
            size, place = array.shape[axis], f"axis {axis} of input {port.name!r}"
            other_size, other_place = first_seen.setdefault(name, (size, place))
            if size != other_size:
                raise Error(
                    f"size {name!r} is {other_size} on {other_place} but {size} on {place},"
                    " and IREE needs sizes of one name to be equal"
                )


def has_float64(module: ModuleOp) -> bool:
    """IREE narrows it unless told not to. Its scalars alone compile better when narrowed."""
    for op in module.walk():
        arguments = op.function_type.inputs.data if isinstance(op, FuncOp) else ()
        for spec in map(spec_of, (*arguments, *op.result_types)):
            if isinstance(spec, TensorSpec) and spec.dtype in (dtypes.F64, dtypes.C128):
                return True
    return False


def warn_of_float64(module: ModuleOp) -> None:
    if has_float64(module):
        warn(Diagnostic(f"this text has float64 tensors, so iree-compile needs {KEEP_FLOAT64}"))
