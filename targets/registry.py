"""The targets by name, each imported when first used, and the way from any module to one."""

from __future__ import annotations

from pkgutil import resolve_name

from xdsl.dialects.builtin import ModuleOp

from ..dialects.diagnostics import Error
from ..dialects.functions import is_on_buffers
from ..support.collector import collector_paused
from ..support.extensions import load_extensions, register
from .errors import check_threads
from .protocol import Executable, Options, Stage, Target

INTERPRETER = "numpy"
_TARGETS: dict[str, str | type[Target]] = {
    "native": "xdsl_onnx.targets.native.target:Native",
    "iree": "xdsl_onnx.targets.iree.target:Iree",
    "torch": "xdsl_onnx.targets.pytorch:PyTorch",
    INTERPRETER: "xdsl_onnx.targets.interpreter:Interpreter",
}


def register_target(name: str, target: type[Target]) -> None:
    """Make `target` the backend of that name."""
    register(_TARGETS, name, target, target.__module__)


def target_names() -> list[str]:
    load_extensions()
    return list(_TARGETS)


def target_named(name: str) -> Target:
    if name not in target_names():
        raise Error(f"backend must be one of {', '.join(map(repr, _TARGETS))}, not {name!r}")
    entry = _TARGETS[name]
    try:
        return (resolve_name(entry) if isinstance(entry, str) else entry)()
    except ModuleNotFoundError as error:  # Each extra has the name of its target.
        raise Error(f"this needs {error.name}: pip install 'xdsl-onnx[{name}]'") from None


def able_to_run(target: Target, module: ModuleOp) -> Target:
    """The interpreter has only tensors, so it leaves a module on buffers to native code."""
    is_interpreter = type(target) is type(target_named(INTERPRETER))
    return target_named("native") if is_interpreter and is_on_buffers(module) else target


def lower_for(target: Target, module: ModuleOp, to: Stage | None = None) -> ModuleOp:
    """`module` at a stage that `target` takes. It is left as it was."""
    if (stage := to or target.stages[0]) is None:
        return module
    from .pipelines import lower_to_linalg, lower_to_torch

    with collector_paused():
        return (lower_to_torch if stage == "torch" else lower_to_linalg)(module, plain=target.plain)


def compile_for(
    target: Target, module: ModuleOp, options: Options, to: Stage | None = None
) -> Executable:
    if to is not None and to not in target.stages:
        raise Error(f"{target.title} does not run {to}")
    if options.device != "cpu" and not target.has_devices:
        raise Error(f"device {options.device!r} needs backend='torch'")
    if options.iree_flags and not target.takes_iree_flags:
        raise Error("iree_flags needs backend='iree'")
    check_threads(options.threads)
    target = able_to_run(target, module)
    return target.compile(lower_for(target, module, to), options)
