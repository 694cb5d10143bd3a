"""Tensor constants as an attribute."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, BuiltinAttribute, Data

from .dense_printing import print_dense
from .diagnostics import Invalid
from .elements import CHUNK_BYTES, Elements, PackedElements
from .specs import TensorSpec, onnx_type, spec_of
from .xdsl_internals import new_data

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer

__all__ = ["CHUNK_BYTES", "Elements", "PackedElements", "TensorAttr", "as_tensor_attr"]


class TensorAttr(Data[tuple[Elements, Attribute]], BuiltinAttribute):
    """`dense<...> : type`. It stands in for xDSL's, which corrupts floats and expands splats."""

    name = "onnx.dense"

    @staticmethod
    def of(elements: Elements, type_: Attribute | None = None) -> TensorAttr:
        type_ = type_ or onnx_type(TensorSpec(elements.dtype, elements.shape))
        return new_data(TensorAttr, (elements, type_))

    @property
    def elements(self) -> Elements:
        return self.data[0]

    @property
    def type(self) -> Attribute:
        return self.data[1]

    def print_builtin(self, printer: Printer) -> None:
        print_dense(printer, *self.data)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Elements, Attribute]:
        parser.raise_error("a tensor constant is written dense<...> : type")

    def print_parameter(self, printer: Printer) -> None:
        self.print_builtin(printer)


def as_tensor_attr(attribute: Attribute | None) -> TensorAttr:
    """`attribute` as ours. Stock xDSL tools and other passes make xDSL's own kind."""
    if isinstance(attribute, TensorAttr):
        return attribute
    if isinstance(attribute, DenseIntOrFPElementsAttr):
        dense = cast("DenseIntOrFPElementsAttr[Any]", attribute)
        if (known := vars(dense).get("exact")) is not None:  # Weights go by their bytes' identity.
            return known
        spec, data = spec_of(dense.type), dense.data.data
        if isinstance(spec, TensorSpec) and spec.dtype:
            if spec.dtype.bits < 8:  # xDSL extends the sign: `true` is 0xFF.
                data = data.translate(bytes(byte % (1 << spec.dtype.bits) for byte in range(256)))
            exact = TensorAttr.of(Elements(spec.dtype, dense.get_shape(), data), dense.type)
            return vars(dense).setdefault("exact", exact)
    raise Invalid("needs a dense tensor of an ONNX element type as its value")
