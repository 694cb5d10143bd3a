"""One run of xdsl-onnx-opt: read each part of the input, run the passes, write the result."""

from __future__ import annotations

import re
import sys
import time
from argparse import Namespace
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from .. import loading
from ..dialects.diagnostics import Diagnostic, Error, handling_warnings
from ..dialects.functions import refers_to_weights
from ..dialects.verification import verify
from ..passes import PASSES
from ..support.files import Kind
from ..text import parse_module
from ..text.context import new_context
from . import cli
from .check_flags import checks_passes
from .opt_flags import SPLIT_MARKER
from .opt_output import Writer
from .opt_stages import require_stage
from .output import replacing_text
from .plugins import blaming_its_author
from .reporting import Reporter
from .specializing import read_as_asked, specialize_as_asked

_SEPARATOR = re.compile(r"^[ \t]*// -----[ \t]*$", re.MULTILINE)
_PASSES_THAT_INFER = (
    "onnx-to-torch",
    "onnx-to-linalg",
    "onnx-to-loops",
    "convert-torch-onnx-to-torch",
    "onnx-infer-shapes",
)


class _Part(NamedTuple):
    text: str | None
    """None for a file that is not MLIR text."""
    first_line: int = 1


class _Failed(Exception):
    """Leaves the output files as they were, once the errors have been reported."""


class Driver:
    def __init__(self, args: Namespace) -> None:
        self.args = args
        self.filename: str = loading.STANDARD_INPUT if args.input == "-" else args.input
        self.context = new_context(args.allow_unregistered_dialect)
        self.seconds: list[tuple[str, float]] = []
        self.writer = Writer(args, self.filename)
        with self._timed("read"):
            self.text = loading.read_text(args.input) if loading.is_text(args.input) else None

    def run(self) -> int:
        try:
            with ExitStack() as files:
                self._process_all(files)
        except _Failed:
            return cli.FAILED
        finally:
            if self.args.mlir_timing:
                self._report_timing()
        return cli.DONE

    def _process_all(self, files: ExitStack) -> None:
        args, failed = self.args, False
        stream = (
            files.enter_context(replacing_text(args.output, Kind.TEXT))
            if args.emit in ("mlir", "llvm")
            else None
        )
        for index, part in enumerate(self._parts()):
            if index and stream:
                stream.write(f"\n{SPLIT_MARKER}\n")
            module, went_well = self._process(part)
            failed |= not went_well
            if module is not None and (went_well or args.output == "-"):
                with self._timed("output"):
                    self.writer.write(module, stream, files)
        if failed:
            raise _Failed

    def _parts(self) -> Iterator[_Part]:
        if self.text is None or not self.args.split_input_file:
            yield _Part(self.text)
            return
        marker, line = self.args.split_input_file, 1
        texts = _SEPARATOR.split(self.text) if marker == SPLIT_MARKER else self.text.split(marker)
        for text in texts:
            yield _Part(text, line)
            line += text.count("\n")

    def _process(self, part: _Part) -> tuple[ModuleOp | None, bool]:
        """The part after the passes unless there was an error, and whether that was as expected."""
        reporter = Reporter(self.filename, self.text)
        is_checked = self.args.verify_diagnostics is not None
        module, diagnostics = None, list[Diagnostic]()
        try:
            with handling_warnings(diagnostics.append if is_checked else reporter.warn):
                module = self._transform(part)
        except BrokenPipeError:
            raise
        except Exception as error:
            diagnostics += cli.diagnostics_of(error)
        if is_checked:
            diagnostics = self._mismatches(diagnostics, part)
        reporter.report(diagnostics)
        return module, not diagnostics

    def _mismatches(self, reported: list[Diagnostic], part: _Part) -> list[Diagnostic]:
        from .opt_expectations import mismatches

        text = part.text
        if text is None:
            is_binary = Path(self.filename).suffix.lower() in (".onnx", ".pb", ".pt2")
            text = "" if is_binary else loading.read_text(self.filename)
        try:
            only_expected = self.args.verify_diagnostics == "only-expected"
            return mismatches(reported, text, self.filename, part.first_line, only_expected)
        except Error as error:
            return error.diagnostics

    def _transform(self, part: _Part) -> ModuleOp:
        passes: list[ModulePass] = self.args.passes
        with self._timed("parse and verify"):
            module = self._read(part)
            if self.args.cut_input or self.args.cut_output:
                from ..transforms.cutting import cut

                cut(module, self.args.cut_input, self.args.cut_output)
            specialize_as_asked(module, self.args)
        if loading.is_model(self.filename) and not (
            passes and passes[0].name in _PASSES_THAT_INFER
        ):
            from ..transforms.infer_shapes import infer_shapes

            with self._timed("shape inference"):
                infer_shapes(module)
        source = module.clone() if len(passes) > 1 and checks_passes(self.args) else None
        for pass_ in passes:
            self._dump("Before", pass_, module)
            with self._timed(pass_.name), blaming_its_author(pass_):
                self._apply(pass_, module, source)
            self._dump("After", pass_, module)
        if self.args.emit == "mlir" and any(not getattr(each, "plain", True) for each in passes):
            from ..targets.iree.limits import warn_of_float64

            warn_of_float64(module)
        return module

    def _read(self, part: _Part) -> ModuleOp:
        if part.text is None:
            return read_as_asked(self.args)
        module = parse_module(
            part.text, self.filename, context=self.context, first_line=part.first_line
        )
        if self.args.weights and refers_to_weights(module):
            self.writer.attach_weights(module)
        return module

    def _apply(self, pass_: ModulePass, module: ModuleOp, source: ModuleOp | None) -> None:
        require_stage(pass_, module)
        if is_checked := checks_passes(self.args):
            from ..checking.passes import apply_checked
            from .opt_checks import pass_check

            apply_checked(
                pass_, self.context, module, pass_check(self.args)._replace(source=source)
            )
        else:
            pass_.apply(self.context, module)
        if pass_.name not in PASSES or self.args.verify_each or is_checked:
            try:
                verify(module)
            except Error as error:
                blame = Diagnostic(f"pass '{pass_.name}' left invalid IR")
                raise Error(*error.diagnostics, blame) from None

    def _dump(self, when: str, pass_: ModulePass, module: ModuleOp) -> None:
        flags, flag = vars(self.args), f"mlir_print_ir_{when.lower()}"
        if flags[f"{flag}_all"] or pass_.name in flags[flag]:
            title = f"IR Dump {when} {type(pass_).__name__} ({pass_.name})"
            print(f"// -----// {title} //----- //", file=sys.stderr)
            self.writer.print(module, sys.stderr)

    @contextmanager
    def _timed(self, step: str) -> Generator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds.append((step, time.perf_counter() - start))

    def _report_timing(self) -> None:
        total = sum(seconds for _, seconds in self.seconds)
        lines = ["=== Execution time report ===", "  ----Wall Time----  ----Name----"]
        for step, seconds in [*self.seconds, ("Total", total)]:
            lines.append(f"  {seconds:8.4f} ({seconds / (total or 1):6.1%})  {step}")
        print(*lines, sep="\n", file=sys.stderr)
