"""xDSL's own dialects for linalg and later stages, with the upstream MLIR ops that xDSL lacks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from xdsl.dialects import arith, cf, func, linalg, math, memref, scf, tensor, vector
from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    TensorType,
    UnrealizedConversionCastOp,
)
from xdsl.dialects.linalg.abstract_ops import ConvOperation, NamedOperation, PoolingOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import MatmulOp, PoolingNchwMaxOp, YieldOp
from xdsl.ir import Attribute, Block, Dialect, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.traits import Pure

from .constants import Elements, TensorAttr
from .diagnostics import Unsupported
from .dtypes import BOOL
from .specs import TensorSpec, onnx_type
from .vectors import ARITH_OPS, FromElementsOp, PrefetchOp
from .xdsl_internals import new_dense


def dense(elements: Elements) -> Attribute:
    """The value of an `arith.constant`: xDSL's attribute, on our bytes, which are not copied."""
    data = elements.data
    if data is None:
        raise Unsupported("has a constant whose data was elided from the text")
    if elements.dtype is BOOL and not isinstance(data, tuple):  # xDSL extends the sign.
        data = bytes(data).replace(b"\x01", b"\xff")
    type_ = onnx_type(TensorSpec(elements.dtype, elements.shape))
    stock = new_dense(type_, data)
    vars(stock)["exact"] = TensorAttr.of(elements, type_)
    return stock


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    name = "arith.remf"
    traits = traits_def(Pure())


@irdl_op_definition
class BitcastOp(IRDLOperation):
    name = "tensor.bitcast"
    source = operand_def(TensorType)
    dest = result_def(TensorType)
    assembly_format = "$source attr-dict `:` type($source) `to` type($dest)"
    traits = traits_def(Pure())


class _Formula(NamedOperation):
    """A named op whose loops are letters, as in an einsum. A window's axis is a sum of two."""

    PRINT_ATTRS_IN_FRONT: ClassVar[bool] = True
    LOOPS: ClassVar[str]
    AXES: ClassVar[tuple[str, str, str]]
    """For each operand, its axes with spaces between them."""

    def get_default_indexing_maps(self) -> Sequence[AffineMap]:
        loops = {letter: AffineDimExpr(i) for i, letter in enumerate(self.LOOPS)}
        given: Any = self.properties
        windows = [axis for axis in self.AXES[0].split() if "+" in axis]

        def expression(axis: str) -> AffineExpr:
            if axis not in windows:
                return loops[axis]
            stride, dilation = (
                given[name].get_values()[windows.index(axis)] for name in ("strides", "dilations")
            )
            return loops[axis[0]] * stride + loops[axis[2]] * dilation

        return [AffineMap(len(loops), 0, tuple(map(expression, x.split()))) for x in self.AXES]

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        parallel, reduction = IteratorTypeAttr.parallel(), IteratorTypeAttr.reduction()
        return ArrayAttr(parallel if loop in self.AXES[2] else reduction for loop in self.LOOPS)


def _pool_body(of_floats: Any, of_integers: Any, *operands: Sequence[SSAValue]) -> Region:
    types = NamedOperation.body_arg_types([value for group in operands for value in group])
    block = Block(arg_types=types)
    combine = of_floats if isinstance(types[-1], AnyFloat) else of_integers
    block.add_ops([total := combine(block.args[2], block.args[0]), YieldOp(total)])
    return Region(block)


_MAX_BODY = partial(_pool_body, arith.MaximumfOp, arith.MaxSIOp)
_SUM_BODY = partial(_pool_body, arith.AddfOp, arith.AddiOp)


class PoolingNchwMax(PoolingNchwMaxOp):
    """xDSL's own, read from text, takes the maximum of the input and the window."""

    @classmethod
    def get_hidden_region(cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> Region:
        return _MAX_BODY(inputs, outputs)


def _named(name: str, base: Any, body: Any, loops: str, axes: str) -> type[Operation]:
    fields = {
        "name": f"linalg.{name}",
        "__annotations__": {"LOOPS": ClassVar, "AXES": ClassVar},
        "LOOPS": loops,
        "AXES": tuple(axes.split(", ")),
        "get_hidden_region": staticmethod(body),
    }
    made: Any = type(name, (_Formula, base), fields)
    return irdl_op_definition(made)


def _convolution(name: str, loops: str, axes: str) -> type[Operation]:
    return _named(name, ConvOperation, MatmulOp.get_hidden_region, loops, axes)


def _pool(name: str, loops: str, axes: str) -> type[Operation]:
    body = _MAX_BODY if name.endswith("max") else _SUM_BODY
    return _named(name, PoolingOperation, body, loops, axes)


_NAMED = [
    _named(
        "batch_matmul", NamedOperation, MatmulOp.get_hidden_region, "bmnk", "b m k, b k n, b m n"
    ),
    _convolution("conv_1d_ncw_fcw", "nfwck", "n c w+k, f c k, n f w"),
    _convolution("conv_3d_ncdhw_fcdhw", "nfdhwcijk", "n c d+i h+j w+k, f c i j k, n f d h w"),
    _convolution("depthwise_conv_1d_ncw_cw", "nwck", "n c w+k, c k, n c w"),
    _convolution("depthwise_conv_2d_nchw_chw", "nhwcjk", "n c h+j w+k, c j k, n c h w"),
    _pool("pooling_ncw_max", "ncwk", "n c w+k, k, n c w"),
    _pool("pooling_ncw_sum", "ncwk", "n c w+k, k, n c w"),
    _pool("pooling_nchw_sum", "nchwjk", "n c h+j w+k, j k, n c h w"),
]

NOT_IN_STOCK_XDSL = frozenset(op.name for op in (PoolingNchwMax, *_NAMED))
"""The named ops that it lacks or gets wrong."""


def _extended(dialect: Dialect, *added: type[Operation]) -> Dialect:
    ops = {op.name: op for op in (*dialect.operations, *added)}
    return Dialect(dialect.name, [*ops.values()], list(dialect.attributes))


ARITH = _extended(arith.Arith, RemfOp, *ARITH_OPS)
LINALG = _extended(linalg.Linalg, PoolingNchwMax, *_NAMED)
TENSOR = _extended(tensor.Tensor, BitcastOp)
MEMREF = _extended(memref.MemRef, PrefetchOp)
VECTOR = _extended(vector.Vector, FromElementsOp)
OPS: dict[str, type[Operation]] = {
    op.name: op
    for dialect in (ARITH, LINALG, TENSOR, MEMREF, VECTOR, math.Math, scf.Scf, cf.Cf, func.Func)
    for op in dialect.operations
} | {UnrealizedConversionCastOp.name: UnrealizedConversionCastOp}
