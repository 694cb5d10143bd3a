"""xdsl-onnx-compile: a model as a shared library, an object file or IREE's .vmfb file."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ..dialects.diagnostics import Error
from ..dialects.functions import entry_function, refers_to_weights
from ..support.files import Kind, note_input
from ..support.progress import logging_progress, waiting
from ..targets.protocol import Options
from ..targets.registry import lower_for, target_named
from ..targets.saving import write_files
from . import cli, plugins, running, specializing
from .output import replacing

_Compiler = Callable[[ModuleOp, Path | None], None]
"""Takes a module, and the file for its weights."""
_replacing = partial(replacing, kind=Kind.COMPILED)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "xdsl-onnx-compile",
        description="Compile a model to a shared library that needs only libc, with a C header.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("input", metavar="FILE", help="a model, text (- is standard input) or .pt2")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="NAME.so",
        help="a library, and NAME.h beside it. NAME.o needs no C compiler; NAME.vmfb is for IREE",
    )
    add(
        "--weights",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="write the weights to this file, which the library maps. For text that names its"
        " weights, the first --weights is the file that has them",
    )
    add("--target", metavar="TRIPLE", help="x86_64-linux-gnu or aarch64-linux-gnu")
    add("--cpu", metavar="NAME", help="such as x86-64-v3 or cortex-a72 (default: this machine's)")
    add(
        "--link",
        action="append",
        default=[],
        metavar="FILE",
        help="link this object, library or flag too, for an extension's C functions",
    )
    add("--to", choices=("torch", "linalg"), help="what IREE is given (default: torch)")
    running.add_iree_arguments(parser)
    specializing.add_arguments(parser)
    plugins.add_argument(parser)
    cli.add_version(parser)
    return parser


def _native(parser: ArgumentParser, args: Namespace) -> _Compiler:
    if args.iree_flag or args.to == "torch":
        parser.error(f"{'--iree-flag' if args.iree_flag else '--to torch'} needs -o NAME.vmfb")
    target = target_named("native")
    from ..targets.native.machine import Machine
    from ..targets.native.pipeline import translate
    from ..targets.native.shipment import Shipment

    machine = Machine.named(args.target, args.cpu)
    for path in args.link:
        note_input(path, Kind.OTHER)

    def compile_(module: ModuleOp, weights: Path | None) -> None:
        shipment = Shipment(args.output, machine, weights, args.link)
        lowered = lower_for(target, module)
        with waiting("compiling"):
            translated = translate(lowered, machine)
        shipment.write(translated, _replacing)

    return compile_


def _iree(parser: ArgumentParser, args: Namespace) -> _Compiler:
    if args.link:
        parser.error("--link needs -o NAME.so")
    target = target_named("iree")
    from ..targets.iree.target import compile_functions

    machine = {"--iree-llvmcpu-target-triple": args.target, "--iree-llvmcpu-target-cpu": args.cpu}
    flags = [f"{flag}={value}" for flag, value in machine.items() if value] + args.iree_flag

    def compile_(module: ModuleOp, weights: Path | None) -> None:
        if weights:
            raise Error("a .vmfb file holds its own weights, so --weights cannot write them")
        lowered = lower_for(target, module, args.to)
        with waiting("compiling with IREE"):
            functions = compile_functions(lowered, Options(seconds=args.iree_seconds), flags)
        compiled = functions[entry_function(lowered).sym_name.data]
        write_files({args.output: [compiled.vmfb()]}, _replacing)

    return compile_


def _compile(parser: ArgumentParser, args: Namespace) -> int:
    backends = {".so": _native, ".o": _native, ".vmfb": _iree}
    if (backend := backends.get(args.output.suffix.lower())) is None:
        parser.error(f"the output must be named *.so, *.o or *.vmfb, not {args.output}")
    if not args.output.parent.is_dir():
        raise Error(f"cannot write {args.output}: there is no folder {args.output.parent}")
    compile_, weights = backend(parser, args), list[Path](args.weights)
    with logging_progress():
        module = specializing.read_as_asked(args)
        if weights and refers_to_weights(module):
            from ..text.weights import attach_weights

            note_input(weights[0], Kind.WEIGHTS)
            attach_weights(module, weights.pop(0))
        if len(weights) > 1:
            parser.error("the weights are written to one file")
        specializing.specialize_as_asked(module, args)
        compile_(module, next(iter(weights), None))
    return cli.DONE


def main() -> int:
    parser = _parser()
    return cli.run_command(parser, partial(_compile, parser))


if __name__ == "__main__":
    sys.exit(main())
