"""Run-time values and their declared types.

A tensor is an array, a sequence a list, an empty optional None, and a torch scalar a Python one.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import Attribute, Region

from ..dialects import dtypes, torch_types
from ..dialects.diagnostics import Error
from ..dialects.functions import Port
from ..dialects.specs import (
    OptionalSpec,
    SequenceSpec,
    Spec,
    TensorSpec,
    innermost,
    is_absent,
    spec_of,
    with_innermost,
)
from ..support.dlpack import view_of

Array = NDArray[Any]
Inputs = Sequence[Any] | Mapping[str, Any]
RegionRun = Generator[tuple[Region, Sequence[Any]], list[Any], Sequence[Any]]
"""An op with regions is a generator: it yields a region and its arguments to have it run."""

SCALAR_TYPES: dict[str, Any] = {
    torch_types.INT.name: int,
    torch_types.FLOAT.name: float,
    torch_types.BOOL.name: bool,
    torch_types.STR.name: str,
}


def is_array(value: object) -> TypeGuard[Array]:
    return isinstance(value, np.ndarray)


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(value, list | tuple)


def arrays_in(values: Iterable[Any]) -> Iterator[Array]:
    for value in values:
        if is_array(value):
            yield value
        elif is_list(value):
            yield from arrays_in(value)


def aligned_floats(count: int) -> Array:
    """Scratch space that starts a cache line, where vector instructions are twice as fast."""
    room = np.empty(count + 16, np.float32)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + count]


def describe(value: Any) -> str:
    """The type of `value`, worded as a `Spec` is."""
    if is_array(value):
        name = "string" if value.dtype.kind in "OSU" else value.dtype.name
        return f"{name}[{','.join(map(str, value.shape))}]"
    if is_list(value):
        return f"a sequence of {len(value)}" + (f" ({describe(value[0])}, ...)" if value else "")
    return "nothing" if value is None else type(value).__name__


def has_type(value: Any, spec: Spec) -> bool:
    if isinstance(spec, TensorSpec):
        dtype, shape = spec
        if not is_array(value) or (dtype and value.dtype != dtype.numpy):
            return False
        if shape is None or shape == value.shape:
            return True
        for wanted, size in zip(shape, value.shape):
            if wanted != size and wanted is not None:
                return False
        return len(shape) == value.ndim
    if isinstance(spec, SequenceSpec):
        return is_list(value) and all(has_type(item, spec.element) for item in value)
    return value is None or has_type(value, spec.element)


def prepare_inputs(ports: Sequence[Port], inputs: Inputs) -> list[Any]:
    """`inputs` in the order of `ports`, each with its declared type."""
    names = [port.name for port in ports]
    listed = ", ".join(map(repr, names)) or "none"
    if isinstance(inputs, Mapping):
        faults = [f"there is no input {name!r}" for name in inputs if name not in names]
        faults += [f"input {name!r} is missing" for name in names if name not in inputs]
        if faults:
            raise Error(f"{'; '.join(faults)} (the inputs are: {listed})")
        inputs = [inputs[name] for name in names]
    if not is_list(inputs):
        raise Error(f"inputs must be a list, or a dict by name, not {type(inputs).__name__}")
    if len(inputs) != len(ports):
        raise Error(f"{len(inputs)} inputs were given for {len(ports)} (the inputs are: {listed})")
    return [_prepare_input(port, value) for port, value in zip(ports, inputs)]


def _prepare_input(port: Port, value: Any) -> Any:
    spec = spec_of(port.type)
    if spec and port.stands_for and not (is_array(value) and has_type(value, spec)):
        spec = with_innermost(spec, TensorSpec(port.stands_for, innermost(spec).shape))
    try:
        if spec is None:
            return _as_scalar(value, port.type)
        value = _converted(value, spec)
    except (ValueError, TypeError, OverflowError) as error:
        raise Error(f"input {port.name!r} must be {spec or port.type}: {error}") from None
    if not has_type(value, spec):
        raise Error(f"input {port.name!r} must be {spec}, not {describe(value)}")
    return value


def _as_scalar(value: Any, type_: Attribute) -> Any:
    """A value of one of the torch dialect's types that hold no tensor."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(type_, torch_types.OptionalType):
        return None if value is None else _as_scalar(value, type_.data)
    if isinstance(type_, torch_types.ListType):
        return [_as_scalar(item, type_.data) for item in value]
    kind = SCALAR_TYPES.get(type_.name)
    if (kind and kind(value) != value and value == value) or (
        is_absent(type_) and value is not None
    ):
        raise ValueError(f"{value!r} is not one")
    return kind(value) if kind else value


def _converted(value: Any, spec: Spec) -> Any:
    if value is None:
        return None
    if isinstance(spec, OptionalSpec):
        return _converted(value, spec.element)
    if isinstance(spec, SequenceSpec):
        return [_converted(item, spec.element) for item in value] if is_list(value) else value
    array: Array = shared if (shared := view_of(value)) is not None else np.asarray(value)
    if array.dtype.kind in "SU" or spec.dtype is dtypes.STRING:
        return _as_text(array)
    if spec.dtype and (is_list(value) or type(value) in (bool, int, float, complex)):
        return _from_python(value, spec.dtype)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _as_text(array: Array) -> Array:
    if array.size and not all(isinstance(item, str | bytes) for item in array.flat):
        return array
    texts = [
        item.decode(errors="surrogateescape") if isinstance(item, bytes) else str(item)
        for item in array.flat
    ]
    return np.array(texts, object).reshape(array.shape)


def _from_python(value: Any, dtype: dtypes.DType) -> Array:
    """Python numbers have no width. A float may be rounded, but nothing else may change."""
    exact = np.array(value, object)
    if None in exact:  # NumPy would make it NaN.
        raise ValueError("it has an element that is no number")
    with np.errstate(all="ignore"):
        if dtype.kind in ("float", "complex"):
            wide = exact.astype(np.float64 if dtype.is_float else np.complex128)
            array = wide.astype(dtype.numpy)
            lost = np.isfinite(wide) != np.isfinite(array)
        else:
            array = exact.astype(np.uint64 if dtype.kind == "uint" else np.int64).astype(
                dtype.numpy
            )
            lost = array.astype(object) != exact
    if np.any(lost):
        raise ValueError(f"{exact[lost].flat[0]!r} does not fit")
    return array


def owner_of(array: Array) -> Array:
    """The array whose memory `array` is a view of."""
    while is_array(base := array.base):
        array = base
    return array


def fresh(value: Any, taken: set[int]) -> Any:
    """`value` with writable, contiguous arrays that share no memory with the owners in `taken`."""
    if is_list(value):
        return [fresh(item, taken) for item in value]
    if not is_array(value):
        return value
    owner = owner_of(value)
    is_whole = owner.flags.owndata and owner.nbytes == value.nbytes and value.flags.c_contiguous
    if id(owner) in taken or not is_whole or not value.flags.writeable:
        return value.copy()
    taken.add(id(owner))
    return value
