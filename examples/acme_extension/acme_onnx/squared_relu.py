"""The operator com.acme.SquaredRelu: `scale * max(x, 0) ** 2`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdsl_onnx.extension import Aten, Custom, Tensor, Unsupported, custom_kernel, lowers_custom


@custom_kernel("com.acme", "SquaredRelu")
def evaluate(op: Custom, x: NDArray[Any]) -> NDArray[Any]:
    return op.attribute("scale", 1.0) * np.maximum(x, 0) ** 2


@lowers_custom("com.acme", "SquaredRelu")
def lower(aten: Aten, op: Custom, x: Tensor) -> Tensor:
    if not x.dtype.is_float:
        raise Unsupported(f"is defined for floats, not {x.dtype}")
    y = aten.relu(x)
    return y * y * op.attribute("scale", 1.0)
