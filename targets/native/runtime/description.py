"""What compiled code says of itself, as JSON in a section of its own. It is a stored format."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ....dialects.dtypes import BY_NAME, DType

if TYPE_CHECKING:
    from xdsl.ir import Attribute

    from ....dialects.functions import Port

VERSION = 1
"""Of the description, the C interface and the weights file together."""
SECTION = ".xdsl_onnx"


@dataclass(frozen=True)
class TensorPort:
    """An input or output. It reads as a `Port` does, and only `type` imports xDSL."""

    name: str
    storage: DType
    shape: tuple[int | None, ...]
    dim_names: Mapping[int, str]
    stands_for: DType | None = None

    @staticmethod
    def of(port: Port) -> TensorPort:
        from ....dialects.diagnostics import Error
        from ....dialects.specs import TensorSpec, spec_of

        spec = spec_of(port.type)
        if not isinstance(spec, TensorSpec) or spec.dtype is None or spec.shape is None:
            raise Error(f"{port.name!r} must be a tensor of known rank, not {spec or port.type}")
        return TensorPort(port.name, spec.dtype, tuple(spec.shape), port.dim_names, port.stands_for)

    @property
    def dtype(self) -> np.dtype[Any]:
        return (self.stands_for or self.storage).numpy

    @property
    def type(self) -> Attribute:
        from ....dialects.specs import TensorSpec, onnx_type

        return onnx_type(TensorSpec(self.storage, self.shape))

    def as_port(self) -> Port:
        from ....dialects.functions import Port

        return Port(self.name, self.type, self.dim_names, self.stands_for)

    def __str__(self) -> str:
        sizes = ("?" if size is None else str(size) for size in self.shape)
        return f"{self.storage}[{','.join(sizes)}]"


@dataclass(frozen=True)
class Description:
    prefix: str
    """What the names of its C functions start with."""
    inputs: Sequence[TensorPort]
    outputs: Sequence[TensorPort]
    strings: Sequence[str] = ()
    """The strings that integers stand for, by index."""
    weights: str | None = None
    """The name of its weights file, if they are not inside."""
    has_loops: bool = False
    """Whether Ctrl-C can end a call."""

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
        tuple(fields["shape"]),
        {int(axis): name for axis, name in fields["dim_names"].items()},
        fields["stands_for"] and BY_NAME[fields["stands_for"]],
    )
