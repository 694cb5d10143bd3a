"""The `torch.aten` and `torch.prim` ops that can be built and run, with PyTorch's signatures."""

from __future__ import annotations

import keyword
from typing import Any, ClassVar

from xdsl.ir import Attribute, SSAValue
from xdsl.traits import Pure

from .. import torch_types
from ..base import traits
from ..diagnostics import Invalid
from ..placing import as_value, set_operands
from .base import TorchOp
from .literals import CONSTANT_OPS
from .signatures import RANDOM, SIGNATURES
from .structural import ListConstruct

Signature = tuple[tuple[tuple[str, str], ...], tuple[str, ...]]
_ITEM_TYPES = {
    "int[]": torch_types.INT,
    "float[]": torch_types.FLOAT,
    "Tensor[]": torch_types.ANY_TENSOR,
}
_TYPES_OF_KIND = {
    "Tensor": ("torch.vtensor", "torch.tensor"),
    "int": ("torch.int",),
    "ScalarType": ("torch.int",),
    "float": ("torch.float",),
    "bool": ("torch.bool",),
    "str": ("torch.str",),
    "Scalar": ("torch.int", "torch.float", "torch.bool", "torch.number", "torch.union"),
    "Device": ("torch.Device",),
    "Generator": ("torch.Generator",),
}


KINDS = frozenset(_TYPES_OF_KIND)


def _is_of_kind(type_: Attribute, kind: str) -> bool:
    if kind[-1] == "?":
        content = type_.data if isinstance(type_, torch_types.OptionalType) else type_
        return type_.name == "torch.none" or _is_of_kind(content, kind[:-1])
    if kind[-1] == "]":
        return isinstance(type_, torch_types.ListType) and _is_of_kind(type_.data, kind[:-2])
    return kind == "Any" or type_.name in _TYPES_OF_KIND[kind]


class AtenOp(TorchOp):
    has_plain_syntax = True
    """Lets our printer write it in one piece."""
    key: ClassVar[str]
    """The name of its signature, type rule and kernel: `add.Tensor`, or `prim.max.int`."""
    parameters: ClassVar[tuple[tuple[str, str], ...]]
    """The name and kind of each operand, such as `("dim", "int[]?")`."""
    returns: ClassVar[tuple[str, ...]]

    def verify_(self) -> None:
        if len(self.args) != len(self.parameters) or len(self.results) != len(self.returns):
            self.expect_counts(len(self.parameters), len(self.returns))
        for value, (name, kind) in zip(self.args, self.parameters):
            if not _is_of_kind(value.type, kind):
                raise Invalid(f"needs {kind} as operand '{name}', not {value.type}")
        for value, kind in zip(self.results, self.returns):
            if not _is_of_kind(value.type, kind):
                raise Invalid(f"gives {kind}, not {value.type}")


class _Operand:
    """An operand under PyTorch's name for it. It can be set to a value, a number or a list."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _index(self, op: AtenOp) -> int:
        names = [name for name, _ in op.parameters]
        if self.name not in names:
            raise AttributeError(f"{op.name} has no operand {self.name!r}")
        return names.index(self.name)

    def __get__(self, op: AtenOp | None, owner: object = None) -> Any:
        return self if op is None else op.args[self._index(op)]

    def __set__(self, op: AtenOp, given: Any) -> None:
        operands, index = list(op.args), self._index(op)
        operands[index] = _value_of(given, op.parameters[index][1].removesuffix("?"))
        set_operands(op, operands)


def _value_of(given: Any, kind: str) -> SSAValue:
    cls: type = type(given)  # pyright: ignore[reportUnknownVariableType]
    if cls in (list, tuple) and kind in _ITEM_TYPES:
        items = [_value_of(item, kind[:-2]) for item in given]
        return ListConstruct(items, [torch_types.ListType(_ITEM_TYPES[kind])]).result
    if cls is int and kind == "float":
        return CONSTANT_OPS[float].of(float(given)).result
    return CONSTANT_OPS[cls].of(given).result if cls in CONSTANT_OPS else as_value(given)


def field_name(parameter: str) -> str:
    """A name that Python or every op has already gets a `_`."""
    return f"{parameter}_" if parameter in _TAKEN else parameter


def class_name(op_name: str) -> str:
    """As in torch-mlir's Python bindings: `torch.aten.add.Tensor` is `AtenAddTensorOp`."""
    words = op_name.replace("vtensor", "value_tensor").replace(".", "_").split("_")[1:]
    return "".join(word[:1].upper() + word[1:] or "_" for word in words) + "Op"


def aten_class(key: str, signature: Signature, is_random: bool = False) -> type[AtenOp]:
    name = f"torch.{key}" if key.startswith("prim") else f"torch.aten.{key}"
    parameters, returns = signature
    for parameter, _ in parameters:  # One for all classes, since each class costs at start-up.
        if (field := field_name(parameter)) not in vars(AtenOp):
            setattr(AtenOp, field, _Operand(parameter))
    members: dict[str, Any] = {
        "name": name,
        "key": key,
        "parameters": parameters,
        "returns": returns,
    }
    members["traits"] = AtenOp.traits if is_random else _PURE
    return type(class_name(name), (AtenOp,), members)


_PURE = traits(Pure())
_TAKEN = {*dir(AtenOp), *AtenOp.__annotations__, *keyword.kwlist, "name", "location", "results"}
ATEN_OPS = {key: aten_class(key, each, key in RANDOM) for key, each in SIGNATURES.items()}
