"""Pair the inputs and outputs of two functions: by name where both have names."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.dialects.func import CallOp, FuncOp

from ..dialects.attributes import to_python
from ..dialects.functions import NAME, inputs_of
from ..dialects.names import pass_on_name
from ..dialects.specs import compatible, spec_of, storage_spec
from .graphs import root_of

_Ports = ArrayAttr[DictionaryAttr] | None


def signature_fault(reference: FuncOp, candidate: FuncOp) -> str | None:
    """Why the two cannot be given the same inputs, or have their outputs paired, by position."""
    ours, theirs = reference.function_type, candidate.function_type
    for verb, kind, wanted, found in (
        ("takes", "inputs", len(ours.inputs), len(theirs.inputs)),
        ("gives", "outputs", len(ours.outputs), len(theirs.outputs)),
    ):
        if wanted != found:
            return f"{verb} {found} {kind} instead of {wanted}"
    if fault := misplaced_name(reference, candidate):
        return fault
    for port, type_ in zip(inputs_of(reference), theirs.inputs):
        wanted, found = spec_of(port.type), spec_of(type_)
        if wanted and found and not compatible(storage_spec(wanted), storage_spec(found)):
            return f"takes {found} as input {port.name!r} instead of {wanted}"
    return None


def misplaced_name(reference: FuncOp, candidate: FuncOp, may_reorder: bool = False) -> str | None:
    """A name that both have, where pairing by position would pair it with another."""
    for kind, wanted, found in (
        ("input", _names(reference.arg_attrs), _names(candidate.arg_attrs)),
        ("output", _names(reference.res_attrs), _names(candidate.res_attrs)),
    ):
        if may_reorder and set(wanted) == set(found):
            continue
        for name, other in zip(wanted, found):
            if name != other and other in wanted:
                return f"has {kind} {other!r} in the place of {name!r}"
    return None


def order_ports_like(function: FuncOp, other: FuncOp) -> None:
    """In place, if the two have the same names in another order. Calls go by position."""
    inputs = _permutation(function.arg_attrs, other.arg_attrs)
    outputs = _permutation(function.res_attrs, other.res_attrs)
    if not (inputs or outputs) or _is_called(function):
        return
    block = function.body.block
    end = block.last_op
    assert end is not None
    for old in [block.args[index] for index in inputs]:
        new = block.insert_arg(old.type, len(block.args))
        pass_on_name(old, new)
        old.replace_all_uses_with(new)
        block.erase_arg(old)
    if outputs:
        end.operands = [end.operands[index] for index in outputs]
    function.arg_attrs = _permuted(function.arg_attrs, inputs)
    function.res_attrs = _permuted(function.res_attrs, outputs)
    function.update_function_type()


def _names(ports: _Ports) -> list[str]:
    """Empty unless all have one."""
    names = [str(to_python(port.data[NAME])) for port in ports or () if NAME in port.data]
    return names if len(names) == len(ports or ()) else []


def _permutation(ports: _Ports, others: _Ports) -> list[int]:
    """Empty if there is nothing to move, or no one way to do it."""
    own, wanted = _names(ports), _names(others)
    is_moved = own != wanted and sorted(own) == sorted(wanted) and len(set(own)) == len(own)
    return [own.index(name) for name in wanted] if is_moved else []


def _permuted(ports: _Ports, order: Sequence[int]) -> _Ports:
    return ArrayAttr(ports.data[index] for index in order) if ports and order else ports


def _is_called(function: FuncOp) -> bool:
    calls = (op for op in root_of(function).walk() if isinstance(op, CallOp))
    return any(call.callee.root_reference == function.sym_name for call in calls)
