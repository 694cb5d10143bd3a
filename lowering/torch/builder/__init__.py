"""The builder that rules write torch ops with."""

from .aten import Aten, aten_of
from .values import OptionalValue, Scalar, Tensor, TensorList, Value

__all__ = ["Aten", "OptionalValue", "Scalar", "Tensor", "TensorList", "Value", "aten_of"]
