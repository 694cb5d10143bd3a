"""What a saved model says of itself, as JSON. It is a stored format, and needs no xDSL."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..dialects.dtypes import BY_NAME, DType
from .errors import error

if TYPE_CHECKING:
    from xdsl.ir import Attribute

    from ..dialects.functions import Port
    from ..interpreter.holding import Holder

VERSION = 1
"""Of the description, the C interface and the weights file together."""


@dataclass(frozen=True)
class TensorPort:
    """An input or output. It reads as a `Port` does, and only `type` imports xDSL."""

    name: str
    storage: DType
    shape: tuple[int | None, ...] | None
    """Only an output may have no rank."""
    dim_names: Mapping[int, str]
    stands_for: DType | None = None

    @staticmethod
    def of(port: Port, needs_rank: bool = True) -> TensorPort:
        from ..dialects.specs import TensorSpec, spec_of

        spec = spec_of(port.type)
        if (
            not isinstance(spec, TensorSpec)
            or spec.dtype is None
            or (spec.shape is None and needs_rank)
        ):
            raise error(f"{port.name!r} must be a tensor of known rank, not {spec or port.type}")
        return TensorPort(port.name, spec.dtype, spec.shape, port.dim_names, port.stands_for)

    @property
    def rank(self) -> int:
        """-1 if it depends on the inputs."""
        return -1 if self.shape is None else len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return (self.stands_for or self.storage).numpy

    @property
    def type(self) -> Attribute:
        from ..dialects.specs import TensorSpec, onnx_type

        return onnx_type(TensorSpec(self.storage, self.shape))

    def as_port(self) -> Port:
        from ..dialects.functions import Port

        return Port(self.name, self.type, self.dim_names, self.stands_for)

    def __str__(self) -> str:
        if self.shape is None:
            return f"{self.storage}[*]"
        sizes = ("?" if size is None else str(size) for size in self.shape)
        return f"{self.storage}[{','.join(sizes)}]"


@dataclass(frozen=True)
class Description:
    name: str
    """Of its function. In a library, the names of all functions start with it."""
    inputs: Sequence[TensorPort]
    outputs: Sequence[TensorPort]
    strings: Sequence[str] = ()
    """The strings that integers stand for, by index."""
    weights: str | None = None
    """The name of its weights file, if they are not inside."""
    has_loops: bool = False
    """Whether Ctrl-C can end a call."""

    @staticmethod
    def of(
        name: str, inputs: Sequence[Port], outputs: Sequence[Port], strings: Sequence[str]
    ) -> Description:
        tensor_inputs = list(map(TensorPort.of, inputs))
        tensor_outputs = [TensorPort.of(port, needs_rank=False) for port in outputs]
        return Description(name, tensor_inputs, tensor_outputs, strings)

    def holder(self) -> Holder:
        from ..interpreter.holding import Holder

        inputs = [port.as_port() for port in self.inputs]
        return Holder(inputs, [port.as_port() for port in self.outputs], self.strings)

    def to_json(self) -> str:
        fields = vars(self) | {
            "inputs": list(map(_port_to_json, self.inputs)),
            "outputs": list(map(_port_to_json, self.outputs)),
            "strings": list(self.strings),
        }
        return json.dumps({"version": VERSION} | fields)

    @staticmethod
    def from_json(text: bytes) -> Description:
        """Raises ValueError for what this release cannot read."""
        try:
            fields = json.loads(text)
            if (version := fields.pop("version")) > VERSION:
                raise ValueError(f"its interface has version {version}: upgrade xdsl-onnx")
            for side in ("inputs", "outputs"):
                fields[side] = list(map(_port_from_json, fields[side]))
            return Description(**fields)
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError):
            raise ValueError("its description is damaged") from None


def _port_to_json(port: TensorPort) -> dict[str, Any]:
    return {
        "name": port.name,
        "dtype": port.storage.name,
        "shape": port.shape,
        "dim_names": dict(port.dim_names),
        "stands_for": port.stands_for and port.stands_for.name,
    }


def _port_from_json(fields: dict[str, Any]) -> TensorPort:
    return TensorPort(
        fields["name"],
        BY_NAME[fields["dtype"]],
        None if fields["shape"] is None else tuple(fields["shape"]),
        {int(axis): name for axis, name in fields["dim_names"].items()},
        fields["stands_for"] and BY_NAME[fields["stands_for"]],
    )
