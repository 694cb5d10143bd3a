"""The flags that say how a module is run."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..interpreter.resources import MAX_MEMORY, MAX_TRIPS
from ..support.limits import IREE_SECONDS
from ..targets.protocol import Options, Target
from ..targets.registry import INTERPRETER, target_named, target_names
from .flag_values import byte_count, positive_number, whole_number


def add_backend_arguments(parser: ArgumentParser) -> None:
    """They give `backend` and `iree_seconds`, and `to`, `device` and `threads`, or None."""
    parser.add_argument(
        "--backend",
        default=INTERPRETER,
        metavar="NAME",
        help="what runs it: numpy (the interpreter, and the default), native, torch or iree",
    )
    parser.add_argument(
        "--to", choices=("torch", "linalg"), help="how far a model is lowered before it is run"
    )
    parser.add_argument("--device", help="PyTorch's device, such as cuda (default: cpu)")
    add_threads_argument(parser)
    add_iree_arguments(parser)


def add_threads_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=positive_number, metavar="N", help="how many threads the backend may use"
    )


def add_iree_arguments(parser: ArgumentParser) -> None:
    """They give `iree_flag` and `iree_seconds`."""
    parser.add_argument(
        "--iree-flag",
        action="append",
        default=[],
        metavar="FLAG",
        help="give this to IREE's compiler. May be repeated",
    )
    parser.add_argument(
        "--iree-seconds",
        type=whole_number,
        default=IREE_SECONDS,
        metavar="N",
        help=f"the time that IREE has to compile, and again to run (default: {IREE_SECONDS})",
    )


def chosen_target(parser: ArgumentParser, args: Namespace) -> tuple[Target, Options]:
    """What the flags for the backend and the limits ask for."""
    if args.backend not in (names := target_names()):
        parser.error(f"--backend must be one of {', '.join(names)}, not {args.backend!r}")
    target = target_named(args.backend)
    if args.device and not target.has_devices:
        parser.error("--device needs --backend torch")
    if args.to and args.to not in target.stages:
        parser.error(f"--backend {args.backend} does not run {args.to}")
    if args.iree_flag and not target.takes_iree_flags:
        parser.error("--iree-flag needs --backend iree")
    options = Options(
        args.threads, args.device or "cpu", args.seed, args.max_memory, args.max_trips
    )
    return target, options._replace(seconds=args.iree_seconds, iree_flags=args.iree_flag)


def add_limit_arguments(parser: ArgumentParser) -> None:
    """They give `max_memory`, `max_trips` and `seed`."""
    parser.add_argument(
        "--max-memory",
        type=byte_count,
        default=MAX_MEMORY,
        metavar="BYTES",
        help=f"the most that the interpreter's values may take (default: {MAX_MEMORY >> 30}G)",
    )
    parser.add_argument(
        "--max-trips",
        type=whole_number,
        default=MAX_TRIPS,
        metavar="N",
        help=f"the most trips of all the interpreter's loops together (default: {MAX_TRIPS})",
    )
    parser.add_argument(
        "--seed",
        type=whole_number,
        default=0,
        metavar="N",
        help="the seed of random numbers (default: 0)",
    )


def limits_of(args: Namespace) -> dict[str, int]:
    """The keywords for `interpreter.run`."""
    return {"max_memory": args.max_memory, "max_trips": args.max_trips, "seed": args.seed}
