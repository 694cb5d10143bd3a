"""A model has one opset for each domain, where the dialect lets each op have its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from onnx import helper
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ..dialects.diagnostics import Diagnostic, Error
from ..dialects.onnx import Custom, OnnxOp
from ..dialects.onnx.base import ConstantBase, declared_opset
from ..dialects.onnx.schema import NEWEST_OPSET, versions_of
from ..dialects.specs import innermost, spec_of

_LEAST_IR_VERSION = 4
"""Before it, every initializer had to be an input too."""
_OLDEST_CHOSEN_OPSET = 16
"""From here on, Identity takes every kind of value."""
_IR_VERSION_FROM_CODE = {17: 9, 21: 10, 23: 11, 24: 12, 25: 13, 27: 14}
"""Element types were added in the order of their codes."""
EXPERIMENTAL_REMOVED_IN = 10


def default_domain_ops(function: FuncOp) -> list[OnnxOp]:
    """But for constants, which are written as initializers."""
    every = (op for op in function.walk() if isinstance(op, OnnxOp))
    return [op for op in every if not op.domain and not isinstance(op, ConstantBase)]


def opset_bounds(ops: list[OnnxOp]) -> tuple[int, int]:
    """The first and the last opset in which all of them mean what they do now."""
    spans = [span for op in ops if (span := _opsets_with_same_meaning(op))]
    return max((x for x, _ in spans), default=1), min((x for _, x in spans), default=NEWEST_OPSET)


def least_ir_version(opset: int) -> int:
    return helper.find_min_ir_version_for([helper.make_opsetid("", opset)], True)


def opsets_for(function: FuncOp, imported: Mapping[str, int]) -> dict[str, int]:
    """Those in which every op means what it does now. `imported` has the other domains'."""
    by_domain: dict[str, list[OnnxOp]] = {"": []}
    for op in function.walk():
        if isinstance(op, OnnxOp) and not isinstance(op, ConstantBase):
            by_domain.setdefault(op.domain, []).append(op)
    # With none declared, an early one is taken, since more runtimes have it.
    default = _common_opset(by_domain.pop(""), declared_opset(function) or _OLDEST_CHOSEN_OPSET)
    others = {
        domain: _common_opset(ops, imported.get(domain, ops[0].opset))
        for domain, ops in by_domain.items()
    }
    return {"": default, **imported, **others}


def _common_opset(ops: list[OnnxOp], wished: int) -> int:
    ranges = [(op, *span) for op in ops if (span := _opsets_with_same_meaning(op))]
    if not ranges:
        return wished
    newest, first, _ = max(ranges, key=lambda each: each[1])
    oldest, _, last = min(ranges, key=lambda each: each[2])
    if first > last:
        message = (
            f"is at opset {oldest.opset} and changed in {last + 1}, but {newest.op_type} needs "
            f"opset {first}, and a model has only one"
        )
        raise Error(Diagnostic.at(oldest, message))
    return min(max(wished, first), last)


def _opsets_with_same_meaning(op: OnnxOp) -> tuple[int, int] | None:
    if isinstance(op, Custom) and not op.domain:  # A runtime's own, with no versions in ONNX.
        is_experimental = op.has_schema and op.op_type != "SimplifiedLayerNormalization"
        return (1, EXPERIMENTAL_REMOVED_IN - 1) if is_experimental else None
    if isinstance(op, Custom) and not op.has_schema:
        return op.opset, op.opset
    since = op.version
    later = [version for version in versions_of(op.op_type, op.domain) if version > since]
    return since, later[0] - 1 if later else max(op.opset, NEWEST_OPSET)


def ir_version_for(function: FuncOp, opset: int, given: int) -> int:
    """The model's own, unless its element types need a later one."""
    least = given or least_ir_version(opset)
    specs = {spec_of(value.type) for value in values_in(function)}
    codes = [dtype.onnx_code for spec in specs if spec and (dtype := innermost(spec).dtype)]
    highest = max(codes, default=0)
    needed = [version for code, version in _IR_VERSION_FROM_CODE.items() if code <= highest]
    return max(least, _LEAST_IR_VERSION, *needed)


def values_in(function: FuncOp) -> Iterator[SSAValue]:
    for op in function.walk():
        yield from op.results
        for region in op.regions:
            yield from region.block.args
