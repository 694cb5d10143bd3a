"""The inputs and outputs that a lowered function stores in another element type than ONNX's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects.diagnostics import Error
from ..dialects.dtypes import STRING, DType
from ..dialects.functions import Port, inputs_of, outputs_of, strings_of
from .values import Array, Inputs, is_array, is_list, prepare_inputs


class Holder:
    """Converts the values of one run. A string that the function's table lacks joins its end."""

    def __init__(self, inputs: list[Port], outputs: list[Port], strings: Sequence[str]) -> None:
        self.input_ports, self.output_ports = inputs, outputs
        self.codes = {text: code for code, text in enumerate(strings)}

    @staticmethod
    def of(function: FuncOp) -> Holder:
        return Holder(inputs_of(function), outputs_of(function), strings_of(function))

    def for_one_run(self) -> Holder:
        twin = copy(self)
        twin.codes = dict(self.codes)
        return twin

    def arguments(self, inputs: Inputs) -> list[Any]:
        """The inputs in order, in the types of the signature."""
        ports = self.input_ports
        return _converted(ports, prepare_inputs(ports, inputs), self.stored)

    def outputs(self, results: Sequence[Any]) -> list[Any]:
        """The function's results, in the types of the model."""
        return _converted(self.output_ports, results, self.restored)

    def stored(self, x: Array, dtype: DType) -> Array:
        if x.dtype != object:
            return x.astype(dtype.storage.numpy, copy=False)
        codes = [self.codes.setdefault(text, len(self.codes)) for text in x.flat]
        return np.array(codes, np.int64).reshape(x.shape)

    def restored(self, x: Array, dtype: DType) -> Array:
        if dtype is not STRING:
            return x.astype(dtype.numpy)
        if x.size and not 0 <= x.min() <= x.max() < len(self.codes):
            raise Error("an output has an index that stands for no string")
        return np.array(list(self.codes), object)[x.reshape(-1)].reshape(x.shape)


def _converted(
    ports: Sequence[Port], values: Sequence[Any], convert: Callable[[Array, DType], Array]
) -> list[Any]:
    def each(value: Any, dtype: DType | None) -> Any:
        if dtype and is_list(value):
            return [each(item, dtype) for item in value]
        return convert(value, dtype) if dtype and is_array(value) else value

    return [each(value, port.stands_for) for port, value in zip(ports, values)]
