"""Rules on attribute values and shapes that ONNX states only in prose."""

from __future__ import annotations

from collections.abc import Sequence

from ..diagnostics import Invalid
from ..specs import Shape, TensorSpec, tensor_spec
from .base import OnnxOp
from .custom import Custom
from .traits import Broadcasting, Windowed

_INTERPOLATIONS = ("nearest", "linear", "bilinear", "cubic", "bicubic")
_SCATTER_REDUCTIONS = ("none", "add", "mul", "max", "min", "mean")
_CHOICES: dict[str, dict[str, Sequence[str]]] = {
    "auto_pad": {"": ("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", "")},
    "approximate": {"": ("none", "tanh")},
    "direction": {"BitShift": ("LEFT", "RIGHT"), "": ("forward", "reverse", "bidirectional")},
    "padding_mode": {"": ("zeros", "border", "reflection")},
    "nearest_mode": {"": ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")},
    "keep_aspect_ratio_policy": {"": ("stretch", "not_larger", "not_smaller")},
    "reduction": {
        "ScatterElements": _SCATTER_REDUCTIONS,
        "ScatterND": _SCATTER_REDUCTIONS,
        "": ("none", "sum", "mean"),
    },
    "mode": {
        "Pad": ("constant", "reflect", "edge", "wrap"),
        "DepthToSpace": ("DCR", "CRD"),
        "SpaceToDepth": ("DCR", "CRD"),
        "GridSample": _INTERPOLATIONS,
        "Resize": _INTERPOLATIONS,
        "Upsample": _INTERPOLATIONS[:3],
        "RoiAlign": ("avg", "max"),
        "TensorScatter": ("linear", "circular"),
        "TfIdfVectorizer": ("TF", "IDF", "TFIDF"),
    },
}
_POSITIVE = ("strides", "dilations", "kernel_shape", "group", "blocksize", "num_groups")


def verify_constraints(op: OnnxOp) -> None:
    window = op.get_trait(Windowed)
    if window or not isinstance(op, Custom):
        _verify_attribute_values(op)
    if window:
        _verify_window(op, window)
    elif op.has_trait(Broadcasting) and (op.domain or op.opset >= 7):
        _verify_broadcast([shape for i in range(len(op.args)) if (shape := _shape(op, i))])


def _verify_attribute_values(op: OnnxOp) -> None:
    for name in op.attributes:
        if name in _CHOICES:
            choices = _CHOICES[name].get(op.op_type) or _CHOICES[name].get("")
            if name == "mode" and op.op_type == "Resize" and op.version < 11:
                choices = _CHOICES[name]["Upsample"]
            if choices and op.attribute(name) not in choices:
                known = ", ".join(filter(None, choices))
                raise Invalid(f"has {name} {op.attribute(name)!r}, which is none of {known}")
        elif name in _POSITIVE:
            value: int | list[int] = op.attribute(name)
            if min(value if isinstance(value, list) else [value], default=1) < 1:
                raise Invalid(f"has {name} {value}, which must be positive")


def _shape(op: OnnxOp, index: int) -> Shape | None:
    return tensor_spec(op.args[index].type).shape


def _verify_broadcast(shapes: list[Shape]) -> None:
    for axis in range(1, max(map(len, shapes), default=0) + 1):
        if len({shape[-axis] for shape in shapes if len(shape) >= axis} - {None, 1}) > 1:
            shown = " and ".join(str(TensorSpec(None, shape))[6:] for shape in shapes)
            raise Invalid(f"cannot broadcast shapes {shown}")


def _verify_window(op: OnnxOp, window: Windowed) -> None:
    data = _shape(op, 0)
    weights = None if window.weights is None else _shape(op, window.weights)
    kernel: list[int] | None = op.attribute("kernel_shape")
    ranks = {len(shape) - 2 for shape in (data, weights) if shape is not None}
    ranks |= {len(kernel)} if kernel else set()
    if len(ranks) > 1 or min(ranks, default=1) < 1:
        raise Invalid("needs an input of rank 3 or more, and a kernel for its spatial axes")
    for rank in ranks:
        for name, count in ("strides", 1), ("dilations", 1), ("output_padding", 1), ("pads", 2):
            if name in op.attributes and len(op.attribute(name)) not in (0, count * rank):
                raise Invalid(f"has {name} {op.attribute(name)}, but needs {count * rank} values")
    for name in ("pads", "output_padding"):
        if name in op.attributes and min(op.attribute(name), default=0) < 0:
            raise Invalid(f"has {name} {op.attribute(name)}, which must not be negative")
    if weights is not None:
        _verify_weights(op, data, weights, kernel)


def _verify_weights(
    op: OnnxOp, data: Shape | None, weights: Shape, kernel: list[int] | None
) -> None:
    group: int = op.attribute("group")
    if kernel and any(size not in (None, given) for size, given in zip(weights[2:], kernel)):
        raise Invalid(f"has kernel_shape {kernel}, but weights of shape {list(weights)}")
    if weights[0] is not None and weights[0] % group:
        raise Invalid(f"cannot split {weights[0]} channels into {group} groups")
    taken = weights[0] if op.op_type == "ConvTranspose" else weights[1] and weights[1] * group
    if data and None not in (data[1], taken) and data[1] != taken:
        raise Invalid(f"has an input of {data[1]} channels, but weights for {taken}")
