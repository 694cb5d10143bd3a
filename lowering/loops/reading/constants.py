"""Constant tensors, and the ops on them that are worked out while compiling."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue

from ....dialects.captures import captured_values
from ....dialects.constants import as_tensor_attr
from ....dialects.diagnostics import Invalid, Unsupported
from ....interpreter.linalg import function_for
from ...linalg.builder.types import INDEX
from ..program.expressions import Expr
from ..program.values import literal, stored_literal
from .scalars import element_dtype

_FEW_ELEMENTS = 1024
_FOLDED = ("linalg.", "tensor.", "builtin.unrealized_conversion_cast")
_SPLATS = ("tensor.empty", "linalg.fill", "tensor.splat")


def _stored_bytes(array: NDArray[Any]) -> int:
    """An axis that is broadcast takes no room."""
    return array.itemsize * math.prod(n for n, step in zip(array.shape, array.strides) if step)


class Constants:
    """No op is folded that makes a large constant larger, so quantized weights stay packed."""

    def __init__(self) -> None:
        self._arrays: dict[SSAValue, NDArray[Any]] = {}

    def folded(self, op: Operation, values: Mapping[SSAValue, Expr]) -> Expr | None:
        if len(op.results) != 1 or type(op.results[0].type) is not TensorType:
            return None
        type_: Any = op.result_types[0]
        if (dtype := element_dtype(type_)) is INDEX:
            return None
        if op.name == "arith.constant":
            self._arrays[op.results[0]] = as_tensor_attr(op.properties["value"]).elements.to_array()
            return stored_literal(op.properties["value"], dtype, op.location)
        if not op.name.startswith(_FOLDED) or min(type_.get_shape(), default=0) < 0:
            return None
        if op.name == "tensor.empty":
            array = np.broadcast_to(np.zeros((), dtype.numpy), type_.get_shape())
        elif (array := self._evaluated(op, math.prod(type_.get_shape()), values)) is None:
            return None
        self._arrays[op.results[0]] = array
        is_broadcast = array.size > _FEW_ELEMENTS and _stored_bytes(array) < array.nbytes
        if op.name in _SPLATS or is_broadcast:
            return None
        return literal(array.view(dtype.numpy), dtype)

    def _evaluated(
        self, op: Operation, count: int, values: Mapping[SSAValue, Expr]
    ) -> NDArray[Any] | None:
        if not all(x in self._arrays or values[x].known is not None for x in op.operands):
            return None
        operands = [
            self._arrays.get(x, values[x].known) for x in (*op.operands, *captured_values(op))
        ]
        if any(x is None for x in operands):
            return None
        given = sum(_stored_bytes(x) for x in operands if isinstance(x, np.ndarray))
        made = count * element_dtype(op.results[0].type).itemsize
        if count > _FEW_ELEMENTS and made > given * 1.25 and op.name not in _SPLATS:
            return None
        try:
            with np.errstate(all="ignore"):
                result: Any = function_for(op)(*operands)
        except (Invalid, Unsupported):  # It is an error only if it is reached.
            return None
        return np.asarray(result[0] if type(cast(object, result)) is tuple else result)
