"""The closed set of `torch.aten` and `torch.prim` ops, each with PyTorch's signature."""

from __future__ import annotations

from typing import ClassVar

from xdsl.ir import Attribute
from xdsl.traits import Pure

from .. import torch_types
from ..base import traits
from ..diagnostics import Invalid
from .base import TorchOp
from .signatures import RANDOM, SIGNATURES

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


def _is_of_kind(type_: Attribute, kind: str) -> bool:
    if kind[-1] == "?":
        content = type_.data if isinstance(type_, torch_types.OptionalType) else type_
        return type_.name == "torch.none" or _is_of_kind(content, kind[:-1])
    if kind[-1] == "]":
        return isinstance(type_, torch_types.ListType) and _is_of_kind(type_.data, kind[:-2])
    return kind == "Any" or type_.name in _TYPES_OF_KIND[kind]


class AtenOp(TorchOp):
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


_PURE = traits(Pure())
ATEN_OPS: dict[str, type[AtenOp]] = {
    key: type(
        "AtenOp",
        (AtenOp,),
        {
            "name": f"torch.{key}" if key.startswith("prim") else f"torch.aten.{key}",
            "key": key,
            "parameters": parameters,
            "returns": returns,
            "traits": AtenOp.traits if key in RANDOM else _PURE,
        },
    )
    for key, (parameters, returns) in SIGNATURES.items()
}
