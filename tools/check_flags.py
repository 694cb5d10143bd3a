"""The flags that say how hard to check. xdsl-onnx-opt has them with `check-` in front."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any

from ..support.limits import SAMPLES
from .flag_values import positive_number, tolerance, whole_number

_FOR_PASSES = ("strict", "ordinary", "samples", "seed", "rtol", "atol", "input")


def add_arguments(parser: ArgumentParser, prefix: str = "") -> None:
    """They give `strict`, `ordinary`, `samples`, `rtol` and `atol`, each after the prefix."""
    add = parser.add_argument_group("checking").add_argument
    add(f"--{prefix}strict", action="store_true", help="fail if the check proves little or nothing")
    add(f"--{prefix}ordinary", action="store_true", help="leave out hard values and odd sizes")
    add(
        f"--{prefix}samples",
        type=positive_number,
        metavar="N",
        help=f"how many sets of ordinary inputs to make up (default: {SAMPLES})",
    )
    for flag, kind in (("rtol", "relative"), ("atol", "absolute")):
        purpose = f"{kind} tolerance (default: what rounding explains)"
        add(f"--{prefix}{flag}", type=tolerance, metavar="X", help=purpose)
    if prefix:
        add(
            f"--{prefix}seed",
            type=whole_number,
            metavar="N",
            help="the seed of made-up inputs (default: 0)",
        )
        add(
            f"--{prefix}input",
            action="append",
            metavar="[NAME=]VALUE",
            help="an input, as for xdsl-onnx-run. May be repeated",
        )


def checks_passes(args: Any) -> bool:
    """Each of the flags with a prefix implies --check-numerics."""
    given = [getattr(args, f"check_{name}") for name in _FOR_PASSES]
    return args.check_numerics or any(x is not None and x is not False for x in given)
