"""Joins a translated model to the runtime, as machine code in this process or in an object file."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..description import Description
from . import llvm, symbols
from .interface import WEIGHTS, exported_names, interface_ir
from .machine import X86, Machine
from .runtime.elf import Elf
from .runtime.session import Code, Session
from .translated import Translated

# A type must be defined before a function that indexes it.
_TYPE = re.compile(r"^%rt\.\w+ = type \{[^}]*\}", re.MULTILINE)
_SIGNATURE = re.compile(r"^define (\w+ @(rt\.\w+)\(.*?\))", re.MULTILINE)
_ENTRY = re.compile(r"^define internal(?= i1 @entry\()", re.MULTILINE)
_RUNTIME = Path(__file__).parent / "runtime"
_PARTS = (
    *("model", "sessions", "weights", "running", "interrupts", "calls"),
    *("heap", "blocks", "chunks", "guards", "threads", "parallel"),
)


def jit(
    translated: Translated, machine: Machine, threads: int | None = None, seed: int = 0
) -> Session:
    return Session(load(translated, machine), threads, seed)


def load(translated: Translated, machine: Machine, functions: Mapping[str, int] = {}) -> Code:
    """Compiles a model into this process. It reads the weights where they are.

    `functions` are the addresses of C functions that no library has.
    """
    description = describe(translated, "model")
    interface = f"@{WEIGHTS} = external constant i8\n{interface_ir(description, machine)}"
    ir = _model_ir(translated, machine, interface)
    image = llvm.object_file([ir], machine.triple, machine.features)
    weights, runtime = translated.weights, _loaded_runtime(machine.triple)

    def imported(name: str) -> int:
        if name == WEIGHTS:
            return weights.ctypes.data
        return runtime(name) if name.startswith("rt.") else symbols.address_of(name)

    imports = {name: functions.get(name) or imported(name) for name in _imports_of(image)}
    return Code(description, llvm.load(image, imports, exported_names("model")), weights)


def object_file(translated: Translated, machine: Machine, interface: str, prefix: str) -> bytes:
    """A model with its own copy of the runtime."""
    modules = [_model_ir(translated, machine, interface), _runtime_ir(machine.triple)]
    return llvm.object_file(modules, machine.triple, machine.features, exported_names(prefix))


def describe(translated: Translated, prefix: str, weights: str | None = None) -> Description:
    description = Description.of(prefix, translated.inputs, translated.outputs, translated.strings)
    return replace(description, weights=weights, has_loops="@rt.go_on(" in translated.ir)


def with_declarations(translated: Translated, machine: Machine) -> str:
    """The model's own IR, which LLVM's tools can read. The runtime has its weights."""
    text = _ENTRY.sub("define", _model_ir(translated, machine, ""))
    text = llvm.with_attributes(text, {"target-features": machine.features})
    return f'target triple = "{machine.triple}"\n\n{text}'


def _model_ir(translated: Translated, machine: Machine, interface: str) -> str:
    runtime = _runtime_ir(machine.triple)
    parts = [
        llvm.with_attributes(translated.ir, {"tune-cpu": machine.cpu}),
        *_TYPE.findall(runtime),
        *(f"declare {signature}" for signature, _ in _SIGNATURE.findall(runtime)),
        _for_any_cpu(interface, machine.triple),
    ]
    return "\n".join(parts)


@cache
def _runtime_ir(triple: str) -> str:
    names = [*_PARTS, triple.partition("-")[0]]
    text = "\n".join((_RUNTIME / f"{name}.ll").read_text("utf-8") for name in names)
    return "\n".join([*_TYPE.findall(text), _for_any_cpu(_TYPE.sub("", text), triple)])


def _for_any_cpu(ir: str, triple: str) -> str:
    """What tells a user that the CPU is too old must itself run there."""
    return llvm.with_attributes(ir, {"target-features": "+sse2" if triple == X86 else "+neon"})


@cache
def _loaded_runtime(triple: str) -> Callable[[str], int]:
    ir = _runtime_ir(triple)
    image = llvm.object_file([ir], triple)
    imports = {name: symbols.address_of(name) for name in _imports_of(image)}
    return llvm.load(image, imports, [name for _, name in _SIGNATURE.findall(ir)])


def _imports_of(image: bytes) -> list[str]:
    return [name for name in Elf(image).undefined_symbols() if name != "_GLOBAL_OFFSET_TABLE_"]
