"""What xdsl-onnx-opt's --check flags ask of the checker."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from ..checking.comparing.tolerance import Tolerance
from ..checking.passes import LIMITS, PassCheck
from ..dialects.functions import Port
from ..support.limits import SAMPLES


def pass_check(args: Namespace) -> PassCheck:
    def given(ports: Sequence[Port]) -> dict[str, Any]:
        if not args.check_input:
            return {}
        from .arrays import read_inputs

        return read_inputs(args.check_input, ports)

    return PassCheck(
        is_strict=args.check_strict,
        is_hard=not args.check_ordinary,
        samples=args.check_samples or SAMPLES,
        tolerance=Tolerance(args.check_rtol, args.check_atol),
        limits=LIMITS._replace(seed=args.check_seed or 0),
        given=given,
    )
