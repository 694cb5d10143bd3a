"""A node like an earlier one is lowered by building the same ops again, without its rule.

That holds for operands of static shape of which nothing else is known, since a rule sees only a
node's attributes and what is known of its operands. Unrolled models are mostly such nodes.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from ..dialects.dtypes import DType
from ..dialects.onnx import OnnxOp
from ..dialects.torch.aten import AtenOp
from ..dialects.torch.literals import ScalarConstant
from ..dialects.torch.signatures import RANDOM
from .builder import Aten, Tensor
from .rules.registry import has_extension_rules
from .sizes import Symbol


class _Step(NamedTuple):
    kind: type[AtenOp]
    operands: list[int | SSAValue]
    """A constant, or a place among the node's operands and then the results of the steps."""
    type: Attribute
    dtype: DType
    sizes: Any


class _Recipe(NamedTuple):
    steps: list[_Step]
    result: int


class Repeats:
    def __init__(self, aten: Aten, count_warnings: Callable[[], int]) -> None:
        self._aten, self._count_warnings = aten, count_warnings
        self._recipes: dict[Hashable, _Recipe | None] = {}
        self._is_safe = not has_extension_rules()  # Those may look at anything.

    def lowered(self, op: OnnxOp, operands: list[Any], by_rule: Callable[[OnnxOp], Any]) -> Any:
        """What `by_rule` would give: the results, or None."""
        aten = self._aten
        form = _form(op, operands) if self._is_safe else None
        if recipe := self._recipes.get(form):
            return [self._follow(recipe, operands)]
        last, warned = aten.block.last_op, self._count_warnings()
        results = by_rule(op)
        if form is not None and last is not None and form not in self._recipes:
            is_quiet = results and self._count_warnings() == warned
            self._recipes[form] = self._recipe(last, operands, results[0]) if is_quiet else None
        return results

    def _follow(self, recipe: _Recipe, operands: Sequence[Tensor]) -> Tensor:
        aten, made = self._aten, list(operands)
        for kind, given, type_, dtype, sizes in recipe.steps:
            arguments: Any = [made[x].ssa if type(x) is int else x for x in given]
            identity = (kind.key, *arguments)
            if (results := aten.recall(identity)) is None:
                ssa = aten.append(kind(arguments, (type_,))).result
                results = aten.remember(identity, [Tensor(aten, dtype, sizes, ssa)])
            made.append(results[0])
        return made[recipe.result]

    def _recipe(self, last: Operation, operands: Sequence[Tensor], result: Any) -> _Recipe | None:
        """Of the ops after `last`, if they are plain ones that use nothing else but constants."""
        places = {x.ssa: place for place, x in enumerate(operands)}
        if len(places) < len(operands):
            return None
        steps: list[_Step] = []
        op: Operation | None = last
        while op := op.next_op:
            if op.results and self._is_constant(op.results[0]):
                continue
            if not isinstance(op, AtenOp) or op.key in RANDOM or op.attributes:
                return None
            made = self._aten.recall((op.key, *op.args)) or ()
            if len(made) != 1 or not _is_plain(made[0]):
                return None
            if not all(x in places or self._is_constant(x) for x in op.args):
                return None
            given = [places.get(x, x) for x in op.args]
            steps.append(_Step(type(op), given, op.result.type, made[0].dtype, made[0].sizes))
            places[op.result] = len(places)
        is_made_here = _is_plain(result) and result.ssa in places
        return _Recipe(steps, places[result.ssa]) if is_made_here else None

    def _is_constant(self, value: SSAValue) -> bool:
        op = value.owner
        if not isinstance(op, Operation) or op.parent is not self._aten.entry:
            return False
        is_list = op.name == "torch.prim.ListConstruct"
        return isinstance(op, ScalarConstant) or (
            is_list and all(map(self._is_constant, op.operands))
        )


def _is_plain(x: Any) -> bool:
    if type(x) is not Tensor or x.ssa is None or x.literal is not None or x.items is not None:
        return False
    if x.some_items is not None or x.ratio is not None:
        return False
    return x.sizes is not None and Symbol not in map(type, x.sizes)


def _form(op: OnnxOp, operands: Sequence[Any]) -> Hashable:
    """All that its rule can see, or None if that is more than types and attributes."""
    if op.regions or len(op.results) != 1 or not all(map(_is_plain, operands)):
        return None
    if len(set(map(id, operands))) < len(operands):
        return None
    form: list[Hashable] = [type(op), op.opset, id(op.result.type)]
    form += [entry for entry in op.attributes.items() if entry[0] != "onnx_node_name"]
    for value, x in zip(op.args, operands):
        form += id(value.type), x.dtype, x.sizes
    return tuple(form)
