"""The builder that rules write torch ops with."""

from .aten import Aten
from .values import OptionalValue, Scalar, Tensor, TensorList, Value

__all__ = ["Aten", "OptionalValue", "Scalar", "Tensor", "TensorList", "Value"]
