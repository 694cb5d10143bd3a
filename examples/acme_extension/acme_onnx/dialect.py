"""The accelerator's dialect, and what its one op computes."""

from typing import Any

from numpy.typing import NDArray
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType, f32
from xdsl.ir import Dialect, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, traits_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from xdsl_onnx.extension import kernel, shape_rule

RANKS = (2, 3)


@irdl_op_definition
class MatMul(IRDLOperation):
    """A matrix, or a batch of them, times a matrix of weights whose shape is fixed."""

    name = "acme.matmul"
    x = operand_def(TensorType.constr(f32))
    weights = operand_def(TensorType.constr(f32))
    result = result_def(TensorType.constr(f32))
    traits = traits_def(Pure())
    assembly_format = "$x `,` $weights attr-dict `:` type($x) `,` type($weights) `->` type($result)"

    def __init__(self, x: SSAValue, weights: SSAValue) -> None:
        super().__init__(operands=[x, weights], result_types=[_product_type(x, weights)])

    def verify_(self) -> None:
        if not fits(self.x, self.weights):
            raise VerifyException("needs a matrix or a batch of them, and weights that match it")
        if self.result.type != (expected := _product_type(self.x, self.weights)):
            raise VerifyException(f"must give {expected}")


ACME = Dialect("acme", [MatMul])


@kernel(MatMul)
def evaluate(op: MatMul, x: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    return x @ weights


@shape_rule(MatMul)
def result_shape(op: MatMul, x, weights):
    """It tells the lowering that the result's open sizes are those of `x`."""
    return [*x[:-1], weights[-1]]


def shape_of(value: SSAValue) -> tuple[int, ...]:
    """Empty unless it is a float32 tensor of known rank."""
    is_float = isinstance(value.type, TensorType) and value.type.element_type == f32
    return value.type.get_shape() if is_float else ()


def fits(x: SSAValue, weights: SSAValue) -> bool:
    """The hardware checks nothing, so the sizes that must agree have to be known."""
    rows, matrix = shape_of(x), shape_of(weights)
    is_matrix = len(matrix) == 2 and DYNAMIC_INDEX not in matrix
    return is_matrix and len(rows) in RANKS and rows[-1] == matrix[0]


def _product_type(x: SSAValue, weights: SSAValue) -> TensorType:
    return TensorType(f32, [*shape_of(x)[:-1], shape_of(weights)[-1]])
