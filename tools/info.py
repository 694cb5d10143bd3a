"""xdsl-onnx-info: a model on one screen, as JSON, or as a page to explore."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from xdsl.ir import Operation

from ..dialects.diagnostics import Diagnostic, Error, warn
from ..inspection.facts import Facts, facts_about
from ..inspection.measuring import interpreter_seconds, native_seconds
from ..inspection.numbering import without_number
from ..inspection.summary import Summary
from ..interpreter.values import Inputs
from ..support.collector import collector_paused
from ..targets.protocol import Options
from ..targets.registry import INTERPRETER
from . import cli, plugins, running, specializing
from .arrays import add_input_arguments, read_model_inputs
from .output import replacing_text


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "xdsl-onnx-info",
        description="Show a model's inputs, outputs and costs, and what a target would refuse."
        " Given inputs, it also runs the model and times each layer.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("input", metavar="MODEL", help="an ONNX model, or MLIR text in the onnx dialect")
    add("--json", action="store_true", help="give the result as JSON, with every layer")
    add(
        "-o",
        "--output",
        default="-",
        metavar="FILE",
        help="write to this file; FILE.html is a page that shows each node at each stage",
    )
    add("--weights", type=Path, metavar="FILE.safetensors", help="the weights that the text names")
    add_input_arguments(parser)
    add(
        "--backend",
        choices=("native", INTERPRETER),
        help="what the layers are timed on (default: native, if it takes the model)",
    )
    running.add_threads_argument(parser)
    running.add_limit_arguments(parser)
    specializing.add_arguments(parser)
    plugins.add_argument(parser)
    cli.add_version(parser)
    return parser


def _facts(args: Namespace) -> Facts:
    module = specializing.read_as_asked(args, args.weights)
    specializing.specialize_as_asked(module, args)
    if not args.inputs:
        return facts_about(module)
    inputs = read_model_inputs(args.inputs, module)
    options = Options(args.threads)._replace(**running.limits_of(args))
    facts = facts_about(module, inputs, options)
    facts.timed_on, seconds = _timed(facts, inputs, options, args.backend)
    for layer in facts.layers:
        layer.seconds = seconds.get(layer.op)
    return facts


def _timed(
    facts: Facts, inputs: Inputs, options: Options, backend: str | None
) -> tuple[str, Mapping[Operation, float]]:
    if backend != INTERPRETER:
        try:
            return "native", native_seconds(facts.module, inputs, facts.layers, options)
        except Error as error:
            reason = without_number(error.diagnostics[0].message)
            if backend:
                raise Error(f"cannot time native code: {reason}") from None
            warn(
                Diagnostic(f"the times are the interpreter's, as there is no native code: {reason}")
            )
    return INTERPRETER, interpreter_seconds(facts.module, inputs, options)


def _show(parser: ArgumentParser, args: Namespace) -> int:
    if (args.backend or args.threads) and not args.inputs:
        parser.error("--backend and --threads go with --input")
    suffix = Path(args.output).suffix.lower()
    if (is_page := suffix in (".html", ".htm")) and args.json:
        parser.error("--json does not go with -o FILE.html")
    with replacing_text(args.output) as stream, collector_paused():
        facts = _facts(args)
        if is_page:
            from ..inspection.page import page_of

            stream.write(page_of(facts, Path(args.input).name))
        elif args.json or suffix == ".json":
            stream.write(f"{json.dumps(facts.as_json(), indent=2)}\n")
        else:
            stream.write(f"{Summary(facts)}\n")
    return cli.DONE


def main() -> int:
    parser = _parser()
    return cli.run_command(parser, partial(_show, parser))


if __name__ == "__main__":
    sys.exit(main())
