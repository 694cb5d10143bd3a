"""Verify a module, with one short error at each op at fault."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import cache, lru_cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation, OpDef
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator, OpTrait
from xdsl.utils.exceptions import DiagnosticException

from .base import Op, traits
from .diagnostics import Diagnostic, Error, Invalid, source_position
from .xdsl_internals import operands_of

_MOST_ERRORS = 1000


def verify(module: Operation) -> None:
    """Unlike xDSL's, this checks dominance, and never puts the module in the message."""
    verifier = _Verifier()
    verifier.verify_nest(module, set())
    if errors := verifier.errors or verifier.tripped:
        raise Error(*errors)


@lru_cache(maxsize=1024)
def _has_trait(kind: type[Operation], trait: type[OpTrait]) -> bool:
    return kind.has_trait(trait, value_if_unregistered=trait is not IsolatedFromAbove)


class _Verifier:
    def __init__(self) -> None:
        self.errors: list[Diagnostic] = []
        self.tripped: list[Diagnostic] = []
        """xDSL's verifiers trust the ops around them, whose own errors are the ones to show."""

    def verify_nest(self, op: Operation, visible: set[SSAValue]) -> None:
        known = len(self.errors)
        inside = set[SSAValue]() if _has_trait(type(op), IsolatedFromAbove) else visible
        for region in op.regions:
            self._verify_region(region, op, inside)
        if isinstance(op, ModuleOp):
            self._verify_symbols(op)
        if len(self.errors) == known:
            self._verify_op(op)

    def _verify_op(self, op: Operation) -> bool:
        try:
            if op.successors and isinstance(op, Op):
                raise Invalid("cannot have successors")
            if op.successors and op.next_op:
                raise Invalid("has successors, so it must be the last in its block")
            if type(op) is ModuleOp or type(op) is FuncOp:
                _verify_container(op)
            else:
                op.verify_()
        except (DiagnosticException, ValueError) as error:
            self.errors.append(Diagnostic.at(op, str(error).strip().partition("\n")[0]))
            return False
        except Exception as error:
            if isinstance(op, Op):
                raise
            self.tripped.append(Diagnostic.at(op, f"is malformed, or refers to what is: {error!r}"))
            return False
        return True

    def _verify_symbols(self, module: ModuleOp) -> None:
        defined: dict[object, Operation] = {}
        for op in (op for region in module.regions for block in region.blocks for op in block.ops):
            name = op.get_attr_or_prop("sym_name")
            if name is not None and (first := defined.setdefault(name, op)) is not op:
                note = Diagnostic("the first definition is here", source_position(first), "note")
                error = Diagnostic.at(op, f"is a redefinition of symbol {name}")
                self.errors.append(error._replace(notes=(note,)))

    def _verify_region(self, region: Region, owner: Operation, visible: set[SSAValue]) -> None:
        blocks = list(region.blocks)
        for block, above in zip(blocks, _dominating(region, blocks)):
            defined: list[SSAValue] = [*block.args]
            for other in above:
                defined += [*other.args, *(result for op in other.ops for result in op.results)]
            visible.update(defined)
            self._verify_block(block, visible, defined)
            visible.difference_update(defined)
            if len(blocks) > 1 or not _has_trait(type(owner), NoTerminator):
                self._verify_end(block, owner)

    def _verify_block(self, block: Block, visible: set[SSAValue], defined: list[SSAValue]) -> None:
        valid: set[Hashable] = set()
        op = block.first_op
        while op is not None and len(self.errors) < _MOST_ERRORS:
            operands = operands_of(op)
            if not visible.issuperset(operands):
                self.errors.append(_use_before_definition(op, visible))
            elif op.regions:
                self.verify_nest(op, visible)
            elif not isinstance(op, Op) or not op.results or op.successors:
                self._verify_op(op)
                if op.next_op and _ends_block(op):
                    self.errors.append(Diagnostic.at(op, "must be the last in its block"))
            elif (form := _form(op)) not in valid and self._verify_op(op):
                valid.add(form)
            visible.update(op.results)
            defined += op.results
            op = op.next_op

    def _verify_end(self, block: Block, owner: Operation) -> None:
        if (last := block.last_op) is None:
            self.errors.append(Diagnostic.at(owner, "has a block without a terminator"))
        elif not _has_trait(type(last), IsTerminator):
            self.errors.append(Diagnostic.at(last, "ends a block, but is no terminator"))


@cache
def _definition_but_isolation(kind: type[IRDLOperation]) -> OpDef:
    definition = kind.get_irdl_definition()
    others = [trait for trait in definition.traits if not isinstance(trait, IsolatedFromAbove)]
    return replace(definition, traits=traits(*others))


def _verify_container(op: ModuleOp | FuncOp) -> None:
    """As xDSL does, but for its slow walk to see that no value comes from outside. We know."""
    _definition_but_isolation(type(op)).verify(op)
    block = op.body.first_block
    if isinstance(op, FuncOp) and block and op.function_type.inputs.data != block.arg_types:
        raise Invalid("needs the arguments of its first block to have the types of its inputs")


def _ends_block(op: Operation) -> bool:
    """Our own terminators say so themselves."""
    return not isinstance(op, Op) and op.has_trait(IsTerminator, value_if_unregistered=False)


def _form(op: Op) -> Hashable:
    """All that the verdict on one of our ops depends on. Types are shared, so ids will do."""
    operands = op.args
    form: list[Hashable] = [type(op), len(operands)]
    for value in (*operands, *op.results):
        form.append(id(value.type))
    for name, attribute in op.attributes.items():
        if name != "onnx_node_name":
            form += name, id(attribute)
    return tuple(form)


def _dominating(region: Region, blocks: list[Block]) -> list[list[Block]]:
    """For each block, the others through which every path to it goes."""
    if len(blocks) < 2:
        return [[] for _ in blocks]
    from xdsl.irdl.dominance import DominanceInfo

    dominance = DominanceInfo(region)
    return [[a for a in blocks if dominance.strictly_dominates(a, b)] for b in blocks]


def _use_before_definition(op: Operation, visible: set[SSAValue]) -> Diagnostic:
    index, value = next((i, x) for i, x in enumerate(op.operands) if x not in visible)
    error = Diagnostic.at(op, f"operand #{index} does not dominate this use")
    if not isinstance(definition := getattr(value, "op", None), Operation):
        return error
    note = Diagnostic("operand defined here", source_position(definition), "note")
    return error._replace(notes=(note,))
