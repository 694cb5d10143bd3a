"""Matrix products and determinants."""

from __future__ import annotations

from typing import Any

from ....dialects.diagnostics import Invalid
from ...sizes import Condition, Size, equal, product
from ..builder import Element, Linalg, Tensor, where
from ..builder.control import loop
from ..builder.types import computed
from .reductions import extreme
from .registry import lowers


def multiply_add(values: list[Element]) -> Element:
    """The body of every product and convolution."""
    return values[2] + values[0] * values[1]


def _product(b: Linalg, x: Tensor, y: Tensor) -> Tensor:
    """Of two tensors of at least two axes."""
    (*x_batch, rows, depth), (*y_batch, y_depth, columns) = x.shape, y.shape
    b.require(equal(depth, y_depth), "the inner sizes of a matrix product must agree")
    depth = y_depth if isinstance(y_depth, int) else depth
    x, y = x.with_shape([*x_batch, rows, depth]), y.with_shape([*y_batch, depth, columns])
    batch = b.joint_shape(x_batch, y_batch)
    if product(y_batch) == 1:
        name, x, y = (
            "matmul",
            x.reshape([product(x.shape[:-1]), depth]),
            y.reshape([depth, columns]),
        )
    else:
        name = "batch_matmul"
        x, y = (
            b.broadcast(each, [*batch, *each.shape[-2:]]).reshape(
                [product(batch), *each.shape[-2:]]
            )
            for each in (x, y)
        )
    zeros = b.full([*x.shape[:-1], columns], 0, x.dtype)
    return b.structured(name, [x, y], zeros, multiply_add).reshape([*batch, rows, columns])


def _wide_product(b: Linalg, x: Tensor, y: Tensor) -> Tensor:
    if not x.rank or not y.rank:
        raise Invalid("cannot take the matrix product of a scalar")
    left = x.reshape([1, *x.shape]) if x.rank == 1 else x
    right = y.reshape([*y.shape, 1]) if y.rank == 1 else y
    result = _product(b, *(b.convert(each, computed(x.dtype)) for each in (left, right)))
    *batch, rows, columns = result.shape
    return result.reshape([*batch, *[rows] * (x.rank > 1), *[columns] * (y.rank > 1)])


@lowers("matmul")
def matmul(b: Linalg, x: Tensor, y: Tensor) -> Tensor:
    return b.convert(_wide_product(b, x, y), x.dtype)


@lowers("linear")
def linear(b: Linalg, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    result = _wide_product(b, x, b.permute(weight, range(weight.rank)[::-1]))
    if bias is None:
        return b.convert(result, x.dtype)
    return b.map_all(
        lambda values: (values[0] + values[1]).to(x.dtype), [result, bias], result.shape
    )


@lowers("linalg_det")
def determinant(b: Linalg, x: Tensor) -> Tensor:
    """Gaussian elimination, with the largest element left in each column as its pivot."""
    *batch, size, _ = x.shape
    count = product(batch)

    def eliminate(k: Size, carried: list[Any]) -> tuple[Condition, list[Any]]:
        matrices: Tensor = carried[0]
        sizes = b.generate([count, size], lambda i: where(i[1] >= k, abs(matrices[*i, k]), -1))
        pivots = extreme("max", b, sizes, 1, False)[1]

        def times_pivot(i: list[Element]) -> Element:
            pivot = matrices[i[0], pivots[i], k]
            return carried[1][i] * where(pivots[i].eq(k), pivot, -pivot)

        def reduced(i: list[Element]) -> Element:
            # The pivot's row is done with, and row k takes its place.
            top = pivots[i[0]]
            row, pivot = where(top.eq(i[1]), k, i[1]), matrices[i[0], top, k]
            factor = where(pivot.eq(0), 0, matrices[i[0], row, k] / pivot)
            return matrices[i[0], row, i[2]] - factor * matrices[i[0], top, i[2]]

        return True, [b.generate(matrices.shape, reduced), b.generate([count], times_pivot)]

    initial = [x.reshape([count, size, size]), b.full([count], 1, x.dtype)]
    return (initial if x.is_empty else loop(b, size, initial, eliminate))[1].reshape(batch)
