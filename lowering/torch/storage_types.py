"""Values of the element types that PyTorch lacks, at the ops and in the signature."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, SSAValue

from ...dialects.attributes import array, string
from ...dialects.diagnostics import Diagnostic, Error, Unsupported
from ...dialects.dtypes import STRING, DType
from ...dialects.functions import LABELS, STANDS_FOR, STRINGS
from ...dialects.onnx import OnnxOp, ops
from ...dialects.onnx.maps import column_keys
from ...dialects.specs import Spec, TensorSpec, innermost, spec_of, with_innermost

# These move or compare strings, for which an index serves as well.
_BLIND_TO_TEXT = (
    *(ops.Identity, ops.Shape, ops.Size, ops.Reshape, ops.Flatten, ops.Squeeze, ops.Unsqueeze),
    *(ops.Transpose, ops.Concat, ops.Split, ops.Slice, ops.Gather, ops.GatherElements),
    *(ops.GatherND, ops.Expand, ops.Tile, ops.Where, ops.Equal, ops.If),
)
_CASTS = (ops.Cast, ops.CastLike)


def stands_for(type_: Attribute) -> DType | None:
    """The element type of an ONNX value, if the torch dialect stores it in another."""
    spec = None if type_.name.startswith("torch.") else spec_of(type_)
    dtype = spec and innermost(spec).dtype
    return dtype if dtype and dtype.storage is not dtype else None


def own_spec(stored: Spec, declared: Attribute) -> Spec:
    """The type in ONNX of a lowered value, given the type that was declared for it."""
    original, (dtype, shape) = stands_for(declared), innermost(stored)
    if original is None or original.storage is not dtype:
        return stored
    return with_innermost(stored, TensorSpec(original, shape))


def check_strings(op: OnnxOp) -> None:
    are_strings = [stands_for(value.type) is STRING for value in (*op.args, *op.results)]
    is_blind = all(are_strings) if isinstance(op, _CASTS) else isinstance(op, _BLIND_TO_TEXT)
    is_blind |= op.domain == "ai.onnx.ml" or op.key == ("", "DynamicSlice")
    if any(are_strings) and not is_blind:
        raise Unsupported("has element type string, which PyTorch lacks")


def record_storage_types(
    source: FuncOp, lowered: FuncOp, strings: Iterable[str], is_called: bool
) -> None:
    """Note what each port's storage type stands for, so that a runner can convert them."""
    inputs = _storage_types(source.function_type.inputs.data, lowered.function_type.inputs.data)
    outputs = _storage_types(source.function_type.outputs.data, lowered.function_type.outputs.data)
    lowered.arg_attrs = _marked(list(map(_type_mark, inputs)), lowered.arg_attrs)
    marks = list(map(_type_mark, outputs))
    if end := source.get_return_op():
        marks = [mark | _keys_mark(value) for mark, value in zip(marks, end.operands)]
    lowered.res_attrs = _marked(marks, lowered.res_attrs)
    if STRING in map(stands_for, (*inputs, *outputs)):
        if is_called:  # Its caller has another table.
            raise Error(Diagnostic.at(source, "passes strings, which only the entry function can"))
        lowered.attributes[STRINGS] = array(map(string, strings))


def _storage_types(own: Sequence[Attribute], lowered: Sequence[Attribute]) -> list[Attribute]:
    """`own`, but where a partial conversion has kept the element type."""
    specs = [spec_of(type_) for type_ in lowered]
    kept = [spec and innermost(spec).dtype is stands_for(old) for old, spec in zip(own, specs)]
    return [new if is_kept else old for old, new, is_kept in zip(own, lowered, kept)]


def _type_mark(type_: Attribute) -> dict[str, Attribute]:
    original = stands_for(type_)
    return {STANDS_FOR: string(original.name)} if original else {}


def _keys_mark(value: SSAValue) -> dict[str, Attribute]:
    keys = column_keys(value)
    return {} if keys is None else {LABELS: keys}


def _marked(
    marks: Sequence[dict[str, Attribute]], given: ArrayAttr[DictionaryAttr] | None
) -> ArrayAttr[DictionaryAttr] | None:
    if not any(marks):
        return given
    ports = [dict(port.data) for port in given] if given else [dict[str, Attribute]()] * len(marks)
    return ArrayAttr(DictionaryAttr({**port, **mark}) for port, mark in zip(ports, marks))
