"""Cut a node, and the ops that it became, out of their functions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import UNKNOWN_LOC
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ...dialects.captures import needed_values
from ...dialects.specs import is_absent
from ..comparing.alignment import Alignment
from ..graphs import is_constant, slice_of


class Slice(NamedTuple):
    ops: list[Operation]
    given: list[SSAValue]
    """The values from outside that the ops use."""
    results: list[SSAValue]

    def as_function(
        self,
        name: str,
        arguments: Sequence[tuple[SSAValue | None, Attribute]],
        constants: Mapping[SSAValue, Operation] = {},
    ) -> FuncOp:
        """A copy, in which each value that is given is an argument or the result of a constant."""
        block = Block(arg_types=[type_ for _, type_ in arguments])
        copies: dict[SSAValue, SSAValue] = {}
        for (value, _), argument in zip(arguments, block.args):
            if value is not None:
                copies.setdefault(value, argument)
        for value, constant in constants.items():
            block.add_op(constant)
            copies[value] = constant.results[0]
        block.add_ops([op.clone(copies) for op in self.ops])
        block.add_op(end := ReturnOp(*(copies[value] for value in self.results)))
        for argument in block.args:
            argument.location = UNKNOWN_LOC
        return FuncOp(name, (block.arg_types, end.operand_types), Region(block))


def node_slice(node: Operation, alignment: Alignment) -> Slice:
    """`node`, with the nodes before it that have no value of their own on the other side."""
    results: list[SSAValue] = [value for value in node.results if not is_absent(value.type)]

    def is_given(value: SSAValue) -> bool:
        is_known = value in alignment.values or value in alignment.folded
        is_tensor_constant = is_constant(value.owner) and not is_absent(value.type)
        return value.owner is not node and (is_known or is_tensor_constant)

    return Slice(*slice_of(results, is_given), results)


def lowered_slice(node: Operation, alignment: Alignment) -> Slice:
    """The ops that compute the counterparts of `node`'s results from those of earlier nodes."""
    results = [alignment.values[value] for value in node.results if value in alignment.values]
    earlier = {alignment.values[x] for x in needed_values(node) if x in alignment.values}
    own = {alignment.values.get(value) for op in node.walk() for value in op.results}
    given = {x for x in alignment.values.values() if x not in own and not is_constant(x.owner)}
    return Slice(*slice_of(results, (earlier | given).__contains__), results)
