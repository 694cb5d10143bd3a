"""Classification losses."""

from __future__ import annotations

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import I64
from ....dialects.onnx import ops
from ...sizes import equal
from ..builder import Aten, Tensor, aten_of
from .checks import inside_axis
from .registry import lowers
from .widening import Compute

Loss = ops.NegativeLogLikelihoodLoss | ops.SoftmaxCrossEntropyLoss


@lowers(ops.NegativeLogLikelihoodLoss, compute=Compute.FLOAT32)
def negative_log_likelihood(
    aten: Aten, op: Loss, scores: Tensor, target: Tensor, weight: Tensor | None
) -> Tensor:
    if op.reduction not in ("none", "sum", "mean"):
        raise Invalid(f"has the unknown reduction {op.reduction!r}")
    if scores.sizes is not None and scores.axis(1):
        target = aten.ranked(target, scores.rank - 1)
        for sizes in zip(target.shape, (scores.size(0), *scores.shape[2:])):
            aten.require(equal(*sizes), "there must be one target for each sample")
    target = target.to(I64)
    counts = None if op.ignore_index is None else target.ne(op.ignore_index)
    target = inside_axis(aten.choose(counts, target, 0) if counts else target, scores.size(1))
    loss = -aten.squeeze(aten.gather(scores, 1, aten.unsqueeze(target, 1)), 1)
    shares = weight and aten.index(aten.with_shape(weight, [scores.size(1)]), [target])
    loss = loss * shares if shares else loss
    if counts:
        loss = aten.choose(counts, loss, 0)
        shares = aten.choose(counts, shares, 0) if shares else counts.to(loss.dtype)
    if op.reduction == "none":
        return loss
    if op.reduction == "sum":
        return _total(loss)
    return _total(loss) / (_total(shares) if shares else loss.numel)


def _total(x: Tensor) -> Tensor:
    return aten_of(x).with_shape(aten_of(x).sum(x, None), [])


@lowers(ops.SoftmaxCrossEntropyLoss, compute=Compute.FLOAT32)
def softmax_cross_entropy(
    aten: Aten, op: Loss, scores: Tensor, target: Tensor, weight: Tensor | None
) -> list[Tensor]:
    logs = aten.log_softmax(scores, scores.axis(1))
    return [negative_log_likelihood(aten, op, logs, target, weight), logs]
