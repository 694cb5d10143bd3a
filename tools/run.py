"""xdsl-onnx-run: evaluate a model, or text in either dialect."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ..dialects.diagnostics import Error
from ..dialects.functions import entry_function, inputs_of, outputs_of
from ..interpreter.values import prepare_inputs
from ..targets.artifacts import backend_of
from ..targets.protocol import Executable
from ..targets.registry import INTERPRETER, able_to_run, lower_for
from . import artifacts, cli, plugins, running, specializing
from .array_output import output_lines, save_outputs
from .arrays import add_input_arguments, read_inputs, read_model_inputs
from .output import print_lines

Outputs = list[tuple[str, Any]]


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "xdsl-onnx-run",
        description="Run an ONNX model, or MLIR text of any stage.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "input", metavar="FILE", help="a model, text (- is stdin), .pt2, .so or .vmfb"
    )
    add_input_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE.npz",
        help="save the outputs by name, or the only one as FILE.npy or FILE.pb",
    )
    parser.add_argument(
        "--save",
        action="append",
        default=[],
        metavar="NAME",
        help="also give this inner value, or this node's results; * matches any text",
    )
    parser.add_argument(
        "--find-nan",
        action="store_true",
        help="name the first node that makes a NaN or an infinity, in place of the outputs",
    )
    parser.add_argument(
        "--weights", type=Path, metavar="FILE", help="the weights of text or of a library"
    )
    parser.add_argument(
        "--time",
        action="store_true",
        help="print the time of a call, not the outputs. Inputs that are not given are made up",
    )
    parser.add_argument(
        "--profile",
        action="store_true",
        help="as --time, for each kernel of native code, with its nodes, GFLOP/s and GB/s",
    )
    running.add_backend_arguments(parser)
    running.add_limit_arguments(parser)
    specializing.add_arguments(parser)
    plugins.add_argument(parser)
    cli.add_version(parser)
    return parser


def _run(parser: ArgumentParser, args: Namespace) -> int:
    if (args.time or args.profile) and (args.output or args.find_nan):
        parser.error("--time and --profile go with neither -o nor --find-nan")
    if args.profile:
        if args.backend not in (INTERPRETER, "native"):
            parser.error("--profile is for --backend native")
        args.backend = "native"
    if backend_of(args.input):
        return _run_artifact(parser, args)
    target, options = running.chosen_target(parser, args)
    module = specializing.read_as_asked(args, args.weights)
    specializing.specialize_as_asked(module, args)
    target = able_to_run(target, module)
    if args.save:
        from ..transforms.cutting import add_outputs

        add_outputs(module, args.save)
    function = entry_function(module)
    inputs = read_model_inputs(args.inputs, module)

    def run() -> Outputs:
        lowered = lower_for(target, module, args.to)
        if lowered is not module:  # Bad inputs are refused before the wait for a compiler.
            prepare_inputs(inputs_of(entry_function(lowered)), inputs)
        values = target.compile(lowered, options)(inputs)
        return [(port.name, value) for port, value in zip(outputs_of(function), values)]

    def compiled() -> Executable:
        return target.compile(lower_for(target, module, args.to), options)

    if args.profile:
        from .run_timing import profile_lines

        print_lines(profile_lines(lower_for(target, module), function, inputs, options))
        return cli.DONE
    if args.time:
        from .run_timing import timing_line

        print_lines([f"{target.title}: {timing_line(compiled, function, inputs, args.seed)}"])
        return cli.DONE
    if args.find_nan:
        return _find_nan(module, inputs, run, args)
    return _give(run(), args)


def _run_artifact(parser: ArgumentParser, args: Namespace) -> int:
    need_the_model = ("to", "shape", "dim", "bind", "keep_input", "save", "find_nan", "profile")
    artifact = artifacts.load_as_asked(parser, args, args.input, need_the_model)
    inputs = read_inputs(args.inputs, artifact.inputs)
    if args.time:
        from .run_timing import call_time

        print_lines([call_time(artifact.call, artifact.declaration(), inputs, args.seed)])
        return cli.DONE
    values = artifact.call(inputs)
    return _give([(port.name, value) for port, value in zip(artifact.outputs, values)], args)


def _give(outputs: Outputs, args: Namespace) -> int:
    if args.output in (None, "-"):
        print_lines(output_lines(outputs))
    else:
        save_outputs(dict(outputs), args.output)
    return cli.DONE


def _find_nan(
    module: ModuleOp, inputs: dict[str, Any], run: Callable[[], Outputs], args: Namespace
) -> int:
    """Only the interpreter shows inner values. Another backend is judged by its outputs."""
    from ..checking.comparing.sides import Limits
    from ..checking.non_finite import as_lines, kinds_in, search

    found = search(module, inputs, Limits(**running.limits_of(args)))
    is_finite = not (found.finding or found.bad_outputs)
    is_saved, is_compiled = args.output not in (None, "-"), args.backend != INTERPRETER or args.to
    outputs = run() if is_saved or (is_finite and is_compiled) else []
    if is_saved:
        save_outputs(dict(outputs), args.output)
    for name, value in outputs if is_finite else ():
        if kinds := kinds_in([value]):
            place = f"output {name!r} has {' and '.join(kinds)} on this backend"
            raise Error(f"{place}, but not on the interpreter: xdsl-onnx-check finds the node")
    print_lines(as_lines(found))
    return cli.DONE if is_finite else cli.FAILED


def main() -> int:
    parser = _parser()
    return cli.run_command(parser, partial(_run, parser))


if __name__ == "__main__":
    sys.exit(main())
