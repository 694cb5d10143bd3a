"""`xdsl-onnx-check --accuracy`, for changes that are meant to lose digits."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ..dialects.diagnostics import Error
from ..dialects.dtypes import DType
from ..dialects.functions import entry_function
from ..dialects.onnx.torch_form import adopt_torch_form
from ..dialects.specs import innermost, spec_of
from ..support.limits import SAMPLES
from . import cli, running
from .output import print_lines

_OTHER_FLAGS = ("reproducer", "plot", "rtol", "atol", "strict", "reference")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("changes that lose digits, such as int8").add_argument
    add(
        "--accuracy",
        action="store_true",
        help="give the cosine and signal-to-noise ratio of each output and layer of --lowered",
    )
    add("--min-snr", type=float, metavar="DB", help="fail if an output's ratio is lower")


def check_arguments(parser: ArgumentParser, args: Namespace) -> None:
    if args.min_snr is not None and not args.accuracy:
        parser.error("--min-snr goes with --accuracy")
    if args.accuracy and not args.lowered:
        parser.error("--accuracy needs the changed model, as --lowered FILE")
    for name in _OTHER_FLAGS if args.accuracy else ():
        if getattr(args, name) != parser.get_default(name):
            parser.error(f"--{name} does not go with --accuracy")


def is_narrower(changed: ModuleOp, module: ModuleOp) -> bool:
    return bool(_narrow_types(changed) - _narrow_types(module))


def _narrow_types(module: ModuleOp) -> set[DType]:
    specs = filter(None, (spec_of(type_) for op in module.walk() for type_ in op.result_types))
    return {x for spec in specs if (x := innermost(spec).dtype) and 1 < x.bits <= 16}


def report_accuracy(
    module: ModuleOp,
    changed: ModuleOp | None,
    compiled: Callable[[Sequence[Any]], list[Any]] | None,
    given: Mapping[str, Any],
    args: Namespace,
) -> int:
    """A saved artifact is only `compiled`, so it has no layers to compare."""
    from ..checking.accuracy import measure_accuracy
    from ..checking.comparing.sides import Limits
    from ..checking.reports.accuracy_report import as_json, as_lines

    adopt_torch_form(module)
    adopt_torch_form(changed or module)
    function, limits = entry_function(module), Limits(**running.limits_of(args))
    candidate = changed and entry_function(changed)
    samples = args.samples or SAMPLES
    accuracy = measure_accuracy(function, candidate, given, samples, limits, compiled)
    lines = [json.dumps(as_json(accuracy), indent=2)] if args.json else as_lines(accuracy)
    print_lines(lines)
    for name, output in accuracy.outputs.items():
        if output.lost:
            raise Error(f"output {name!r} differs in {output.lost:,} NaNs or infinities")
        if args.min_snr is not None and not output.snr >= args.min_snr:
            raise Error(f"output {name!r} has {output.snr:.1f} dB, below {args.min_snr:g} dB")
    return cli.DONE
