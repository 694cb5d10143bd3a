"""The lowering of a whole module."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue

from ...dialects.attributes import integer
from ...dialects.diagnostics import Diagnostic, Error
from ...dialects.functions import entry_function
from ...dialects.names import pass_on_name
from ...dialects.onnx import EntryPoint
from ...dialects.onnx.base import OPSET, TORCH_FUNCTION_OPSET, opset_at
from ...dialects.onnx.defaults import without_defaults
from ...dialects.onnx.metadata import METADATA
from ...dialects.onnx.torch_form import has_torch_form
from ..dead_code import remove_unused
from ..passes import Origins, called_functions
from .builder import Tensor, Value
from .builder.aten import Decomposition
from .conversion import FunctionConversion, converted_type
from .conversion import holds_onnx as holds_onnx
from .storage_types import record_storage_types, stands_for

if TYPE_CHECKING:
    from .partial import ConversionTarget

Review = Callable[[FunctionConversion], None]


def conversion_target(
    module: ModuleOp, legal_ops: Iterable[str], partial: bool, on_builtin_tensors: bool = False
) -> ConversionTarget | None:
    """None if nothing may stay."""
    if not legal_ops and not partial:
        return None
    from .partial import ConversionTarget

    target = ConversionTarget(
        (legal_ops,) if isinstance(legal_ops, str) else tuple(legal_ops),
        partial,
        on_builtin_tensors,
    )
    target.warn_of_unknown_names(module)
    return target


def converted_module(
    module: ModuleOp,
    origins: Origins | None,
    decompositions: Mapping[str, Decomposition] = {},
    target: ConversionTarget | None = None,
    review: Review | None = None,
) -> ModuleOp:
    """A new module. `review` sees the conversion of each function once it is done."""
    ops = [op for op in module.body.ops if not isinstance(op, EntryPoint)]
    if len(ops) < len(module.body.ops):  # Without its mark, the entry function is the first.
        entry = entry_function(module)
        ops.sort(key=lambda op: op is not entry)
    called = called_functions(module)
    converted: list[Operation] = []
    errors: list[Error] = []
    copies: dict[SSAValue, SSAValue] = {}
    for op in ops:
        try:
            if isinstance(op, ModuleOp):
                converted.append(converted_module(op, origins, decompositions, target, review))
            elif isinstance(op, FuncOp) and holds_onnx(op):
                is_called = op.sym_name.data in called
                converted.append(
                    _converted_function(op, is_called, origins, decompositions, target, review)
                )
            elif any(inner.name.startswith("onnx.") for inner in op.walk()):
                raise Error(Diagnostic.at(op, "must be inside a func.func to be lowered"))
            else:
                converted.append(op.clone(copies))
        except Error as error:
            errors.append(error)
    if errors:
        raise Error(*(d for error in errors for d in error.diagnostics)) from errors[0].__cause__
    attributes = {name: x for name, x in module.attributes.items() if name not in (OPSET, METADATA)}
    result = ModuleOp(converted, attributes, module.sym_name)
    result.location = module.location
    return result


def _converted_function(
    function: FuncOp,
    is_called: bool,
    origins: Origins | None,
    decompositions: Mapping[str, Decomposition],
    target: ConversionTarget | None,
    review: Review | None,
) -> FuncOp:
    inputs = [converted_type(type_) for type_ in function.function_type.inputs]
    outputs = [converted_type(type_) for type_ in function.function_type.outputs]
    body = Region()
    strings: dict[str, int] = {}
    if not function.is_declaration:
        conversion = _conversion(function, decompositions, target)
        body.add_block(block := conversion.run(keep_result_types=is_called))
        if review:
            review(conversion)
        remove_unused(block, conversion.kept)
        assert block.last_op is not None
        inputs, outputs = block.arg_types, block.last_op.operand_types
        strings = conversion.aten.strings
        for source, value in conversion.values.items():
            if isinstance(value, Value) and value.ssa is not None:
                pass_on_name(source, value.ssa)
        if origins is not None:
            origins.update(_origins(conversion))
        conversion.aten.close()
    result = FuncOp(
        function.sym_name.data,
        (inputs, outputs),
        body,
        function.sym_visibility,
        arg_attrs=without_defaults(function.arg_attrs),
        res_attrs=function.res_attrs,
    )
    result.attributes = {name: x for name, x in function.attributes.items() if name != OPSET}
    result.location = function.location
    record_storage_types(function, result, strings, is_called)
    if target and has_torch_form(result):
        result.attributes[TORCH_FUNCTION_OPSET] = integer(opset_at(function), signed=True)
    return result


def _conversion(
    function: FuncOp, decompositions: Mapping[str, Decomposition], target: ConversionTarget | None
) -> FunctionConversion:
    if target is None:
        return FunctionConversion(function, decompositions)
    from .builtin_form import BuiltinConversion
    from .partial import PartialConversion

    kind = BuiltinConversion if target.on_builtin_tensors else PartialConversion
    return kind(function, decompositions, target)


def _origins(conversion: FunctionConversion) -> Origins:
    origins: Origins = {}
    for source, value in conversion.values.items():
        if stands_for(source.type):  # The two sides have different types, and cannot be compared.
            continue
        if isinstance(value, Tensor) and value.literal:
            origins[source] = value.literal
        elif isinstance(value, Value):
            ssa = value.ssa or conversion.aten.recall(value)
            if ssa is not None and conversion.aten.entry.is_ancestor(ssa.owner):
                origins[source] = ssa
    return origins
