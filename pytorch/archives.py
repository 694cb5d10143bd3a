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
from ..dialects.specs import TensorSpec, spec_of
from ..support.files import Kind, open_input
from . import from_exported_program, to_fx
from .availability import first_line, quiet, require_torch

_EXAMPLE_SIZES = ((2, 64), (64, 64), (2, 2), (2, 512), (1, 64), (1, 1))
"""Export traces the model at some sizes, which must suit it: the first axis, then the others."""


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


def _tensor_spec(port: Port) -> tuple[Any, Sequence[int | None]]:
    spec = spec_of(port.type)
    if not isinstance(spec, TensorSpec) or spec.dtype is None or spec.shape is None:
        raise Error(f"torch.export needs input {port.name!r} to be a tensor of known rank")
    return spec.dtype, spec.shape


def _example_shapes(ports: Sequence[Port], first: int, others: int) -> tuple[tuple[int, ...], ...]:
    named: dict[object, int] = {}
    return tuple(
        tuple(
            named.setdefault(port.dim_names.get(axis, (port.name, axis)), others if axis else first)
            if size is None
            else size
            for axis, size in enumerate(_tensor_spec(port)[1])
        )
        for port in ports
    )


def _export(module: Any, ports: Sequence[Port]) -> Any:
    import torch
    from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

    from .tensors import torch_dtype

    specs = [_tensor_spec(port) for port in ports]
    dynamic = [
        {axis: torch.export.Dim.AUTO for axis, size in enumerate(shape) if size is None}
        for _, shape in specs
    ]
    reasons: list[str] = []
    for shapes in dict.fromkeys(_example_shapes(ports, *sizes) for sizes in _EXAMPLE_SIZES):
        try:
            examples = [torch.zeros(s, dtype=torch_dtype(t)) for s, (t, _) in zip(shapes, specs)]
            return torch.export.export(module, tuple(examples), dynamic_shapes=dynamic or None)
        except GuardOnDataDependentSymNode:
            raise Error(
                "torch.export cannot follow this model, whose shapes or control flow depend on the"
                " values of its inputs (--bind makes an input constant)"
            ) from None
        except Exception as error:
            reasons.append(first_line(error))
    hint = " (--shape and --dim fix the sizes of inputs)" * any(dynamic)
    raise Error(f"torch.export cannot follow this model: {reasons[0]}{hint}")


def _warn_of_fixed_sizes(program: Any, ports: Sequence[Port]) -> None:
    nodes = program.graph.find_nodes(op="placeholder")
    for port, node in zip(ports, nodes[len(nodes) - len(ports) :]):
        for axis, (size, traced) in enumerate(zip(_tensor_spec(port)[1], node.meta["val"].shape)):
            if size is None and str(traced).isdigit():
                warn(
                    Diagnostic(
                        f"torch.export fixed axis {axis} of input {port.name!r} at {traced}"
                        " (choose another size with --shape or --dim)"
                    )
                )
