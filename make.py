"""Typed constructors of onnx ops, and a builder of torch ops. See docs/guides/passes.md."""

from .transforms.aten_rewriting import AtenRewriter as aten
from .transforms.constructing import like
from .transforms.constructing import make_custom as custom
from .transforms.constructing import make_op as op
from .transforms.constructors import *  # noqa: F403
from .transforms.constructors import __all__ as _operators

__all__ = ["aten", "custom", "like", "op"]
__all__ += _operators  # pyright: ignore[reportUnsupportedDunderAll]
