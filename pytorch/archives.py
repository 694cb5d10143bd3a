"""`.pt2` files, which hold a `torch.export` program."""

from __future__ import annotations

import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from xdsl.dialects.builtin import ModuleOp

from ..dialects.diagnostics import Diagnostic, Error, warn
from ..dialects.functions import Port, entry_function, inputs_of
from ..support.files import Kind, open_input
from . import from_exported_program, to_fx
from .availability import first_line, quiet, require_torch


def load_pt2(path: Path) -> ModuleOp:
    """Loading may run code from the file, as `torch.load` may."""
    require_torch()
    import torch

    try:
        with open_input(path, Kind.PT2) as file, quiet():
            if not zipfile.is_zipfile(file):
                raise ValueError("it is no zip archive")
            file.seek(0)
            program = torch.export.load(file)
    except OSError as error:
        raise Error(f"cannot read the file: {error.strerror}") from None
    except Exception as error:
        raise Error(f"this is not a file from torch.export.save: {first_line(error)}") from None
    return from_exported_program(program)


def save_pt2(lowered: ModuleOp, file: BinaryIO) -> None:
    module = to_fx(lowered)
    import torch

    ports = inputs_of(entry_function(lowered))
    with quiet():
        program = _export(module, ports)
    _warn_of_fixed_sizes(program, ports)
    with tempfile.TemporaryFile() as archive, quiet():  # The writer seeks, and a pipe cannot.
        try:
            torch.export.save(program, archive)
        except Exception as error:
            raise Error(f"torch.export cannot save this model: {first_line(error)}") from None
        archive.seek(0)
        shutil.copyfileobj(archive, file)


def _export(module: Any, ports: Sequence[Port]) -> Any:
    import torch
    from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

    from .examples import examples_for, input_shape
    from .fx_module import origin_of

    dynamic = [
        {axis: torch.export.Dim.AUTO for axis, size in enumerate(input_shape(port)) if size is None}
        for port in ports
    ]
    reasons: list[str] = []
    for inputs in examples_for(module, ports):
        try:
            return torch.export.export(module, inputs, dynamic_shapes=dynamic or None)
        except GuardOnDataDependentSymNode as error:
            raise Error(
                f"{origin_of(error)}torch.export cannot follow this model, whose shapes or control"
                " flow depend on the values of its inputs (--bind makes an input constant)"
            ) from None
        except Exception as error:
            reason = f"torch.export cannot follow this model: {first_line(error)}"
            reasons.append(origin_of(error) + reason)
    hint = " (--shape and --dim fix the sizes of inputs)" * any(dynamic)
    raise Error(reasons[0] + hint)


def _warn_of_fixed_sizes(program: Any, ports: Sequence[Port]) -> None:
    from .examples import input_shape

    nodes = program.graph.find_nodes(op="placeholder")
    for port, node in zip(ports, nodes[len(nodes) - len(ports) :]):
        for axis, (size, traced) in enumerate(zip(input_shape(port), node.meta["val"].shape)):
            if size is None and str(traced).isdigit():
                warn(
                    Diagnostic(
                        f"torch.export fixed axis {axis} of input {port.name!r} at {traced}"
                        " (choose another size with --shape or --dim)"
                    )
                )
