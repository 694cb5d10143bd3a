"""What kind of arithmetic each operator does, which decides its tolerance and its hard inputs.

Names are ONNX's and aten's. An operator that is in no list gets the most lenient treatment.
"""

from __future__ import annotations

from enum import Enum, auto

from xdsl.ir import Operation, SSAValue

from ..dialects.captures import needed_values
from ..dialects.dtypes import DType
from ..dialects.specs import innermost, spec_of
from .graphs import short_name


class Rounding(Enum):
    EXACT = auto()
    """There is one right result."""
    ONCE = auto()
    FUNCTION = auto()
    """A function of single elements, good to a few last bits."""
    SUM = auto()
    """Terms are added in an order that is open."""
    MIXED = auto()
    """Each element may be off by a few last bits of the largest."""


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


MOVES = names("""
    CenterCropPad Compress Concat ConcatFromSequence DepthToSpace Dropout Expand EyeLike Flatten
    Gather GatherElements GatherND Identity MaxUnpool OneHot Optional OptionalGetElement
    OptionalHasElement Pad Reshape ReverseSequence SequenceAt SequenceConstruct SequenceErase
    SequenceInsert SequenceLength Shape Size Slice SpaceToDepth Split SplitToSequence Squeeze
    TensorScatter Tile Transpose Trilu Unsqueeze Where BitCast If Loop Scan SequenceMap Yield
    broadcast_to cat constant_pad_nd embedding flatten flip gather index index_select masked_fill
    pad permute repeat reshape select size slice squeeze stack transpose tril triu unsqueeze where
""")
SCATTERS = names("Scatter ScatterElements ScatterND")
CASTS = names("Cast CastLike to")
COMPARISONS = names("Equal Greater GreaterOrEqual Less LessOrEqual eq ge gt le lt ne")
_STEPS = COMPARISONS | names("""
    ArgMax ArgMin Ceil Floor Hardmax IsInf IsNaN NonZero Round Sign ThresholdedRelu TopK Unique
    argmax argmin ceil floor isinf isnan nonzero round sign sort topk trunc
""")
_CHOICES = names("""
    Abs Clip GlobalMaxPool Max MaxPool Min Neg ReduceMax ReduceMin Relu
    abs amax amin clamp max max_pool1d max_pool2d max_pool3d maximum min minimum neg relu
""")
QUANTIZERS = names("QuantizeLinear DynamicQuantizeLinear QLinearConv QLinearMatMul")
JUMPS = _STEPS | CASTS | QUANTIZERS | names("Mod Shrink fmod remainder")
"""A last bit in an operand of these may change the result by a whole step."""
_ONCE = QUANTIZERS | names("""
    Add DequantizeLinear Div LeakyRelu Mod Mul PRelu Reciprocal Shrink Sub
    add div fmod leaky_relu mul prelu reciprocal remainder rsub sub
""")
_FUNCTIONS = names("""
    Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Expm1 Log Log1p Pow Sin Sinh Softsign Sqrt
    Tan Tanh acos acosh asin asinh atan atanh cos cosh erf exp expm1 log log1p pow rsqrt sin sinh
    sqrt tan tanh
""")
_ACTIVATIONS = names("""
    Celu Elu Gelu HardSigmoid HardSwish Mish Selu Sigmoid Softplus Swish
    elu gelu hardsigmoid hardswish mish sigmoid silu softplus
""")
_LOGARITHMS = names("""
    LogCumSumExp LogSoftmax ReduceLogSumExp SoftmaxCrossEntropyLoss
    log_softmax logcumsumexp logsumexp
""")
BESIDE_ONE = _ACTIVATIONS | _LOGARITHMS | names("GRU LSTM RNN")
"""Their usual formulas add 1 or take it off, so a tiny result has the error of a 1."""
_SUMS = _LOGARITHMS | names("""
    AveragePool BatchNormalization Col2Im Conv ConvTranspose CumProd CumSum Einsum Gemm
    GlobalAveragePool GlobalLpPool GroupNormalization InstanceNormalization LRN LayerNormalization
    LpNormalization LpPool MatMul Mean MeanVarianceNormalization NegativeLogLikelihoodLoss
    RMSNormalization ReduceL1 ReduceL2 ReduceLogSum ReduceMean ReduceProd ReduceSum ReduceSumSquare
    RotaryEmbedding Softmax Sum avg_pool1d avg_pool2d avg_pool3d batch_norm convolution cumsum
    group_norm instance_norm layer_norm linear matmul mean rms_norm softmax sum
""")
SAMPLERS = names("""
    DeformConv GridSample Resize RoiAlign Upsample grid_sampler upsample_bilinear2d
""")
"""Their weights have the error of a coordinate, whatever the size of the result."""

IEEE = (
    MOVES
    | CASTS
    | COMPARISONS
    | (_FUNCTIONS - names("Pow Softsign pow"))
    | names("""
        Abs Add Ceil CumSum Div Floor IsInf IsNaN LogCumSumExp Max Mean Min Mod Mul Neg NonZero
        Reciprocal ReduceMean ReduceSum Round Sigmoid Sub Sum
        abs add ceil div floor isinf isnan maximum minimum mul neg reciprocal round sigmoid sub
    """)
)
"""NaN and the infinities are numbers like any other to these."""
ORDERED = (_STEPS | _CHOICES | names("Elu LeakyRelu QuantizeLinear Selu Softplus")) - {"Clip"}
"""These take infinities, but ONNX does not say where NaN sorts."""
MASKED = names("LogSoftmax ReduceLogSumExp Softmax log_softmax logsumexp softmax")
"""These take minus infinity."""

ELEMENTWISE = (
    COMPARISONS
    | CASTS
    | _FUNCTIONS
    | (_ONCE - QUANTIZERS - {"DequantizeLinear"})
    | names("""
        Abs And BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Clip Max Min Neg Not Or Relu
        Sign Sum Where Xor abs maximum minimum neg relu where
    """)
)
"""Each of their operands is data, and none an index or a size."""

_SHAPE_ONLY = names("""
    EyeLike Shape Size OptionalHasElement SequenceLength _shape_as_tensor dim empty_like full_like
    len numel ones_like size zeros_like
""")
_TYPE_ONLY = (("CastLike", 1), ("expand_as", 1))

_ROUNDINGS = {
    name: rounding
    for rounding, listed in (
        (Rounding.EXACT, MOVES | CASTS | _STEPS | _CHOICES),
        (Rounding.ONCE, _ONCE),
        (Rounding.FUNCTION, _FUNCTIONS | _ACTIVATIONS),
        (Rounding.SUM, _SUMS | SCATTERS),
    )
    for name in listed
}


def family(op: Operation) -> str:
    """`Gather`, or `div` for all of aten's overloads of it."""
    return short_name(op).partition(".")[0]


def dtype_of(value: SSAValue) -> DType | None:
    spec = spec_of(value.type)
    return innermost(spec).dtype if spec else None


def is_inexact(dtype: DType | None) -> bool:
    return dtype is not None and dtype.kind in ("float", "complex")


def read_values(op: Operation) -> list[SSAValue]:
    """The values whose elements `op` uses, and not just their shape."""
    if family(op) in _SHAPE_ONLY or op.name == "tensor.dim":
        return []
    return [x for index, x in enumerate(needed_values(op)) if (family(op), index) not in _TYPE_ONLY]


def only_moves(op: Operation) -> bool:
    is_structure = op.name.startswith(("torch.prim.", "func.", "torch.tensor_static_info_cast"))
    name = family(op)
    if name in SCATTERS:
        return getattr(op, "reduction", None) in (None, "none")
    return name in MOVES or is_structure or not op.operands


def rounding_of(op: Operation) -> Rounding:
    rounding = _ROUNDINGS.get(family(op), Rounding.MIXED)
    if rounding is Rounding.EXACT or only_moves(op):
        return Rounding.EXACT
    has_floats = any(is_inexact(dtype_of(value)) for value in (*op.results, *op.operands))
    return rounding if has_floats else Rounding.EXACT
