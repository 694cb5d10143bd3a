"""All use of llvmlite: IR to an object file, and an object file into this process."""

# pyright: basic
from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import count

import llvmlite.binding as llvm

from ...dialects.diagnostics import Error

_HEADER_END = re.compile(r"^(define .*?)( prologue .*| \{)$", re.MULTILINE)
_library_numbers = count()


def host_cpu() -> tuple[str, set[str]]:
    """Its name and features."""
    features = llvm.get_host_cpu_features()
    return llvm.get_host_cpu_name(), {name for name, present in features.items() if present}


def with_attributes(ir: str, attributes: Mapping[str, str]) -> str:
    """Adds them to each function that `ir` defines."""
    text = "".join(f' "{name}"="{value}"' for name, value in attributes.items())
    return _HEADER_END.sub(rf"\1{text}\2", ir)


def object_file(
    modules: Sequence[str], triple: str, features: str = "", exports: Iterable[str] | None = None
) -> bytes:
    """Position-independent code for the modules together. With `exports`, the rest is internal.

    It uses only `features` beyond what every CPU of the triple has.
    """
    machine = _target_machine(triple, features)
    context = llvm.create_context()
    header = f'target triple = "{triple}" target datalayout = "{machine.target_data}" '
    try:
        module, *others = [llvm.parse_assembly(header + ir, context) for ir in modules]
        for other in others:
            module.link_in(other)
        module.verify()  # LLVM would end the process on invalid IR.
    except RuntimeError as error:
        raise Error(f"the compiler made invalid LLVM IR: {error}") from None
    if exports is not None:
        kept = set(exports)
        for value in (*module.functions, *module.global_variables):
            is_visible = value.linkage == llvm.Linkage.external and not value.is_declaration
            if is_visible and value.name not in kept:
                value.linkage = llvm.Linkage.internal
    return machine.emit_object(module)


def load(image: bytes, imports: Mapping[str, int], exports: Iterable[str]) -> Callable[[str], int]:
    """Gives the address of each export. The code is unloaded when the result is dropped."""
    builder = llvm.JITLibraryBuilder().add_object_img(image)
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    try:
        return builder.link(_jit(), f"model{next(_library_numbers)}").__getitem__
    except RuntimeError as error:
        raise Error(f"the compiled code cannot be loaded: {error}") from None


@cache
def _target_machine(triple: str, features: str):
    _initialize()
    cpu = "x86-64" if triple.startswith("x86_64") else "generic"
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu, features, opt=2, reloc="pic", codemodel="small")


@cache
def _jit():
    _initialize()
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


@cache
def _initialize() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.initialize_native_asmparser()
