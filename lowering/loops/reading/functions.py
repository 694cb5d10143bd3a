"""A function as steps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import TensorType, UnrankedTensorType
from xdsl.dialects.func import FuncOp
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue

from ....dialects.attributes import to_python
from ....dialects.diagnostics import Diagnostic, Error, Invalid, Unsupported
from ...linalg.builder.types import INDEX
from ...sizes import MAX_SIZE
from ..program import indices
from ..program.expressions import (
    Expr,
    constant,
    tensor,
    variable,
)
from ..program.indices import ZERO
from ..program.steps import Body, Compute, Opaque, Unranked, unranked
from .assertions import AssertingReader
from .constants import Constants
from .scalars import element_dtype, is_scalar_op, scalar_op
from .tensors import TENSOR_OPS, elementwise

IN_BOUNDS = "xdsl_onnx.in_bounds"
"""On a linalg op that one of these passes wrote: it has all the assertions that it needs."""
_DEEPEST_SCALAR = 64
"""A longer chain of scalar ops is cut, since expressions are walked by recursion."""


def read_function(function: FuncOp) -> Body:
    if len(function.body.blocks) != 1:
        raise Error(Diagnostic.at(function, "must have one block to be compiled"))
    return _FunctionReader().body(function.body.block)


def _unknown(type_: Attribute) -> Expr:
    dtype = element_dtype(type_)
    if isinstance(type_, UnrankedTensorType):
        return unranked(dtype)
    if not isinstance(type_, TensorType):
        return variable(dtype)
    sizes = [variable(INDEX, 0, MAX_SIZE) if n < 0 else constant(n) for n in type_.get_shape()]
    return tensor(dtype, sizes)


def _element_count(type_: Attribute) -> int:
    """Without the axes that are empty or open."""
    shape = type_.get_shape() if isinstance(type_, TensorType) else ()
    return math.prod(size for size in shape if size > 0)


class _FunctionReader(AssertingReader):
    def __init__(self) -> None:
        super().__init__()
        self._constants = Constants()

    def body(self, block: Block) -> Body:
        outer = self._steps, self._facts
        body = Body([_unknown(argument.type) for argument in block.args])
        self._steps, self._facts = body.steps, self._facts.new_child()
        self.values.update(zip(block.args, body.arguments))
        self._equate_arguments(block)
        for op in block.ops:
            try:
                self.values.update(zip(op.results, self._read(op)))
            except (Invalid, Unsupported) as error:
                raise Error(Diagnostic.at(op, str(error))) from None
        self._steps, self._facts = outer
        return body

    def _equate_arguments(self, block: Block) -> None:
        """Sizes of arguments that the block asserts to be equal are tested first, and are one."""
        shapes = {x: list(self.values[x].args) for x in block.args}
        for op in block.ops:
            test = op.operands[0].owner if op.name == "cf.assert" else None
            if isinstance(test, Operation) and test.name == "arith.cmpi":
                sides = [_size_of_argument(x, shapes) for x in test.operands]
                if sides[0] and sides[1] and to_python(test.properties["predicate"]) == 0:
                    kept, other = sorted(
                        filter(None, sides), key=lambda x: (x.known is None, x.age)
                    )
                    self.require_equal(op, kept, other, to_python(op.properties["msg"]))
                    for shape in shapes.values() if other.known is None else ():
                        shape[:] = [kept if size is other else size for size in shape]
        for argument, shape in shapes.items():
            if tuple(shape) != self.values[argument].args:
                self.add(step := Compute.copy(self.values[argument], shape, argument.location))
                self.values[argument] = step.result

    def _read(self, op: Operation) -> Sequence[Expr]:
        if any(_element_count(type_) > MAX_SIZE for type_ in op.result_types):
            raise Unsupported("cannot be compiled: it makes a tensor that is too large")
        self._is_trusted = IN_BOUNDS in op.attributes
        if (folded := self._constants.folded(op, self.values)) is not None:
            return [folded]
        args = [*map(self.value, op.operands)]
        if is_scalar_op(op):
            value = self.scalar(op, args)
            if value.depth > _DEEPEST_SCALAR:
                return [self._named(op, value)]
            return [self.now(op, value) if value.can_fail else value]
        if op.name == "cf.assert":
            self.require(op, args[0], to_python(op.properties["msg"]))
            return []
        if any(isinstance(x.attr, Unranked) for x in args) and not op.name.startswith(
            ("scf.", "func.")
        ):
            raise Unsupported("cannot be compiled: it takes a tensor without a rank")
        if op.name == "tensor.dim" and args[1].known is not None:
            return [self.plain(args[0].args[int(args[1].known)])]
        if op.name == "tensor.extract":
            return [self.now(op, self.extracted(op, args[0], args[1:]))]
        if op.name in TENSOR_OPS and not isinstance(op.results[0].type, UnrankedTensorType):
            return [TENSOR_OPS[op.name](self, op, *args)]
        if isinstance(op, LinalgStructuredOperation):
            return [self._output(op, at, value) for at, value in self.structured(op)]
        if op.name.startswith(("arith.", "math.")) and any(x.op == "tensor" for x in args):
            return [elementwise(self, op, *args)]
        return self._opaque(op, args)

    def _output(self, op: Operation, at: list[Expr], value: Expr) -> Expr:
        result = tensor(value.dtype, [indices.ONE if x is ZERO else x.args[0] for x in at])
        self.add(Compute(result, at, value, op.location))
        return result

    def _opaque(self, op: Operation, args: list[Expr]) -> list[Expr]:
        if any(len(region.blocks) > 1 for region in op.regions):
            raise Unsupported("cannot be compiled: it has several blocks")
        regions = [self.body(r.block) if r.first_block else Body([]) for r in op.regions]
        results = [_unknown(result.type) for result in op.results]
        if op.name == "scf.if" and results:  # A size that both branches give is still that size.
            ends: list[Any] = [region.steps[-1] for region in regions]
            for i, (first, second) in enumerate(zip(*(end.operands for end in ends))):
                shape = zip(first.args, second.args, results[i].args)
                if first.op == "tensor" and first.args:
                    results[i] = tensor(first.dtype, [a if a is b else c for a, b, c in shape])
        self.add(Opaque(op, args, results, regions))
        return results


def _size_of_argument(value: SSAValue, shapes: dict[BlockArgument, list[Expr]]) -> Expr | None:
    owner = value.owner
    if not isinstance(owner, Operation):
        return None
    if owner.name == "arith.constant" and element_dtype(value.type) is INDEX:
        return scalar_op(owner, ())
    if owner.name == "tensor.dim" and isinstance(source := owner.operands[0], BlockArgument):
        axis = _size_of_argument(owner.operands[1], {})
        return shapes[source][int(axis.known)] if axis and source in shapes else None
    return None
