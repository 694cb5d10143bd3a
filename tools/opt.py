"""xdsl-onnx-opt: read a model or MLIR text, run passes on it, and print it."""

from __future__ import annotations

import gc
import os
import sys
from argparse import ArgumentParser, Namespace

from . import cli


def main() -> int:
    # The collector is stopped for the imports too, which are most of a short run.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        from .opt_flags import OptParser

        parser = OptParser()
        return cli.run_command(
            parser, lambda args: _run(parser, args), lambda: parser.normalize(sys.argv[1:])
        )
    finally:
        if was_enabled:
            gc.enable()


def _run(parser: ArgumentParser, args: Namespace) -> int:
    from ..loading import is_model
    from .opt_driver import Driver

    if not args.emit and args.output.lower().endswith((".so", ".o", ".vmfb")):
        parser.error(f"this command writes text: xdsl-onnx-compile makes {args.output}")
    args.emit = args.emit or ("onnx" if is_model(args.output) else "mlir")
    if args.external_data and args.emit != "onnx":
        parser.error("--external-data goes with --emit onnx")
    if args.split_input_file and (args.weights or args.emit != "mlir"):
        parser.error("--split-input-file goes with neither --weights nor --emit pt2, onnx or llvm")
    if args.cpu and args.emit != "llvm":
        parser.error("--cpu goes with --emit llvm; a pass takes it as an option: cpu=NAME")
    if args.emit in ("onnx", "pt2") and args.output == "-" and sys.stdout and sys.stdout.isatty():
        parser.error(f"--emit {args.emit} writes a binary file, so it needs -o")
    if args.weights and os.path.realpath(args.weights) in map(
        os.path.realpath, (args.input, args.output)
    ):
        parser.error("--weights needs a file of its own")
    return Driver(args).run()


if __name__ == "__main__":
    sys.exit(main())
