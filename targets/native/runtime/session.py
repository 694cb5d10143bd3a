"""Calls a model's C interface on NumPy arrays, whether it is in a library or from the JIT.

xDSL is imported only to raise an error, or to convert inputs that are not yet the right arrays.
"""

from __future__ import annotations

import os
import struct
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from ctypes import CFUNCTYPE, addressof, c_char_p, c_int, c_int64, c_uint64, c_void_p
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from ....support.dlpack import view_of
from ...description import Description
from ...errors import error

if TYPE_CHECKING:
    from ....interpreter.holding import Holder

Array = NDArray[Any]
_WORDS = 3
"""Of a `model_tensor`: its data, its shape, and its rank below its element type."""


class Code:
    """A model's C functions. They stay loaded while a session or an output refers to this."""

    def __init__(
        self, description: Description, address_of: Callable[[str], int], weights: object = None
    ) -> None:
        def function(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
            return CFUNCTYPE(result, *arguments)(address_of(f"{description.name}_{name}"))

        self.description = description
        self._keeps_alive = address_of, weights
        self.open = function("open", c_void_p, c_char_p, c_int)
        self.open_error = function("open_error", c_char_p)
        self.seed = function("seed", None, c_void_p, c_uint64)
        self.run = function("run", c_char_p, c_void_p, c_void_p, c_void_p)
        self.run_until_sigint = function("run_until_sigint", c_char_p, c_void_p, c_void_p, c_void_p)
        self.release_shape = function("release_shape", None, c_void_p)
        self.close = function("close", None, c_void_p)


class _Output:
    """The base of an output's array, which frees its memory."""

    __slots__ = ("__array_interface__", "_code", "_shape")

    def __init__(self, code: Code, shape: int, interface: dict[str, Any]) -> None:
        self._code, self._shape, self.__array_interface__ = code, shape, interface

    def __del__(self) -> None:
        self._code.release_shape(self._shape)


class Session:
    """A model that is ready to be called, from any number of threads."""

    def __init__(
        self,
        code: Code,
        threads: int | None = None,
        seed: int = 0,
        weights: str | os.PathLike[str] | None = None,
    ) -> None:
        description = code.description
        self._code = code
        if not (handle := code.open(weights and os.fsencode(weights), min(threads or 0, 1024))):
            raise error(code.open_error().decode() + (f": {weights}" if weights else ""))
        self._handle = c_void_p(handle)
        # Not at exit, when another thread may still be in a call.
        weakref.finalize(self._handle, _close, code, handle).atexit = False
        code.seed(self._handle, seed % 2**64)

        inputs, outputs = description.inputs, description.outputs
        self._names = [port.name for port in inputs]
        self._converts = any(port.stands_for for port in (*inputs, *outputs))
        self._input_types = [(port.storage.numpy, port.rank) for port in inputs]
        self._output_types = [port.storage.numpy for port in outputs]
        # One buffer holds the input tensors, their shapes, and then the output tensors.
        words = _WORDS * len(inputs)
        self._input_fields: list[tuple[int, int]] = []
        for port in inputs:
            self._input_fields.append((8 * words, port.rank | port.storage.onnx_code << 32))
            words += port.rank
        self._input_layout = struct.Struct(f"{words}Q")
        self._output_layout = struct.Struct("QQi4x" * len(outputs))
        self._new_buffer = c_uint64 * (words + _WORDS * len(outputs))

    def __call__(self, inputs: Sequence[Any] | Mapping[str, Any]) -> list[Any]:
        """The outputs, which the caller owns. `inputs` are a list, or a dict by name."""
        if not self._converts and (arrays := self._fitting(inputs)) is not None:
            return self._call(arrays)
        holder = self._converter.for_one_run()
        return holder.outputs(self.run(holder.arguments(inputs)))

    def run(self, arguments: list[Any]) -> list[Any]:
        """As a call, but in the storage types, for a model that has types such as int4."""
        if (arrays := self._fitting(arguments)) is None:
            self._converter.arguments(arguments)
            raise error("the inputs must be arrays of the signature's types")
        return self._call(arrays)

    @cached_property
    def _converter(self) -> Holder:
        return self._code.description.holder()

    def _fitting(self, inputs: Any) -> list[Array] | None:
        """Dense arrays in order, if all have the right type and rank."""
        kind = type(cast("object", inputs))
        if kind not in (list, tuple, dict) or len(inputs) != len(self._names):
            return None
        given = map(inputs.get, self._names) if kind is dict else inputs
        arrays: list[Array] = []
        for x, (dtype, rank) in zip(given, self._input_types):
            array = x if type(x) is np.ndarray else view_of(x)
            if array is None or array.dtype != dtype or array.ndim != rank:
                return None
            flags = array.flags
            arrays.append(array if flags.c_contiguous and flags.aligned else array.copy())
        return arrays

    def _call(self, arrays: list[Array]) -> list[Any]:
        code, buffer = self._code, self._new_buffer()
        start = addressof(buffer)
        tensors: list[int] = []
        sizes: list[int] = []
        for x, (shape_offset, rank_and_type) in zip(arrays, self._input_fields):
            tensors += (x.ctypes.data, start + shape_offset, rank_and_type)
            sizes += x.shape
        self._input_layout.pack_into(buffer, 0, *tensors, *sizes)
        offset = self._input_layout.size
        has_sigint = code.description.has_loops and _is_main_thread()
        run = code.run_until_sigint if has_sigint else code.run
        if message := run(self._handle, start, start + offset):
            self._converter.arguments(arrays)  # If a size is wrong, this says what was given.
            raise error(message.decode(errors="replace"))
        fields = iter(self._output_layout.unpack_from(buffer, offset))
        results: list[Array] = []
        for dtype, data, shape, rank in zip(self._output_types, fields, fields, fields):
            interface = {
                "data": (data, False),
                "shape": tuple((c_int64 * rank).from_address(shape)[:]),
                "typestr": dtype.str if dtype.isbuiltin == 1 else f"u{dtype.itemsize}",
                "version": 3,
            }
            try:
                result = np.asarray(_Output(code, shape, interface))
            except ValueError:
                raise error(f"NumPy cannot hold an output of shape {interface['shape']}") from None
            results.append(result if dtype.isbuiltin == 1 else result.view(dtype))
        return results


def _close(code: Code, handle: int) -> None:
    """A function, so that the finalizer keeps all of `code` alive."""
    code.close(handle)


def _is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident
