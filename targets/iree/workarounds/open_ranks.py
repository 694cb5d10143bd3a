"""Say which inputs decide a rank that is left to run time, since IREE cannot compile it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xdsl.ir import Operation, SSAValue

from ....dialects.diagnostics import Diagnostic, warn
from ....dialects.functions import inputs_of
from ....dialects.onnx import OnnxOp
from ....dialects.specs import TensorSpec, spec_of
from ....lowering.sizes import is_static
from ....lowering.torch.builder import Tensor
from ....lowering.torch.case_split import VECTOR_OPERANDS
from ....lowering.torch.conversion import FunctionConversion

Values = Mapping[SSAValue, object]
Need = tuple[SSAValue, str]
"""A value, and the flag that would settle what is needed of it: its shape, or its elements."""
_SHAPE, _ELEMENTS = "--shape", "--bind"
_SIZED_BY_ELEMENTS = ("Range", "NonZero", "Compress", "Unique", "ConstantOfShape")


def warn_of_open_rank(conversion: FunctionConversion) -> None:
    """For the first of the function's values that has no rank once it is lowered."""
    function, values, lowered = conversion.function, conversion.values, conversion.aten.entry
    for source, value in values.items():
        if not isinstance(value, Tensor) or value.sizes is not None or value.ssa is None:
            continue
        if not lowered.is_ancestor(value.ssa.owner):
            continue
        block, ports = function.body.block, inputs_of(function)
        needs = _needs_of_inputs(source, values)
        flags = [
            f"{flag} {port.name}=..."
            for argument, port in zip(block.args, ports)
            for flag in [_ELEMENTS if (argument, _ELEMENTS) in needs else _SHAPE]
            if (argument, flag) in needs
        ]
        remedy = f"; {' '.join(flags)} would fix it" if flags else ""
        trouble = f"a rank that only run time knows, which IREE cannot compile{remedy}"
        owner = source.owner if isinstance(source.owner, Operation) else source.owner.parent_op()
        verb = "has an input with" if owner is function else "gives"
        warn(Diagnostic.at(owner or function, f"{verb} {trouble}"))
        return


def _needs_of_inputs(unranked: SSAValue, values: Values) -> set[Need]:
    seen: set[Need] = set()
    pending: list[Need] = [(unranked, _SHAPE)]
    while pending:
        need = pending.pop()
        if need not in seen and not _is_settled(need, values):
            seen.add(need)
            pending += _sources(need, is_rank=need[0] is unranked)
    return seen


def _is_settled(need: Need, values: Values) -> bool:
    value = values.get(need[0])
    if not isinstance(value, Tensor):
        return not isinstance(spec_of(need[0].type), TensorSpec)
    if need[1] == _ELEMENTS:
        return value.literal is not None
    return value.sizes is not None and is_static(value.sizes)


def _sources(need: Need, is_rank: bool) -> Iterator[Need]:
    """For the rank itself, the lengths of operands are enough, and only a condition's value."""
    value, flag = need
    op = value.owner if isinstance(value.owner, Operation) else value.owner.parent_op()
    if not isinstance(op, OnnxOp):
        return
    formals = [formal.name for formal in op.schema.inputs]
    for index, operand in enumerate(op.operands):
        formal = formals[index] if index < len(formals) else ""
        gives_sizes = formal in VECTOR_OPERANDS or op.op_type in _SIZED_BY_ELEMENTS
        if op.op_type in ("Shape", "Size"):
            yield operand, _SHAPE
        elif formal in ("cond", "M") or (gives_sizes and not is_rank):
            yield operand, _ELEMENTS
        else:
            yield operand, flag
    if not (is_rank and op.op_type == "If"):
        ends = (region.block.last_op for region in op.regions)
        yield from ((x, flag) for end in ends if end for x in end.operands)
