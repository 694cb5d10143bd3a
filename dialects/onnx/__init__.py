"""The onnx dialect: one op class per operator, spelled as in onnx-mlir.

docs/reference/onnx-dialect.md lists what is public.
"""

from xdsl.dialect_interfaces.constant_materialization import ConstantMaterializationInterface
from xdsl.ir import Attribute, Dialect, Operation

from ..constants import TensorAttr
from ..onnx_types import TYPES
from . import ops
from .base import OnnxOp
from .custom import Custom
from .ops import *  # noqa: F403
from .structural import EntryPoint, NoValue, Return, Yield
from .verifier import verify_operator

OnnxOp.checks = (verify_operator,)

OPERATORS: dict[str, type[OnnxOp]] = {
    name: op for name, op in vars(ops).items() if getattr(op, "op_type", None) == name
}


def _spelling(name: str, operator: type[OnnxOp], opset: int | None = None) -> type[OnnxOp]:
    return type(name, (operator,), {"name": f"onnx.{name}", "fixed_opset": opset})


_OLD_VERSIONS = {
    "Clip": (6, 11, 12),
    "DFT": (17,),
    "GridSample": (16,),
    "GroupNormalization": (18,),
    "Pad": (2, 11, 13, 18),
    "Resize": (10, 11, 13, 18),
    "ReduceMax": (13, 18),
    "ReduceMin": (13, 18),
    "ReduceSum": (11,),
    "Softmax": (11,),
    "Split": (11, 13),
    "Squeeze": (11,),
    "Unsqueeze": (11,),
    "Upsample": (7,),
} | {
    f"Reduce{kind}": (13,)
    for kind in ("L1", "L2", "LogSum", "LogSumExp", "Mean", "Prod", "SumSquare")
}
_ONNX_MLIR_SPELLINGS = [
    _spelling("MaxPoolSingleOut", ops.MaxPool),
    _spelling("BatchNormalizationInferenceMode", ops.BatchNormalization),
    *(
        _spelling(f"{name}V{opset}", OPERATORS[name], opset)
        for name, opsets in _OLD_VERSIONS.items()
        for opset in opsets
    ),
]


class _Constants(ConstantMaterializationInterface):
    def materialize_constant(self, value: Attribute, type: Attribute) -> Operation | None:
        return ops.Constant((), [type], {"value": value}) if isinstance(value, TensorAttr) else None


ONNX = Dialect(
    "onnx",
    [*OPERATORS.values(), *_ONNX_MLIR_SPELLINGS, Custom, EntryPoint, NoValue, Return, Yield],
    TYPES,
    [_Constants()],
)
