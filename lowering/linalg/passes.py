"""The lowering of a whole module to linalg."""

from __future__ import annotations

from collections.abc import Container
from typing import cast

from xdsl.dialects.builtin import ModuleOp, i64
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, Region

from ...dialects.diagnostics import Diagnostic, Error, Unsupported
from ...dialects.functions import NEXT_SEED
from ..dead_code import remove_unused
from ..passes import Origins, called_functions
from .builder import Linalg
from .conversion import FunctionConversion
from .signatures import builtin_type

_EARLIER_STAGES = ("torch.", "onnx.")


def _needs_lowering(function: FuncOp) -> bool:
    types = (*function.function_type.inputs, *function.function_type.outputs)
    return any(type_.name.startswith(_EARLIER_STAGES) for type_ in types) or any(
        op.name.startswith(_EARLIER_STAGES) for op in function.walk()
    )


def converted_module(
    module: ModuleOp,
    origins: Origins | None = None,
    strict: Container[Operation] = (),
    builder: type[Linalg] = Linalg,
) -> ModuleOp:
    """A new module. See `FunctionConversion` for the last two arguments."""
    called, converted, errors = called_functions(module), list[Operation](), list[Error]()
    for op in module.body.ops:
        try:
            if isinstance(op, ModuleOp):
                converted.append(converted_module(op, origins, strict, builder))
            elif isinstance(op, FuncOp) and _needs_lowering(op):
                is_called = op.sym_name.data in called
                converted.append(_converted_function(op, is_called, origins, strict, builder))
            elif op.name.startswith(_EARLIER_STAGES):
                raise Error(Diagnostic.at(op, "is not lowered to linalg"))
            else:
                converted.append(op.clone())
        except Error as error:
            errors.append(error)
    if errors:
        raise Error(*(d for error in errors for d in error.diagnostics)) from errors[0].__cause__
    if _lacks_seeds(converted):
        converted.append(FuncOp.external(NEXT_SEED, [], [i64]))
    result = ModuleOp(converted, dict(module.attributes), module.sym_name)
    result.location = module.location
    return result


def _lacks_seeds(ops: list[Operation]) -> bool:
    functions = [op for op in ops if isinstance(op, FuncOp)]
    calls = (op for function in functions for op in function.walk() if op.name == CallOp.name)
    is_called = any(cast(CallOp, op).callee.string_value() == NEXT_SEED for op in calls)
    return is_called and all(function.sym_name.data != NEXT_SEED for function in functions)


def _converted_function(
    function: FuncOp,
    is_called: bool,
    origins: Origins | None,
    strict: Container[Operation],
    builder: type[Linalg],
) -> FuncOp:
    if function.is_declaration:
        try:
            inputs = [builtin_type(type_) for type_ in function.function_type.inputs]
            outputs = [builtin_type(type_) for type_ in function.function_type.outputs]
        except Unsupported as error:
            raise Error(Diagnostic.at(function, str(error))) from None
        body = Region()
    else:
        conversion = FunctionConversion(function, strict, builder)
        body = Region(block := conversion.run(is_called))
        remove_unused(block, conversion.foreign.kept)
        if origins is not None:
            origins.update(conversion.origins())
        assert block.last_op is not None
        inputs, outputs = block.arg_types, block.last_op.operand_types
    result = FuncOp(
        function.sym_name.data,
        (inputs, outputs),
        body,
        function.sym_visibility,
        arg_attrs=function.arg_attrs,
        res_attrs=function.res_attrs,
    )
    result.attributes, result.location = dict(function.attributes), function.location
    return result
