"""torch-mlir broadcasts a mask along each axis that it does not type as it does the scores'."""

from __future__ import annotations

from typing import Any

from .....lowering.torch.builder import Aten, Tensor
from ..common.broadcasts import explicitly_broadcast
from .registry import decomposes


@decomposes("scaled_dot_product_attention")
def attention(
    aten: Aten, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, *rest: Any
) -> Tensor | None:
    """A size that one side knows is given to the other."""
    if mask is None or any(x.sizes is None for x in (q, k, v, mask)):
        return None
    if mask.rank > q.rank or not q.rank == k.rank == v.rank:
        return None
    scores = [*q.shape[:-1], k.size(-2)]
    mask = explicitly_broadcast(mask, scores)
    while mask.rank < q.rank:
        mask = aten.unsqueeze(mask, 0)
    scores = [n if isinstance(n, int) and n != 1 else size for n, size in zip(mask.shape, scores)]
    fitted = [1 if own == 1 else size for own, size in zip(mask.shape, scores)]

    def like_scores(x: Tensor) -> Tensor:
        """The heads of keys and values may be fewer."""
        batch = [1 if own == 1 else size for own, size in zip(x.shape[:-3], scores)]
        return aten.with_shape(x, [*batch, *x.shape[-3:-2], scores[-1], x.size(-1)])

    q, k, v = aten.with_shape(q, [*scores[:-1], q.size(-1)]), like_scores(k), like_scores(v)
    return aten.plain("scaled_dot_product_attention", q, k, v, aten.with_shape(mask, fitted), *rest)
