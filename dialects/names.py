"""The names that values have in a model file. An SSA name could not hold most of them."""

from __future__ import annotations

from xdsl.ir import SSAValue

_FIELD = "onnx_name"


def onnx_name(value: SSAValue) -> str | None:
    """The name of `value` in the model that it was read from, or None."""
    return getattr(value, _FIELD, None)


def set_onnx_name(value: SSAValue, name: str | None) -> None:
    setattr(value, _FIELD, name)


def pass_on_name(old: SSAValue, new: SSAValue) -> None:
    """`new` takes the place of `old`, and its name unless it has one."""
    if onnx_name(new) is None and (name := onnx_name(old)) is not None:
        set_onnx_name(new, name)
