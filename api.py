"""The Python interface. Each function imports only what it needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from .dialects.diagnostics import Error, require_ir
from .loading import is_model, read_model, read_module
from .support.collector import collector_paused
from .text import parse_module, printer
from .text.display import displayable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from onnx import ModelProto

    from .inspection.summary import Summary
    from .targets.protocol import Executable

__all__ = ["Error", "compile", "from_text", "load", "lower", "run", "summary", "to_onnx", "to_text"]


class _RunOptions(TypedDict, total=False):
    max_memory: int
    max_trips: int
    seed: int


def load(
    source: str | PathLike[str] | ModelProto,
    *,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    dims: Mapping[str, int] | None = None,
    bindings: Mapping[str, ArrayLike] | None = None,
    weights: str | PathLike[str] | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    keep: Sequence[str] = (),
    trusted: bool = False,
) -> ModuleOp:
    """Read an ONNX model, MLIR text or a `.pt2` archive as a verified module.

    `source` is a path or a `ModelProto`. Three dicts go by name: `shapes` fixes the shapes of
    inputs, `dims` fixes named dimensions, and `bindings` turns inputs into constants.
    `weights` is the safetensors file that goes with text printed under `--weights`.
    The model is first cut at the values named in `inputs` and `outputs`. `keep` makes arguments of
    inputs that have default values. An archive can run code, so it is read only if it is `trusted`.
    """
    with collector_paused():
        if isinstance(source, str | PathLike):
            file = None if weights is None else Path(weights)
            module = read_module(source, weights=file, bound=bindings or (), trusted=trusted)
        else:
            module = read_model(source, bindings or ())
        if inputs or outputs:
            from .transforms.cutting import cut

            cut(module, inputs, outputs)
        if shapes or dims or bindings or keep:
            from .transforms.specialize import specialize

            specialize(module, shapes or {}, dims or {}, bindings or {}, keep)
        if not isinstance(source, str | PathLike) or is_model(source):
            from .transforms.infer_shapes import infer_shapes

            infer_shapes(module)
    return displayable(module)


def from_text(text: str, *, weights: str | PathLike[str] | None = None) -> ModuleOp:
    """MLIR text of any stage as a verified module. `weights` is as for `load`."""
    if not isinstance(text, str):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise Error(f"from_text() takes a str, not a {type(text).__name__}: load() reads files")
    module = parse_module(text)
    if weights is not None:
        from .text.weights import attach_weights

        attach_weights(module, Path(weights))
    return displayable(module)


def to_text(
    module: Operation,
    *,
    weights: str | PathLike[str] | None = None,
    **options: Unpack[printer.PrintOptions],
) -> str:
    """The module as MLIR text, without the constants of more than `elide_above` elements.

    The other options are `generic`, `debuginfo` and `onnx_names`, which are off by default.
    With `weights`, the weights are written to that safetensors file, and the text refers to them.
    """
    require_ir(module, "to_text")
    if weights is not None:
        from .text.weights import write_weights
        from .tools.output import replacing

        if not isinstance(module, ModuleOp):
            raise Error("only the weights of a whole module can be written")
        with replacing(weights) as file:
            write_weights(module := module.clone(), file)
    return printer.to_text(module, **options)


def summary(module: ModuleOp) -> Summary:
    """What `xdsl-onnx-info` shows of a module in the onnx dialect, which is left as it was."""
    from .inspection.facts import facts_about
    from .inspection.summary import Summary

    require_ir(module, "summary")
    with collector_paused():
        return Summary(facts_about(module))


def lower(
    module: ModuleOp,
    *,
    to: Literal["torch", "linalg"] = "torch",
    legal_ops: Sequence[str] = (),
    partial: bool = False,
    plain: bool = False,
) -> ModuleOp:
    """A new module in the torch dialect, or in linalg on tensors. `module` is left as it was.

    The operators in `legal_ops` stay, and with `partial` so do those that cannot be lowered.
    `plain` leaves out the work-arounds that only torch-mlir and IREE need.
    """
    require_ir(module, "lower")
    if to not in ("torch", "linalg"):
        raise Error(f"a module is lowered to 'torch' or 'linalg', not {to!r}")
    if to == "linalg" and partial:
        raise Error("only a lowering to 'torch' can be partial: name what stays in legal_ops")
    with collector_paused():
        if to == "linalg":
            from .targets.pipelines import lower_to_linalg

            return displayable(lower_to_linalg(module, legal_ops=legal_ops, plain=plain))
        from .targets.pipelines import lower_to_torch

        lowered = lower_to_torch(module, legal_ops=legal_ops, partial=partial, plain=plain)
        return displayable(lowered)


def compile(
    module: ModuleOp,
    backend: str = "native",
    threads: int | None = None,
    *,
    to: Literal["torch", "linalg"] | None = None,
    device: str = "cpu",
    iree_flags: Sequence[str] = (),
    **options: Unpack[_RunOptions],
) -> Executable:
    """Lower `module` as far as `backend` needs, or `to` a stage, and make it ready to be called.

    The backends are "native", "iree", "torch" and "numpy", and the options are those of `run`.
    The result takes inputs in order or by ONNX name, and gives a list. `module` is left as it was.
    """
    from .targets.protocol import Options
    from .targets.registry import compile_for, target_named

    require_ir(module, "compile")
    chosen = Options(threads, device, iree_flags=iree_flags, **options)
    return compile_for(target_named(backend), module, chosen, to)


def to_onnx(module: ModuleOp) -> ModelProto:
    """A module in the onnx dialect as a model. `module` is left as it was."""
    from .exporter import export_model
    from .transforms.opsets.single import with_one_opset

    require_ir(module, "to_onnx")
    with collector_paused():
        return export_model(with_one_opset(module))


def run(
    module: ModuleOp, inputs: Sequence[Any] | Mapping[str, Any], **options: Unpack[_RunOptions]
) -> list[Any]:
    """The list of outputs of a module at any stage, computed with NumPy.

    `inputs` is a list, or a dict by ONNX name. A sequence is a list, and an empty optional is None.
    The options are `max_memory`, `max_trips` and `seed`. Native code runs a module on memrefs.
    """
    from . import interpreter
    from .dialects.functions import is_on_buffers

    require_ir(module, "run")
    if is_on_buffers(module):
        return compile(module, seed=options.get("seed", 0))(inputs)
    if isinstance(inputs, Mapping):
        from .transforms.defaults import taking

        module = taking(module, inputs)
    return interpreter.run(module, inputs, **options)
