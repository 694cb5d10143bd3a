"""Fix a model's input shapes, named dimensions or whole inputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ArrayAttr, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument

from ..dialects.attributes import name_location
from ..dialects.constants import Elements, TensorAttr
from ..dialects.diagnostics import Error
from ..dialects.functions import TAKE_ANY_SHAPE, Port, entry_function, inputs_of
from ..dialects.onnx import ops
from ..dialects.onnx.defaults import optional_inputs
from ..dialects.onnx.torch_form import adopt_torch_form
from ..dialects.specs import TensorSpec, compatible, onnx_type, spec_of, torch_type
from ..dialects.torch.literals import TensorLiteral
from ..dialects.xdsl_internals import set_type
from .defaults import keep_inputs

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def specialize(
    module: ModuleOp,
    shapes: Mapping[str, Sequence[int | None]],
    dims: Mapping[str, int],
    bindings: Mapping[str, ArrayLike],
    keep: Sequence[str] = (),
) -> None:
    """In place. A size of None or -1 stays as it is, and a bound input leaves the signature.

    An input that has a default value is kept as an argument if it is named.
    """
    if not (shapes or dims or bindings or keep):
        return
    if isinstance(keep, str):
        raise Error("the inputs to keep are a list of names, such as ['scale']")
    adopt_torch_form(module)
    keep_inputs(module, named := [*shapes, *bindings, *keep])
    function = entry_function(module)
    ports, block = inputs_of(function), function.body.block
    optional = optional_inputs(function)
    _check_names("input", named, [port.name for port in (*ports, *optional)])
    _check_names("dimension", dims, [name for port in ports for name in port.dim_names.values()])
    for port, argument in zip(ports, block.args):
        sizes = {axis: dims[name] for axis, name in port.dim_names.items() if name in dims}
        if sizes or port.name in shapes or port.name in bindings:
            _shield_foreign_users(argument)
        if sizes or port.name in shapes:
            _narrow(argument, _specialized(port, shapes.get(port.name), sizes))
        if port.name in bindings:
            _bind(function, argument, port._replace(type=argument.type), bindings[port.name])
    function.update_function_type()


def _check_names(kind: str, given: Iterable[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            listed = ", ".join(map(repr, dict.fromkeys(known))) or "none"
            raise Error(f"the model has no {kind} named {name!r}; it has {listed}")


def _specialized(
    port: Port, shape: Sequence[int | None] | None, sizes: dict[int, int]
) -> TensorSpec:
    declared = spec_of(port.type)
    if not isinstance(declared, TensorSpec):
        raise Error(f"input {port.name!r} is no tensor, so it cannot be given a shape")
    given = [
        None if size == -1 else size for size in (declared.shape or () if shape is None else shape)
    ]
    wanted = TensorSpec(declared.dtype, tuple(sizes.get(i, size) for i, size in enumerate(given)))
    if any(size is not None and not 0 <= size < 2**48 for size in wanted.shape or ()):
        raise Error(f"input {port.name!r} cannot have the sizes of {wanted}")
    for other in (declared, TensorSpec(declared.dtype, tuple(given))):
        if not compatible(wanted, other):
            raise Error(f"input {port.name!r} is {other}, so it cannot be {wanted}")
    pairs = zip(wanted.shape or (), declared.shape or wanted.shape or ())
    return TensorSpec(declared.dtype, tuple(old if new is None else new for new, old in pairs))


def _is_torch(argument: BlockArgument) -> bool:
    return argument.type.name.startswith("torch.")


def _shield_foreign_users(argument: BlockArgument) -> None:
    """An op of another dialect may need the very type that it has, so it gets a cast to that."""
    uses = [use for use in argument.uses if not use.operation.name.startswith(TAKE_ANY_SHAPE)]
    if not uses or _is_torch(argument) or (first := argument.block.first_op) is None:
        return
    from ..dialects.upstream import OPS

    cast = OPS["tensor.cast"].create(operands=[argument], result_types=[argument.type])
    argument.block.insert_op_before(cast, first)
    for use in uses:
        use.operation.operands[use.index] = cast.results[0]


def _narrow(argument: BlockArgument, spec: TensorSpec) -> None:
    set_type(argument, torch_type(spec) if _is_torch(argument) else onnx_type(spec))


def _bind(function: FuncOp, argument: BlockArgument, port: Port, value: ArrayLike) -> None:
    from ..interpreter.values import prepare_inputs

    if not isinstance(spec_of(port.type), TensorSpec):
        raise Error(f"input {port.name!r} is no tensor, so it cannot be bound")
    elements = Elements.from_array(prepare_inputs([port], [value])[0].copy())
    spec = TensorSpec(elements.dtype, elements.shape)
    attributes = {"value": TensorAttr.of(elements, onnx_type(spec, _is_torch(argument)))}
    cls, type_ = (
        (TensorLiteral, torch_type(spec))
        if _is_torch(argument)
        else (ops.Constant, onnx_type(spec))
    )
    constant = cls((), [type_], attributes, (), name_location(port.name))
    block = argument.block
    assert block.first_op is not None
    block.insert_op_before(constant, block.first_op)
    argument.replace_all_uses_with(constant.result)
    if function.arg_attrs is not None:
        kept = [x for index, x in enumerate(function.arg_attrs) if index != argument.index]
        function.arg_attrs = ArrayAttr(kept)
    block.erase_arg(argument)
