"""torch-mlir's text says which domains a model imports, but not which operator is from which."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from xdsl.dialects.builtin import DictionaryAttr
from xdsl.ir import Attribute, Operation

from ..attributes import string, to_python
from ..diagnostics import Diagnostic, Invalid, warn
from ..specs import spec_of
from . import OPERATORS
from .base import OnnxOp, opset_at
from .custom import Custom, custom_class
from .schema import FOLDERS, Schema, formal_at, schema_of, type_string, versions_of

_ALWAYS_IMPORTED = ("ai.onnx", "com.microsoft", "com.ms.internal", "org.pytorch.aten")
"""onnxruntime lists its domains in each model that it saves, used or not."""
_SAME_AS_IN_ONNX = re.compile(
    "Gelu|GatherND|GridSample|Pad|Range|SwiGLU|Trilu|(Q|Deq)uantizeLinear|QLinearConv"
)
"""Where a node fits both, these mean in com.microsoft what they mean in ONNX."""


class _Candidate(NamedTuple):
    kind: type[OnnxOp]
    schema: Schema


def imported_domains(op: Operation) -> dict[str, Attribute]:
    """The version of each, but for the default one."""
    parent: Operation | None = op
    while parent is not None:
        given = parent.attributes.get("torch.onnx_meta.opset_versions")
        if isinstance(given, DictionaryAttr):
            return {name: version for name, version in given.data.items() if name != "ai.onnx"}
        parent = parent.parent_op()
    return {}


def operator_named(
    op_type: str, old: Operation, attributes: Collection[str]
) -> tuple[type[OnnxOp], dict[str, Attribute]]:
    """The operator that `old` stands for, and the attributes that say so."""
    domains = imported_domains(old)
    if op_type in OPERATORS and not domains and versions_of(op_type)[0] <= opset_at(old):
        return OPERATORS[op_type], {}
    candidates = _candidates(op_type, old, domains)
    owner = None if candidates else _only_owner(op_type, domains)
    if owner and (op_type not in OPERATORS or _fits(owner.newest_schema(), old, attributes)):
        return owner, {}
    if op_type in OPERATORS and not domains:
        return OPERATORS[op_type], {}
    if not candidates:
        return Custom, {"function_name": string(op_type), **_guessed_domain(op_type, domains)}
    fitting = [kind for kind, schema in candidates if _fits(schema, old, attributes)]
    kind = fitting[0] if fitting else candidates[0].kind
    is_same = (
        _SAME_AS_IN_ONNX.fullmatch(op_type) and fitting and fitting[-1].domain == "com.microsoft"
    )
    if len(fitting) > (2 if is_same else 1):
        others = f"{kind.domain or 'ONNX'} or of {fitting[1].domain}"
        warn(Diagnostic.at(old, f"may be the {op_type} of {others}, and is taken as the first"))
    return kind, {"domain_version": domains[kind.domain]} if kind.domain else {}


def _candidates(op_type: str, old: Operation, domains: Mapping[str, Attribute]) -> list[_Candidate]:
    found: list[_Candidate] = []
    if op_type in OPERATORS and versions_of(op_type)[0] <= (opset := opset_at(old)):
        found.append(_Candidate(OPERATORS[op_type], schema_of(op_type, opset)))
    for domain in domains if op_type in OPERATORS else ("", *domains):
        if (kind := custom_class(domain, op_type)).has_schema:
            version = to_python(domains[domain]) if domain else opset_at(old)
            if not isinstance(version, int):
                raise Invalid(f"imports {domain!r} at {version}, which is no integer")
            found.append(_Candidate(kind, schema_of(op_type, version, domain)))
    return found


def _only_owner(op_type: str, imported: Collection[str]) -> type[OnnxOp] | None:
    """For text that does not declare the operator's domain, nor one that may have that name."""
    kinds = [kind for domain in FOLDERS if (kind := custom_class(domain, op_type)).has_schema]
    return kinds[0] if len(kinds) == 1 and not _foreign(imported) else None


def _fits(schema: Schema, old: Operation, attributes: Collection[str]) -> bool:
    """By names, counts and the element types that the text knows."""
    given = {name for name in attributes if "." not in name}
    required = {name for name, known in schema.attributes.items() if known.required}
    if not required <= given <= schema.attributes.keys() or len(old.operands) < schema.min_inputs:
        return False
    for values, formals in (old.operands, schema.inputs), (old.results, schema.outputs):
        for index, value in enumerate(values):
            formal, spec = formal_at(formals, index), spec_of(value.type)
            name = spec and type_string(spec)
            if formal is None or (name and name not in formal.types):
                return False
    return True


def _guessed_domain(op_type: str, domains: Mapping[str, Attribute]) -> dict[str, Attribute]:
    """For an operator with no schema: the one domain that it can be from."""
    possible = list(domains) if len(domains) == 1 else _foreign(domains)
    if op_type in ("ReorderInput", "ReorderOutput") and "com.microsoft.nchwc" in domains:
        possible = ["com.microsoft.nchwc"]
    if len(possible) != 1:
        return {}
    return {"domain_name": string(possible[0]), "domain_version": domains[possible[0]]}


def _foreign(domains: Collection[str]) -> list[str]:
    return [name for name in domains if not name.startswith(_ALWAYS_IMPORTED)]


def warn_of_foreign_domains(function: Operation) -> None:
    """Nothing tells an operator that has no schema from ONNX's of the same name."""
    if domains := _foreign(imported_domains(function)):
        message = (
            f"imports {domains[0]!r}, but this form does not say which operators belong to it: "
            "those with an ONNX name are taken as ONNX's"
        )
        warn(Diagnostic.at(function, message))
