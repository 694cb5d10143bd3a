"""`dense<...> : type`, read exactly, under our parser or xDSL's own."""

from __future__ import annotations

import binascii
import re
from typing import TYPE_CHECKING, cast

from xdsl.dialects.builtin import MemRefType, TensorType, VectorType
from xdsl.ir import Attribute

from . import dtypes, element_text
from .bit_packing import unpack_bits
from .constants import CHUNK_BYTES, Elements, TensorAttr
from .dense_printing import nested
from .quoting import STRING, unquote
from .resources import KEY, resource_section
from .specs import TensorSpec, dtype_of, spec_of
from .xdsl_internals import resume_from

if TYPE_CHECKING:
    from xdsl.parser import AttrParser

_ALIGNMENT_DIGITS = 8
"""A resource starts with its alignment."""

_OPENING = re.compile(rf"dense\s*+<\s*+|dense_resource\s*+<\s*+({KEY})\s*+>")
_BODY = re.compile(rf'(?:[^>"/]++|{STRING}|//.*+)*+>')
_NUMBER = r"-?0x[0-9a-fA-F]++|-?[0-9]++(?:\.[0-9]*+(?:[eE][-+]?[0-9]++)?)?|true|false"
_ELEMENT = re.compile(rf"({STRING}|{_NUMBER})|//.*+")
_TO_BOOL = bytes([0] + [1] * 255)


def parse_optional_dense(parser: AttrParser) -> TensorAttr | None:
    """None, with nothing consumed, unless a constant tensor of an ONNX element type is next."""
    start, text = parser.pos, parser.lexer.input.content
    if (opening := _OPENING.match(text, start)) is None:
        return None
    begin = end = opening.end()
    is_hex = not opening[1] and text.startswith('"0x', begin)
    if not opening[1]:
        quote_end = text.find('"', begin + 1) + 1 if is_hex else 0
        if quote_end and text.startswith(">", quote_end):
            end = quote_end + 1
        elif body := _BODY.match(text, begin):
            end = body.end()
        else:
            parser.raise_error("expected '>' to end this constant", start)
    resume_from(parser, end)
    parser.parse_punctuation(":", " and the constant's type")
    type_: Attribute = parser.parse_type()
    if (spec := shaped_spec(type_)) is None or spec.dtype is None:
        resume_from(parser, start)
        return None
    if spec.shape is None or None in spec.shape:
        parser.raise_error("a constant needs a static shape", start)
    blank = Elements(spec.dtype, cast("tuple[int, ...]", spec.shape), None)
    try:
        if opening[1]:
            data = _resource(parser, opening[1].strip('"'), blank)
        elif is_hex and spec.dtype is not dtypes.STRING:
            data = _blob(text, slice(begin + 3, text.rfind('"', begin, end)), blank)
        else:
            element = cast("TensorType[Attribute]", type_).element_type
            data = _listed(text[begin : end - 1], blank, element)
    except ValueError as error:
        parser.raise_error(str(error), start)
    return TensorAttr.of(Elements(blank.dtype, blank.shape, data), type_)


def respelled(constant: TensorAttr, body: str) -> TensorAttr:
    """The constant `dense<body>` of the same type. Raises ValueError."""
    dtype, shape = constant.elements.dtype, constant.elements.shape
    blank = Elements(dtype, shape, None)
    if body.startswith('"0x') and dtype is not dtypes.STRING:
        data = _blob(body, slice(3, len(body) - 1), blank)
    else:
        data = _listed(body, blank, cast("TensorType[Attribute]", constant.type).element_type)
    return TensorAttr.of(Elements(dtype, shape, data), constant.type)


def shaped_spec(type_: Attribute) -> TensorSpec | None:
    """The elements and shape of a builtin tensor, vector or memref."""
    if isinstance(type_, VectorType | MemRefType):
        shaped = cast("VectorType[Attribute]", type_)
        sizes = tuple(None if size < 0 else size for size in shaped.get_shape())
        return TensorSpec(dtype_of(shaped.element_type), sizes)
    spec = spec_of(type_)
    return spec if type_.name == TensorType.name and isinstance(spec, TensorSpec) else None


def _resource(parser: AttrParser, name: str, blank: Elements) -> bytes | None:
    """A resource that the file leaves out counts as elided."""
    if (place := resource_section(parser).blobs.get(name)) is None:
        return None
    digits = slice(place.start + _ALIGNMENT_DIGITS, place.stop)
    return _blob(parser.lexer.input.content, digits, blank, is_resource=True)


def _blob(text: str, digits: slice, blank: Elements, is_resource: bool = False) -> bytes:
    dtype, count = blank.dtype, blank.count
    try:
        starts = range(digits.start, digits.stop, CHUNK_BYTES)
        data = b"".join(
            binascii.a2b_hex(text[i : min(i + CHUNK_BYTES, digits.stop)]) for i in starts
        )
    except ValueError:
        raise ValueError("expected pairs of hexadecimal digits in the constant's data") from None
    if dtype is dtypes.STRING:
        raise ValueError("strings cannot be given as a resource")
    # Older MLIR packs i1 into bits, and ONNX's importers copy packed sub-byte data to resources.
    may_be_packed = dtype.bits < 8 if is_resource else dtype.bits == 1 and data != b"\x01"
    if may_be_packed and count > len(data) == (count * dtype.bits + 7) // 8:
        return unpack_bits(data, dtype.bits, count).tobytes()
    if len(data) != count * dtype.itemsize and (is_resource or len(data) != dtype.itemsize):
        needed = count * dtype.itemsize
        raise ValueError(f"the constant has {len(data)} bytes, but its type needs {needed}")
    if dtype is dtypes.BOOL:
        data = data.translate(_TO_BOOL)
    elif dtype.bits < 8:
        data = data.translate(bytes(byte % (1 << dtype.bits) for byte in range(256)))
    return data if count else b""


def _listed(body: str, blank: Elements, element: Attribute) -> bytes | tuple[bytes, ...]:
    pieces = _ELEMENT.split(body)
    words = [word for word in pieces[1::2] if word]
    # Comments aside, each element becomes a mark, so that what is left shows the nesting.
    pieces[1::2] = ["#" if word else "" for word in pieces[1::2]]
    nesting = "".join("".join(pieces).split())
    dtype = blank.dtype
    mark = "(#,#)" if dtype.kind == "complex" else "#"
    if stray := nesting.strip("[](),#"):
        raise ValueError(f"unexpected {stray[0]!r} among the constant's elements")
    if not words and not blank.count:
        return () if dtype is dtypes.STRING else b""
    if nesting != mark:
        if len(words) != blank.count * mark.count("#"):
            given = len(words) // mark.count("#")
            raise ValueError(f"the constant has {given} elements, but its type needs {blank.count}")
        if nesting != "".join(nested([mark] * blank.count, blank.shape, ",")):
            raise ValueError(f"the constant's brackets do not match its shape {list(blank.shape)}")
    if nesting.count("#") != len(words):
        raise ValueError("unexpected '#' among the constant's elements")
    if dtype is not dtypes.STRING:
        data = element_text.encode(words, dtype, dtype.is_integer and str(element)[0] == "i")
        return data if blank.count else b""
    if not all(word.startswith('"') for word in words):
        raise ValueError("expected strings as the constant's elements")
    return tuple(map(unquote, words[: blank.count]))
