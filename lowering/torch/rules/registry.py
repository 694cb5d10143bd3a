"""How rules are registered, found and applied."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple, TypeVar

from ....dialects.base import Op
from ....dialects.diagnostics import Unsupported
from ....dialects.onnx import Custom, OnnxOp
from ....dialects.onnx.base import encode_attributes
from ....dialects.onnx.result_types import result_specs
from ....dialects.onnx.schema import Key, versions_of
from ....dialects.onnx.tables import OperatorTable
from ....dialects.specs import is_absent, onnx_type
from ..builder import Aten, Tensor, Value
from .operand_sizes import require_fitting_sizes
from .widening import Compute, narrowed, widened

_F = TypeVar("_F", bound=Callable[..., Value | Sequence[Value | None]])


class Rule(NamedTuple):
    function: Callable[..., Any]
    compute: Compute


_RULES = OperatorTable[Rule](__name__.rpartition(".")[0])
_ONE_PROCESSOR_DOMAINS = ("com.microsoft.nchwc", "com.ms.internal.nhwc")
_REPLACING = ContextVar("replacing", default=True)
_UPGRADES: dict[Key, list[tuple[int, Rule]]] = {}


def lowers(*operators: type[OnnxOp], compute: Compute = Compute.WIDE) -> Callable[[_F], _F]:
    """Register `rule(aten, op, *operands)` for the newest version of some operators.

    An operand that is left out is None. The rule gives one value, or one for each result.
    An extension's goes before ours, and returns NotImplemented to leave a node to the next.
    """

    def register(function: _F) -> _F:
        for operator in operators:
            key = operator.domain, operator.op_type
            _RULES.add(key, Rule(function, compute), function.__module__)
        return function

    return register


def upgrades(*operators: type[OnnxOp], before: int) -> Callable[[_F], _F]:
    """Register a rule that says what the versions before an opset mean, in newer terms."""

    def register(function: _F) -> _F:
        for operator in operators:
            known = _UPGRADES.setdefault((operator.domain, operator.op_type), [])
            known.append((before, Rule(function, Compute.STORED)))
            known.sort(key=lambda upgrade: upgrade[0])
        return function

    return register


def lowers_custom(domain: str, op_type: str) -> Callable[[_F], _F]:
    """Register `rule(aten, op, *operands)` for an operator by name. It needs no schema."""

    def register(function: _F) -> _F:
        _RULES.add_extension((domain, op_type), Rule(function, Compute.STORED), function.__module__)
        return function

    return register


@contextmanager
def preferring_own_rules() -> Generator[None]:
    """Where rules only tell what an op means, which no replacement for one of ours may change."""
    token = _REPLACING.set(False)
    try:
        yield
    finally:
        _REPLACING.reset(token)


def _upgrade_for(op: OnnxOp) -> Rule | None:
    if type(op) is Custom:
        return None
    opset = op.opset
    if not isinstance(op, Custom):
        _load_upgrades(op.op_type, opset)
    for before, upgrade in _UPGRADES.get(op.key, ()):
        if opset < before:
            return upgrade
    return None


@cache
def _load_upgrades(op_type: str, opset: int) -> None:
    """They import most rules, and the newest version of an operator needs none."""
    if opset < versions_of(op_type)[-1]:
        _RULES.load_module("old_versions")


def rule_for(op: OnnxOp) -> Rule:
    """Ours if there is one, or else an extension's."""
    rule = _RULES.built_in(op)
    if (rule := _upgrade_for(op) or rule or _RULES.find(op)) is None:
        raise Unsupported(_why_no_rule(op))
    return rule


def _why_no_rule(op: OnnxOp) -> str:
    if not isinstance(op, Custom):
        return "has no counterpart in PyTorch"
    if not op.domain:
        return f"{op.op_type!r} is no operator of ONNX"
    reason = f"no rule lowers {op.op_type!r} of domain {op.domain!r}"
    if op.domain in _ONE_PROCESSOR_DOMAINS:
        return (
            f"{reason}, which onnxruntime writes for one processor: save the model again with "
            "graph_optimization_level = ORT_ENABLE_EXTENDED or lower"
        )
    return f"{reason} (docs/guides/extending.md shows how to add one)"


def apply_rule(aten: Aten, op: OnnxOp, operands: Sequence[Any]) -> list[Value | None]:
    require_fitting_sizes(aten, op, operands)
    return _by_first_rule(aten, op, operands)


def _by_first_rule(aten: Aten, op: OnnxOp, operands: Sequence[Any]) -> list[Value | None]:
    own, rules = rule_for(op), _RULES.of_extensions(op)
    if rules and own not in rules:  # An old version reaches them once it has been upgraded.
        rules = [*rules, own] if _REPLACING.get() and not _upgrade_for(op) else ()
    for rule in rules or [own]:
        mark = aten.mark()
        if (results := _applied(rule, aten, op, operands)) is not None:
            return results
        aten.abandon(mark)
    raise Unsupported("was declined by each rule for it")


def _applied(
    rule: Rule, aten: Aten, op: OnnxOp, operands: Sequence[Any]
) -> list[Value | None] | None:
    function, compute = rule
    given = list(operands)
    while given and given[-1] is None:
        given.pop()
    given += [None] * (function.__code__.co_argcount - 2 - len(given))
    wide = widened(given, compute)
    returned = function(aten, op, *(wide or given))
    if returned is NotImplemented:
        return None
    if returned is None:
        raise Unsupported("got no value from its rule, which returns NotImplemented to decline")
    results: list[Value | None] = [returned] if isinstance(returned, Value) else list(returned)
    return narrowed(results, op.result_types, compute) if wide else results


def wants(op: Op, index: int) -> bool:
    """Whether the op has that optional result."""
    return index < len(op.results) and not is_absent(op.results[index].type)


def lower_several(
    aten: Aten,
    operator: type[OnnxOp],
    operands: Sequence[Value | None],
    count: int,
    **attributes: Any,
) -> list[Any]:
    """Lower the newest version of another operator, with `count` results."""
    schema = operator.newest_schema()
    op = operator((), (), encode_attributes(schema, attributes))
    specs = result_specs(op, schema, [value and value.spec for value in operands], count)
    op.declare_results([onnx_type(spec) for spec in specs])
    return _by_first_rule(aten, op, operands)


def lower_as(
    aten: Aten, operator: type[OnnxOp], *operands: Value | None, **attributes: Any
) -> Tensor:
    """Lower the newest version of another operator. Attributes go by their ONNX names."""
    return lower_several(aten, operator, operands, 1, **attributes)[0]
