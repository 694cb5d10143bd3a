"""Other libraries' arrays as NumPy's, with no copy."""

from __future__ import annotations

import ctypes
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

_UNSIGNED = 1
_TYPES_THAT_NUMPY_LACKS = {
    4: "bfloat16",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
}
"""By `DLDataTypeCode`."""
_CODE_OFFSET = 20
"""In a `DLTensor`, after its data, device and rank."""


def view_of(value: Any) -> NDArray[Any] | None:
    """None unless `value` is NumPy's, or offers memory of this CPU through DLPack."""
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(cast("Any", value))
    if not hasattr(value, "__dlpack__"):
        return None
    if getattr(value, "requires_grad", False):  # PyTorch exports no such tensor.
        value = value.detach()
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError, ValueError):
        return _view_of_bits(value)


def _view_of_bits(value: Any) -> NDArray[Any] | None:
    """NumPy is told that the elements are unsigned, and then views them in their own type."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer_in = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    try:
        capsule = value.__dlpack__()
        code = ctypes.c_uint8.from_address(pointer_in(capsule, b"dltensor") + _CODE_OFFSET)
        name, code.value = _TYPES_THAT_NUMPY_LACKS[code.value], _UNSIGNED
        bits = np.from_dlpack(_Exported(capsule))  # pyright: ignore[reportArgumentType]
    except (BufferError, KeyError, RuntimeError, TypeError, ValueError):
        return None
    import ml_dtypes

    return bits.view(getattr(ml_dtypes, name))


class _Exported:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: object) -> object:
        return self._capsule
