"""Replace an op, and keep the names, types and signatures around it true."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from ..dialects.diagnostics import Diagnostic, Error
from ..dialects.dtypes import STRING
from ..dialects.names import pass_on_name
from ..dialects.onnx import ops
from ..dialects.onnx.defaults import is_default
from ..dialects.placing import in_no_block, settle
from ..dialects.specs import (
    compatible,
    innermost,
    is_absent,
    onnx_type,
    refined,
    spec_of,
    torch_type,
    with_innermost,
    without_shape,
)
from ..dialects.torch.structural import StaticInfoCast
from ..dialects.xdsl_internals import set_type
from ..lowering.torch.builder import Tensor, aten_of
from .aten_rewriting import AtenRewriter
from .values import Operand, cast_op, element_type, value_of


def replace(
    op: Operation,
    new: Operand | Tensor | Sequence[Operand | Tensor | None],
    rewriter: PatternRewriter | None = None,
) -> None:
    """Put `new` in the place of `op`: an op, or a value or array for each result that is used.

    The ops that `new` needs and that are in no block yet go before `op`, with its location. Its
    results' ONNX names pass on. `op` is erased, and so is all that only it needed. In the onnx
    dialect a tensor of another element type is cast to the one that the users expect.
    """
    if op.parent is None:
        raise Error(Diagnostic.at(op, "is in no block, so it cannot be replaced"))
    rewriter = rewriter or PatternRewriter(op)
    given, built = _new_results(op, new)
    if (
        isinstance(op, ops.Identity)
        and given[0] is op.args[0]
        and _must_convert(op.result, op.args[0])
    ):
        return
    given = [value and _cast_back(old, value) for old, value in zip(op.results, given)]
    for old, value in zip(op.results, given):
        _check_fit(op, old, value)
    values = [value and _fitted(old, value) for old, value in zip(op.results, given)]
    added = list(dict.fromkeys([*built, *in_no_block(values)]))
    if any(result in each.operands for each in added for result in op.results):
        raise Error(Diagnostic.at(op, "cannot be replaced by an op that uses its result"))
    for old, value in zip(op.results, values):
        if value is not None:
            pass_on_name(old, value)
    retyped = (old for old, value in zip(op.results, values) if value and value.type != old.type)
    returns = [use.operation for old in retyped for use in old.uses]
    feeding = [operand.owner for inner in op.walk() for operand in inner.operands]
    hints = [(result, result.name_hint) for each in added for result in each.results]
    rewriter.replace(op, added, values)
    for result, hint in hints:  # xDSL gives the old name to every new op.
        if result not in values:
            result.name_hint = hint
    for each in added:
        settle(each, op)
    for each in returns:
        if isinstance(each, ReturnOp):
            _update_signature(each)
    erase_dead(feeding, rewriter)


def _new_results(op: Operation, new: Any) -> tuple[list[SSAValue | None], list[Operation]]:
    """The values, and the ops that a builder has made for them."""
    if isinstance(new, Operation):
        given: Sequence[Any] = new.results[: len(op.results)]
    else:
        given = cast("Sequence[Any]", new) if isinstance(new, Sequence) else [new]
    if len(given) > len(op.results):
        message = f"has {len(op.results)} results, but is replaced by {len(given)} values"
        raise Error(Diagnostic.at(op, message))
    tensors = [each for each in given if isinstance(each, Tensor)]
    built: list[Operation] = []
    if tensors:
        if not isinstance(builder := aten_of(tensors[0]), AtenRewriter):
            raise TypeError("a Tensor that replaces an op comes from make.aten()")
        taken, built = builder.take(tensors)
        given = [taken.pop(0) if isinstance(each, Tensor) else each for each in given]
    is_torch = op.name.startswith("torch.")
    values = [None if each is None else value_of(each, is_torch) for each in given]
    return values + [None] * (len(op.results) - len(values)), built


def _cast_back(old: OpResult, new: SSAValue) -> SSAValue:
    wanted, given = element_type(old), element_type(new)
    is_onnx = old.op.name.startswith("onnx.") and not old.type.name.startswith("torch.")
    if not (is_onnx and old.first_use and wanted and given) or STRING in (wanted, given):
        return new
    return new if wanted is given else cast_op(new, wanted).result


def _check_fit(op: Operation, old: SSAValue, new: SSAValue | None) -> None:
    """Shapes are left to the checker, since a declared one may be stale."""
    if old.first_use is None:
        return
    if new is None or (is_absent(new.type) and not is_absent(old.type)):
        raise Error(Diagnostic.at(op, "has a result that is used, and is replaced by nothing"))
    wanted, given = spec_of(old.type), spec_of(new.type)
    if wanted and given and not compatible(without_shape(wanted), without_shape(given)):
        raise Error(Diagnostic.at(op, f"gives {wanted}, but is replaced by {given}"))


def _fitted(old: SSAValue, new: SSAValue) -> SSAValue:
    """`new`, with what the old type knew, and with the very type if a user needs that."""
    wanted, given = spec_of(old.type), spec_of(new.type)
    if not wanted or not given or old.type == new.type:
        return new
    is_torch = old.type.name.startswith("torch.")
    if isinstance(new, OpResult) and new.op.parent is None:
        known = refined(innermost(wanted), innermost(given))
        spec = with_innermost(given, known._replace(dtype=known.dtype or innermost(wanted).dtype))
        set_type(new, torch_type(spec) if is_torch else onnx_type(spec))
    if not _must_convert(old, new):
        return new
    is_onnx = isinstance(old.owner, Operation) and old.owner.name.startswith("onnx.")
    return (ops.Identity if is_onnx else StaticInfoCast)([new], [old.type]).result


def _must_convert(old: SSAValue, new: SSAValue) -> bool:
    is_same_dialect = old.type.name.startswith("torch.") == new.type.name.startswith("torch.")
    return old.type != new.type and not all(
        _takes_any_shape(use.operation, is_same_dialect) for use in old.uses
    )


def _takes_any_shape(user: Operation, is_same_dialect: bool) -> bool:
    if isinstance(user, ReturnOp):
        return is_same_dialect and not _is_called(user.parent_op())
    return user.name.startswith(("onnx.", "torch.aten."))


def _is_called(function: Operation | None) -> bool:
    if not isinstance(function, FuncOp) or not isinstance(module := function.parent_op(), ModuleOp):
        return False
    others = (op for op in module.body.ops if op is not function)
    calls = (op for other in others for op in other.walk() if isinstance(op, CallOp))
    return any(call.callee.root_reference == function.sym_name for call in calls)


def _update_signature(end: ReturnOp) -> None:
    if isinstance(function := end.parent_op(), FuncOp):
        function.update_function_type()


def erase_dead(pending: list[Any], rewriter: PatternRewriter) -> None:
    from xdsl.transforms.dead_code_elimination import is_trivially_dead

    while pending:
        op = pending.pop()
        if not isinstance(op, Operation) or op.parent is None or not op.results or is_default(op):
            continue
        # No onnx op has an effect, though a random one or an unknown one is not marked pure.
        is_unused = all(result.first_use is None for result in op.results)
        if is_unused and (op.name.startswith("onnx.") or is_trivially_dead(op)):
            pending += [operand.owner for inner in op.walk() for operand in inner.operands]
            rewriter.erase(op)
