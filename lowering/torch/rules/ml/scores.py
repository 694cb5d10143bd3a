"""What the models share: rows of features in, and scores and labels out."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .....dialects.diagnostics import Invalid, Unsupported
from .....dialects.dtypes import F32, I64
from .....dialects.onnx import OnnxOp
from .....dialects.onnx.ml import ops
from ....sizes import Size
from ...builder import Aten, Tensor, aten_of
from ..registry import lowers
from ..storage import string_codes


def rows_of(x: Tensor, features: Size | None = None) -> Tensor:
    """A vector is one row."""
    if x.sizes is not None and x.rank == 1:
        x = aten_of(x).unsqueeze(x, 0)
    return aten_of(x).with_shape(aten_of(x).ranked(x, 2), [None, features])


def matrix(aten: Aten, op: OnnxOp, name: str, rows: int) -> Tensor:
    """An attribute that lists a matrix row by row."""
    values: list[float] = op.attribute(name) or []
    if rows <= 0 or not values or len(values) % rows:
        raise Invalid(f"has {len(values)} {name}, which do not make {rows} rows")
    width = len(values) // rows
    return aten.constant([values[row * width : (row + 1) * width] for row in range(rows)], F32)


def class_labels(aten: Aten, op: OnnxOp) -> list[int]:
    """In their storage type."""
    if texts := op.attribute("classlabels_strings"):
        return string_codes(aten, texts)
    if labels := op.attribute("classlabels_ints") or op.attribute("classlabels_int64s"):
        return labels
    raise Invalid("needs class labels")


def labelled(labels: Sequence[int], classes: Tensor) -> Tensor:
    aten, classes = aten_of(classes), classes.to(I64)
    if list(labels) == list(range(len(labels))):
        return classes
    return aten.index_select(aten.constant(labels, I64), 0, classes)


def _probit(p: Tensor) -> Tensor:
    """By Winitzki's approximation to the inverse error function, as in both of ONNX's runtimes."""
    aten, x = aten_of(p), p * 2 - 1
    log = aten.log((1 - x) * (1 + x))
    middle = log * 0.5 + 2 / (math.pi * 0.147)
    size = aten.sqrt(aten.sqrt(middle * middle - log / 0.147) - middle) * math.sqrt(2)
    return aten.where(x < 0, -size, size)


def transformed(scores: Tensor, post_transform: str) -> Tensor:
    aten = aten_of(scores)
    match post_transform:
        case "NONE":
            return scores
        case "LOGISTIC":
            return aten.sigmoid(scores)
        case "SOFTMAX":
            return aten.softmax(scores, 1)
        case "SOFTMAX_ZERO":
            return aten.softmax(aten.choose(aten.abs(scores) <= 1e-7, -math.inf, scores), 1)
        case "PROBIT":
            return _probit(scores)
        case _:
            raise Invalid(f"has an unknown post_transform, {post_transform!r}")


def both_classes(score: Tensor, post_transform: str, *, is_probability: bool) -> Tensor:
    """The scores of two classes, from a column with that of the second."""
    if post_transform not in ("NONE", "LOGISTIC"):
        raise Unsupported(f"has post_transform {post_transform} for one score of two classes")
    first = 1 - score if is_probability and post_transform == "NONE" else -score
    return transformed(aten_of(score).cat([first, score], 1), post_transform)


@lowers(ops.ZipMap)
def zip_map(aten: Aten, op: ops.ZipMap, x: Tensor) -> Tensor:
    """The keys go to the signature: see `lowering/torch/storage_types.py`."""
    return rows_of(x, len(op.classlabels_strings or op.classlabels_int64s or ()))
