"""xdsl-onnx-run: evaluate a model, or text in either dialect."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from ..dialects.functions import entry_function, inputs_of, outputs_of
from ..interpreter.values import prepare_inputs
from ..loading import read_module
from ..targets.registry import lower_for
from . import cli, plugins, running, specializing
from .array_output import output_lines, save_outputs
from .arrays import add_input_arguments, read_inputs
from .output import replacing_text


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "xdsl-onnx-run",
        description="Run an ONNX model, or MLIR text in the onnx or torch dialect or in linalg.",
        allow_abbrev=False,
    )
    parser.add_argument("input", metavar="FILE", help="a model, text (- is standard input) or .pt2")
    add_input_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE.npz",
        help="save the outputs by name, or the only one as FILE.npy or FILE.pb",
    )
    parser.add_argument(
        "--weights", type=Path, metavar="FILE.safetensors", help="the weights that the text names"
    )
    running.add_backend_arguments(parser)
    running.add_limit_arguments(parser)
    specializing.add_arguments(parser)
    plugins.add_argument(parser)
    cli.add_version(parser)
    return parser


def _run(parser: ArgumentParser, args: Namespace) -> int:
    target, options = running.chosen_target(parser, args)
    module = read_module(args.input, weights=args.weights, bound=specializing.bound_names(args))
    specializing.specialize_as_asked(module, args)
    function = entry_function(module)
    inputs = read_inputs(args.inputs, inputs_of(function))
    lowered = lower_for(target, module, args.to)
    if lowered is not module:  # Bad inputs are refused before the wait for a compiler.
        prepare_inputs(inputs_of(entry_function(lowered)), inputs)
    values = target.compile(lowered, options)(inputs)
    outputs = [(port.name, value) for port, value in zip(outputs_of(function), values)]
    if args.output in (None, "-"):
        with replacing_text("-") as stream:
            stream.writelines(f"{line}\n" for line in output_lines(outputs))
    else:
        save_outputs(dict(outputs), args.output)
    return cli.DONE


def main() -> int:
    parser = _parser()
    return cli.run_command(parser, partial(_run, parser))


if __name__ == "__main__":
    sys.exit(main())
