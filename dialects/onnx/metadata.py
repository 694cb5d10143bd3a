"""What a model file says of itself. It has no effect on values, and is kept to be written back."""

from __future__ import annotations

from typing import Any, NamedTuple

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp
from xdsl.ir import Attribute

from .. import attributes as attrs
from ..diagnostics import Error

METADATA = "onnx.metadata"
"""On the module: a dictionary of the fields of `Metadata` that are not empty."""

INPUT_NAMES, OUTPUT_NAMES = "onnx.input_names", "onnx.output_names"
"""On the end of a subgraph of another domain's operator, which may find its values by name."""

Pairs = tuple[tuple[str, str], ...]


class Metadata(NamedTuple):
    ir_version: int = 0
    producer_name: str = ""
    producer_version: str = ""
    domain: str = ""
    model_version: int = 0
    doc_string: str = ""
    metadata_props: Pairs = ()
    graph_name: str = ""
    """Only if the function could not take it as its name."""
    graph_doc_string: str = ""
    graph_metadata_props: Pairs = ()
    other_opsets: tuple[tuple[str, int], ...] = ()
    """The version of each domain but the default one."""
    denotations: Pairs = ()
    """Of the inputs and outputs, by `:NAME`, and of their axes, by `AXIS:NAME`."""
    item_dim_params: Pairs = ()
    """By `AXIS:NAME`: the dimension names of the tensors in a sequence, map or optional."""

    def as_attribute(self) -> Attribute:
        given = {name: value for name, value in self._asdict().items() if value}
        return DictionaryAttr({name: _encoded(value) for name, value in given.items()})


def _encoded(value: Any) -> Attribute:
    if isinstance(value, int):
        return attrs.integer(value)
    return attrs.string(value) if isinstance(value, str) else attrs.array(map(_encoded, value))


def metadata_of(module: ModuleOp) -> Metadata:
    given = module.attributes.get(METADATA, DictionaryAttr({}))
    if not isinstance(given, DictionaryAttr):
        raise Error(f"{METADATA} must be a dictionary")
    fields = {name: attrs.to_python(value) for name, value in given.data.items()}
    for name, value in fields.items():
        if name not in Metadata._fields or not _fits(name, value):
            raise Error(f"{METADATA} cannot have {name} = {given.data[name]}")
    return Metadata(**fields)


def _fits(name: str, value: Any) -> bool:
    default = Metadata._field_defaults[name]
    if default != ():
        return type(value) is type(default)
    wanted = [str, int if name == "other_opsets" else str]
    pairs: list[Any] = value
    return type(value) is list and all(
        type(pair) is list and [*map(type, pairs[index])] == wanted
        for index, pair in enumerate(pairs)
    )
