"""The IR around a model's entry function: the tables that describe it, and its C functions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template

from ..description import VERSION, Description, TensorPort
from .features import feature_tests
from .machine import Machine
from .runtime.library import SECTION

WEIGHTS = "model.weights"
"""The symbol of the weights, unless they are in a file."""
_TEMPLATE = Path(__file__).parent / "runtime/interface.ll"
_FUNCTIONS = (
    *("open", "open_error", "seed", "run", "run_until_sigint", "release", "release_shape", "close"),
    *("inputs", "outputs", "strings", "version", "description"),
)


def exported_names(prefix: str) -> list[str]:
    return [f"{prefix}_{name}" for name in _FUNCTIONS]


def interface_ir(
    description: Description, machine: Machine, file_header: bytes = b"", file_size: int = 0
) -> str:
    """The header and size are those of the weights file, if the description names one."""
    constants = _Constants()
    inputs, outputs = description.inputs, description.outputs
    features = [
        f"{{i32 {word}, i32 {bits}, {constants.text(_lacking(name, machine))}}}"
        for name, word, bits in feature_tests(machine)
    ]
    fields = [
        "ptr @entry",
        f"i64 {len(inputs)}",
        constants.array("%rt.Input", [_input(constants, port) for port in inputs]),
        f"i64 {len(outputs)}",
        constants.array("i32", [port.storage.onnx_code for port in outputs]),
        "ptr null" if description.weights else f"ptr @{WEIGHTS}",
        f"i64 {file_size}",
        constants.array("i8", file_header),
        constants.array("%rt.Feature", [*features, "zeroinitializer"]),
    ]
    strings = [constants.text(text).removeprefix("ptr ") for text in description.strings]
    functions = Template(_TEMPLATE.read_text("utf-8")).substitute(
        prefix=description.name,
        version=VERSION,
        model=", ".join(fields),
        section=SECTION,
        description=_c_string(description.to_json()),
        inputs=_ports(constants, inputs),
        input_count=len(inputs),
        outputs=_ports(constants, outputs),
        output_count=len(outputs),
        strings=constants.array("ptr", strings),
        string_count=len(strings),
    )
    return "\n".join([functions, *constants.lines])


class _Constants:
    """Each method defines a constant, and gives a typed pointer to it."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def text(self, text: str) -> str:
        return self._define(_c_string(text))

    def array(self, element: str, items: Iterable[object]) -> str:
        typed = [f"{element} {item}" for item in items]
        return self._define(f"[{len(typed)} x {element}] [{', '.join(typed)}]")

    def shape(self, port: TensorPort) -> str:
        return self.array("i64", [-1 if size is None else size for size in port.shape or ()])

    def _define(self, value: str) -> str:
        name = f"@model.constant.{len(self.lines)}"
        self.lines.append(f"{name} = private constant {value}")
        return f"ptr {name}"


def _c_string(text: str) -> str:
    data = text.encode(errors="backslashreplace") + b"\0"
    escaped = "\\" + data.hex("\\")
    return f'[{len(data)} x i8] c"{escaped}"'


def _input(constants: _Constants, port: TensorPort) -> str:
    fields = [
        constants.shape(port),
        f"i32 {port.rank}",
        f"i32 {port.storage.onnx_code}",
        f"i64 {port.storage.itemsize}",
        constants.text(f"input {port.name!r} must be {port}"),
        constants.text(f"input {port.name!r} has a NULL pointer, or a size that cannot be"),
    ]
    return f"{{{', '.join(fields)}}}"


def _ports(constants: _Constants, ports: Sequence[TensorPort]) -> str:
    rows = [
        f"{{{constants.text(port.name)}, {constants.shape(port)},"
        f" i32 {port.rank}, i32 {port.storage.onnx_code}}}"
        for port in ports
    ]
    return constants.array("{ptr, ptr, i32, i32}", rows)


def _lacking(feature: str, machine: Machine) -> str:
    return f"this CPU lacks {feature}: the model was compiled for {machine.cpu} (see --cpu)"
