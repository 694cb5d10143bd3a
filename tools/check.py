"""xdsl-onnx-check: is the lowering right, and if not, where?"""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ..checking.artifacts import running_artifact, take_signature
from ..checking.comparing.sides import Limits
from ..checking.comparing.tolerance import Tolerance
from ..checking.models import Settings, check_model
from ..checking.reports import report, wording
from ..checking.reports.json_report import as_json
from ..checking.results import Result
from ..dialects.diagnostics import Diagnostic, Error, warn
from ..loading import read_module
from ..support.collector import collector_paused
from ..support.limits import SAMPLES
from ..support.progress import logging_progress
from ..targets.artifacts import backend_of
from ..targets.registry import INTERPRETER, compile_for
from . import artifacts, check_accuracy, check_flags, cli, plugins, running, specializing
from .arrays import add_input_arguments, read_model_inputs
from .check_reference import reference_engine
from .output import print_lines, replacing, replacing_text
from .reporting import Reporter


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "xdsl-onnx-check",
        description="Lower a model, run it before and after, and find the node where they differ."
        " Inputs that are not given are made up. The exit status is 1 if there is a fault.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("input", metavar="MODEL", help="an ONNX model, or MLIR text in the onnx dialect")
    add(
        "--lowered",
        metavar="FILE",
        help="check this text, changed model, .so or .vmfb instead of lowering the model",
    )
    add("--weights", type=Path, metavar="FILE", help="the weights of text or of a library")
    add_input_arguments(parser)
    check_flags.add_arguments(parser)
    add(
        "--reference",
        choices=("interpreter", "onnxruntime"),
        default="interpreter",
        help="what runs the model (default: interpreter)",
    )
    running.add_backend_arguments(parser)
    add("--json", action="store_true", help="print the result as JSON")
    add("--reproducer", metavar="OUT.mlir", help="write the faulty node as a lit test that fails")
    add("--plot", metavar="OUT.png", help="draw each node's error, as .png, .svg or .pdf")
    check_accuracy.add_arguments(parser)
    running.add_limit_arguments(parser)
    specializing.add_arguments(parser)
    plugins.add_argument(parser)
    cli.add_version(parser)
    return parser


def _settings(module: ModuleOp, args: Namespace) -> Settings:
    return Settings(
        Tolerance(args.rtol, args.atol),
        Limits(**running.limits_of(args)),
        args.samples or SAMPLES,
        reference_engine(module, args),
        is_hard=not args.ordinary,
    )


def _write_reproducer(
    result: Result, settings: Settings, parser: ArgumentParser, args: Namespace
) -> None:
    from ..checking.reports.reproducer import reproducer

    names = ("rtol", "atol", "seed", "samples", "reference", "backend", "device", "to", "threads")
    changed = [name for name in names if getattr(args, name) != parser.get_default(name)]
    flags = [f"--{name}={getattr(args, name)}" for name in changed]
    flags += [f"--iree-flag={flag}" for flag in args.iree_flag]
    reference = settings.reference and settings.reference._replace(run_whole=None)
    text = reproducer(result, bool(args.lowered), settings._replace(reference=reference), flags)
    with replacing_text(args.reproducer) as stream:
        stream.write(text)


def _check(parser: ArgumentParser, args: Namespace) -> int:
    check_accuracy.check_arguments(parser, args)
    artifact = None
    if args.lowered and backend_of(args.lowered):
        artifact = artifacts.load_as_asked(parser, args, args.lowered, ())
        vars(args).update(lowered=None, weights=None)  # The rest is a check of its backend.
    target, options = running.chosen_target(parser, args)
    if args.plot:
        from ..checking.reports.plot import require_matplotlib

        require_matplotlib()
    weights = None if args.lowered else args.weights
    module = specializing.read_as_asked(args, weights)
    specializing.specialize_as_asked(module, args)
    try:
        read = partial(read_module, weights=args.weights, trusted=args.trusted)
        lowered = read(args.lowered) if args.lowered else None
    except Error as error:
        Reporter(args.lowered).report(error.diagnostics)
        return cli.FAILED
    if artifact:
        take_signature(module, artifact.inputs, artifact.outputs)
    given = read_model_inputs(args.inputs, module)
    if args.accuracy:
        compiled = artifact and artifact.call
        if lowered is not None and (args.backend != INTERPRETER or args.to):
            compiled = compile_for(target, lowered, options, args.to)
        return check_accuracy.report_accuracy(module, lowered, compiled, given, args)
    settings = _settings(module, args).on(target, options, args.to)
    with collector_paused(), logging_progress():
        used = running_artifact(settings, artifact.path, artifact.call) if artifact else settings
        result = check_model(module, lowered, given, used)
    _print(result, args.json)
    if result.fault and lowered is not None and check_accuracy.is_narrower(lowered, module):
        advice = "this file has narrower types than the model: --accuracy measures what that loses"
        Reporter(args.lowered).report([Diagnostic(advice, severity="note")])
    if args.plot and (trial := result.telling):
        from ..checking.reports.plot import draw

        with replacing(args.plot) as file:
            format_ = Path(args.plot).suffix[1:].lower() or "png"
            draw(result.comparison, trial, Path(args.input).name, file, format_)
    if args.reproducer and result.verdict == "fault":
        _write_reproducer(result, settings, parser, args)
    if reason := wording.obstacle_of(result):
        raise Error(f"nothing was checked: {reason}")
    if args.strict and (shortfalls := _shortfalls(result)):
        raise Error(f"the check is incomplete: {wording.first_few(shortfalls, '; ')}")
    return cli.FAILED if result.verdict == "fault" else cli.DONE


def _shortfalls(result: Result) -> list[str]:
    gaps = wording.gaps_in(result.coverage()) if result.is_passing else []
    return [*(f"{gap} never ran" for gap in gaps), *wording.warnings_of(result)]


def _print(result: Result, is_json: bool) -> None:
    lines = [json.dumps(as_json(result), indent=2)] if is_json else report.as_lines(result)
    print_lines(lines)
    for warning in wording.warnings_of(result):
        warn(Diagnostic(warning))


def main() -> int:
    parser = _parser()
    return cli.run_command(parser, partial(_check, parser))


if __name__ == "__main__":
    sys.exit(main())
