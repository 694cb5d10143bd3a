"""What the linalg rules are written with."""

from .elements import INDEX, Element, Number, where
from .structured import Linalg
from .values import Tensor

__all__ = ["INDEX", "Element", "Linalg", "Number", "Tensor", "where"]
