"""What xdsl-onnx-opt writes: text, an ONNX model, a .pt2 archive or LLVM IR, and the weights."""

from __future__ import annotations

from argparse import Namespace
from contextlib import ExitStack
from typing import IO

from xdsl.dialects.builtin import ModuleOp

from ..dialects.constants import Elements
from ..dialects.diagnostics import Diagnostic, Error
from ..dialects.functions import WEIGHT
from ..support.files import Kind
from ..text.display import MOST_SHOWN_ELEMENTS, elision_note
from ..text.printer import print_module
from .output import replacing
from .reporting import Reporter

_OWN_WEIGHTS = {
    "onnx": "--weights cannot write an ONNX model's weights: use --external-data",
    "pt2": "a .pt2 archive holds its own weights, so --weights cannot write them",
    "llvm": "--weights cannot write the weights of LLVM IR: use xdsl-onnx-compile",
}


class Writer:
    def __init__(self, args: Namespace, filename: str) -> None:
        self.args, self.filename = args, filename
        self.weights_read: dict[str, Elements] | None = None
        self.is_plain = any(
            getattr(each, "plain", False) or each.name.startswith("linalg-") for each in args.passes
        )
        """Whether the text is meant for other tools than IREE."""

    def attach_weights(self, module: ModuleOp) -> None:
        """Read those that the text names. The text that is written refers to the same file."""
        from ..text.weights import attach_weights

        self.is_plain |= any(WEIGHT in op.attributes for op in module.body.ops)
        self.weights_read = attach_weights(module, self.args.weights)

    def write(self, module: ModuleOp, stream: IO[str] | None, files: ExitStack) -> None:
        if self.args.weights and self.weights_read is None and self.args.emit in _OWN_WEIGHTS:
            raise Error(_OWN_WEIGHTS[self.args.emit])
        if self.args.emit == "onnx":
            from .model_output import write_model

            write_model(module, self.args.output, files, self.args.external_data)
            return
        if stream is None:
            from ..pytorch.archives import save_pt2

            save_pt2(module, files.enter_context(replacing(self.args.output, Kind.PT2)))
            return
        if self.args.emit == "llvm":
            self._write_llvm(module, stream)
            return
        if self.weights_read is not None:
            from ..text.weights import refer_to_weights

            refer_to_weights(module, self.weights_read, self.is_plain)
        elif self.args.weights:
            from ..text.weights import write_weights

            weights = files.enter_context(replacing(self.args.weights, Kind.WEIGHTS))
            write_weights(module, weights, self.is_plain)
            weights.flush()
        self.print(module, stream)
        stream.flush()

    def _write_llvm(self, module: ModuleOp, stream: IO[str]) -> None:
        from ..targets.registry import lower_for, target_named

        lowered = lower_for(target_named("native"), module)
        from ..targets.native.codegen import with_declarations
        from ..targets.native.machine import Machine
        from ..targets.native.pipeline import translate

        machine = Machine.named(cpu=self.args.cpu)
        stream.write(with_declarations(translate(lowered, machine), machine))
        stream.flush()

    def print(self, module: ModuleOp, stream: IO[str]) -> None:
        limit = self.args.mlir_elide_elementsattrs_if_larger
        is_for_terminal = limit is None and stream.isatty()
        elided = print_module(
            module,
            stream,
            generic=self.args.mlir_print_op_generic,
            debuginfo=self.args.mlir_print_debuginfo,
            elide_above=MOST_SHOWN_ELEMENTS if is_for_terminal else limit,
            onnx_names=self.args.print_onnx_names,
        )
        if elided and is_for_terminal:
            stream.flush()
            note = f"{elision_note(elided)} at a terminal; a file or a pipe gets them all"
            Reporter(self.filename).report([Diagnostic(note, severity="note")])
