"""PyTorch's core ops that are outside our set, written with ops that are in it.

A translation takes the builder and then the op's operands, in the order of its schema. It gives
None for a result that the dialect's op does not give.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate
from typing import Any, TypeVar

from ...dialects.dtypes import BOOL, F32, DType, promote
from ...lowering.sizes import Size
from ...lowering.torch.builder import Aten, Scalar, Tensor
from ...lowering.torch.rules.elements import precise
from ...lowering.type_rules.registry import promoted

TRANSLATIONS: dict[str, Callable[..., Any]] = {}
_F = TypeVar("_F", bound=Callable[..., Any])


def translates(keys: str) -> Callable[[_F], _F]:
    def register(function: _F) -> _F:
        TRANSLATIONS.update(dict.fromkeys(keys.split(), function))
        return function

    return register


def _renamed(key: str, aten: Aten, *operands: Any) -> Any:
    return aten.call(key, *operands)


for _keys, _key in {
    "view _unsafe_view": "reshape",
    "mm bmm": "matmul",
    "grid_sampler_2d grid_sampler_3d": "grid_sampler",
}.items():
    translates(_keys)(partial(_renamed, _key))


@translates("clone alias detach lift_fresh_copy")
def same(aten: Aten, x: Tensor, *_: object) -> Tensor:
    return x


@translates("_assert_tensor_metadata sym_constrain_range sym_constrain_range_for_size")
def hint(aten: Aten, *_: object) -> None:
    """It only informs the tracer."""


@translates("_to_copy")
def convert(aten: Aten, x: Tensor, dtype: DType | None, *_: object) -> Tensor:
    return x.to(dtype or x.dtype)


@translates("copy")
def copy(aten: Aten, target: Tensor, source: Tensor, non_blocking: bool) -> Tensor:
    return aten.broadcast_to(source.to(target.dtype), target.shape)


@translates("expand")
def expand(aten: Aten, x: Tensor, shape: Sequence[Size], implicit: bool) -> Tensor:
    return aten.broadcast_to(x, shape)


@translates("squeeze.dims")
def squeeze(aten: Aten, x: Tensor, dims: Sequence[int]) -> Tensor:
    """The tracer takes a size that is not known to be other than 1."""
    for axis in sorted(map(x.axis, dims), reverse=True) if x.rank else ():
        x = aten.squeeze(x, axis) if x.shape[axis] == 1 else x
    return x


@translates("split_with_sizes")
def split(aten: Aten, x: Tensor, sizes: Sequence[Size], dim: int) -> list[Tensor]:
    ends = list(accumulate(sizes))
    return [aten.slice(x, dim, start, end) for start, end in zip([0, *ends], ends)]


@translates("cat")
def cat(aten: Aten, tensors: Sequence[Tensor], dim: int) -> Tensor:
    """An empty vector may join tensors of any rank, and still has a say in the element type."""
    filled = [x for x in tensors if x.sizes != (0,)]
    dtype = reduce(promote, [x.dtype for x in tensors])
    return aten.cat([x.to(dtype) for x in filled], dim) if filled else tensors[0].to(dtype)


@translates("sym_size.int")
def size(aten: Aten, x: Tensor, dim: int) -> Size:
    return x.size(dim)


@translates("sym_numel")
def numel(aten: Aten, x: Tensor) -> Size:
    return x.numel


@translates("_local_scalar_dense item")
def item(aten: Aten, x: Tensor) -> object:
    return x.as_condition() if x.dtype is BOOL else x.as_scalar()


@translates("_assert_scalar _assert_async.msg")
def check(aten: Aten, condition: Any, message: str) -> None:
    aten.require(condition.as_condition() if isinstance(condition, Tensor) else condition, message)


@translates("scalar_tensor")
def scalar(aten: Aten, value: Scalar, dtype: DType | None, *_: object) -> Tensor:
    return aten.scalar(value, dtype or F32)


@translates("empty.memory_format")
def empty(aten: Aten, shape: Sequence[Size], dtype: DType | None, *_: object) -> Tensor:
    return aten.zeros(shape, dtype or F32)


@translates("empty_strided empty_permuted")
def empty_in_layout(aten: Aten, shape: Sequence[Size], layout: object, *rest: Any) -> Tensor:
    return empty(aten, shape, *rest)


@translates("addmm")
def addmm(aten: Aten, bias: Tensor, a: Tensor, b: Tensor, beta: Scalar, alpha: Scalar) -> Tensor:
    """A term whose factor is zero is not read, so its NaNs do not count."""
    dtype = a.dtype
    if dtype.is_float and (alpha, beta) != (1, 1):  # A half may hold only the scaled product.
        bias, a, b = map(precise, (bias, a, b))
    product = aten.zeros([a.size(0), b.size(1)], a.dtype) if alpha == 0 else (a @ b) * alpha
    return (product if beta == 0 else product + bias * beta).to(dtype)


@translates("hardtanh")
def hardtanh(aten: Aten, x: Tensor, low: float, high: float) -> Tensor:
    return aten.hardtanh(x, low, high) if x.dtype.is_float else aten.clamp(x, int(low), int(high))


def _with_number(key: str, aten: Aten, x: Tensor, number: Scalar) -> Tensor:
    return aten.call(key, x, aten.scalar(number, promoted(x, number)))


def _softmax(key: str, aten: Aten, x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return aten.call(key, x, dim, F32 if half_to_float else None)


def _of_all(key: str, axes: Any, aten: Aten, x: Tensor, *dtype: DType | None) -> Tensor:
    return aten.call(key, x.reshape([x.numel]), axes, False, *dtype)


for _name in ("bitwise_and", "bitwise_or", "bitwise_xor", "fmod"):
    translates(f"{_name}.Scalar")(partial(_with_number, f"{_name}.Tensor"))
for _name in ("softmax", "log_softmax"):
    translates(f"_{_name}")(partial(_softmax, f"{_name}.int"))
for _name, _key in (("mean", "mean.dim"), ("max", "amax"), ("min", "amin")):
    translates(_name)(partial(_of_all, _key, [0]))
for _name, _key in (("prod", "prod.dim_int"), ("any", "any.dim"), ("all", "all.dim")):
    translates(_name)(partial(_of_all, _key, 0))


@translates("any.dims")
def any_along(aten: Aten, x: Tensor, dims: Sequence[int] | None, keep: bool) -> Tensor:
    for axis in sorted(range(x.rank) if dims is None else map(x.axis, dims), reverse=True):
        x = aten.any(x, axis, keep)
    return x.to(BOOL)


@translates("_native_batch_norm_legit_no_training")
def batch_norm(aten: Aten, x: Tensor, *operands: Any) -> tuple[Tensor, None, None]:
    *vectors, momentum, eps = operands
    return aten.call("batch_norm", x, *vectors, False, momentum, eps, False), None, None


@translates("_native_batch_norm_legit_functional")
def batch_norm_with_state(aten: Aten, x: Tensor, *operands: Any) -> tuple[Tensor | None, ...]:
    weight, bias, mean, variance, is_training, momentum, eps = operands
    if is_training:
        normal = aten.batch_norm(x, weight, bias, None, None, True, momentum, eps, False)
        return normal, None, None, None, None
    normal = aten.batch_norm(x, weight, bias, mean, variance, False, momentum, eps, False)
    return normal, None, None, mean, variance


@translates("_native_batch_norm_legit.no_stats")
def batch_norm_of_batch(aten: Aten, x: Tensor, *operands: Any) -> tuple[Tensor, None, None]:
    weight, bias, *settings = operands
    return aten.call("batch_norm", x, weight, bias, None, None, *settings, False), None, None


def _statistics(aten: Aten, x: Tensor, dims: Sequence[int], eps: float) -> tuple[Tensor, Tensor]:
    """The mean and the inverse deviation, which a norm gives for the sake of its gradient."""
    variance = aten.var(x, dims, correction=0, keepdim=True)
    return aten.mean(x, dims, True), aten.rsqrt(variance + eps)


@translates("native_layer_norm")
def layer_norm(aten: Aten, x: Tensor, shape: Sequence[Size], *rest: Any) -> tuple[Tensor, ...]:
    normal = aten.call("layer_norm", x, shape, *rest, False)
    return normal, *_statistics(aten, x, list(range(-len(shape), 0)), rest[-1])


@translates("native_group_norm")
def group_norm(aten: Aten, x: Tensor, *operands: Any) -> tuple[Tensor, ...]:
    weight, bias, batch, channels, area, groups, eps = operands
    grouped = x.reshape([batch, groups, channels // groups * area])
    statistics = [aten.squeeze(each, 2) for each in _statistics(aten, grouped, [2], eps)]
    return aten.group_norm(x, groups, weight, bias, eps), *statistics


@translates("scatter.value")
def scatter_number(aten: Aten, x: Tensor, dim: int, index: Tensor, value: Scalar) -> Tensor:
    return aten.scatter(x, dim, index, aten.full(index.shape, value, dtype=x.dtype))


@translates("scatter_add")
def scatter_add(aten: Aten, x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return aten.scatter_reduce(x, dim, index, source, "sum")


@translates("exp2")
def exp2(aten: Aten, x: Tensor) -> Tensor:
    return aten.call("pow.Scalar", 2.0, x)


@translates("sort.stable")
def sort(aten: Aten, x: Tensor, stable: bool | None, dim: int, descending: bool) -> object:
    """On the CPU, PyTorch's sort is always stable."""
    return aten.sort(x, dim, descending)


@translates("var_mean.correction")
def variance_and_mean(
    aten: Aten, x: Tensor, dims: Sequence[int] | None, correction: Scalar | None, keep: bool
) -> tuple[Tensor, Tensor]:
    return aten.var(x, dims, correction=correction, keepdim=keep), aten.mean(x, dims, keep)
