"""Put seeded random graphs through the checker. The exit status is 1 if any has a fault."""

from __future__ import annotations

import os
import signal
import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from random_graphs import random_graph
from tqdm import tqdm

import xdsl_onnx
from xdsl_onnx.checking.comparing.sides import Limits
from xdsl_onnx.checking.comparing.tolerance import compare
from xdsl_onnx.checking.models import Settings, check_model
from xdsl_onnx.checking.reports import report, wording
from xdsl_onnx.loading import read_model
from xdsl_onnx.tools.running import (
    add_backend_arguments,
    add_limit_arguments,
    chosen_target,
    limits_of,
)

_SECONDS = 120
Verdict = tuple[str, list[str]]
"""That of the checker, `refused` or `crashed`, and the report."""


def check_graph(seed: int, settings: Settings = Settings(), is_wide: bool = False) -> Verdict:  # noqa: B008
    model, inputs = random_graph(seed, is_wide)
    try:
        result = check_model(read_model(model), given=inputs, settings=settings)
    except xdsl_onnx.Error as error:
        return "refused", [str(error)]
    return result.verdict, [*report.as_lines(result), wording.obstacle_of(result) or ""]


def native_switches(seed: int) -> dict[str, str]:
    """Each vector width in turn, with a guard page at one end of each buffer."""
    return {
        "XDSL_ONNX_VECTOR_BITS": ("128", "256", "512")[seed % 3],
        "XDSL_ONNX_GUARD": ("end", "start")[seed % 2],
    }


def check_native_graph(seed: int, settings: Settings, threads: int) -> Verdict:
    """The checker, which is slower, is asked only if the outputs differ."""
    model, inputs = random_graph(seed, is_wide=True)
    module = read_model(model)
    with patch.dict(os.environ, native_switches(seed)):
        try:
            actual = xdsl_onnx.compile(module, "native", threads=threads)(inputs)
        except xdsl_onnx.Error as error:
            return "refused", [str(error)]
        pairs = zip(actual, xdsl_onnx.run(module, inputs), strict=True)
        if not any(compare(*pair, settings.tolerance).is_wrong for pair in pairs):
            return "agree", []
        verdict, lines = check_graph(seed, settings, is_wide=True)
    if verdict == "agree":
        return "fault", ["the outputs were wrong, but right when it was compiled and run again"]
    return verdict, lines


def _in_time(check: Callable[[int], Verdict], seed: int) -> Verdict:
    signal.alarm(_SECONDS)
    return check(seed)


def _verdicts(check: Callable[[int], Verdict], seeds: Iterable[int]) -> Iterator[Verdict]:
    """In a child process, which may crash or hang."""
    child = ProcessPoolExecutor(1)
    for seed in seeds:
        try:
            yield child.submit(_in_time, check, seed).result()
        except Exception as error:
            yield "crashed", str(error.__cause__ or error).splitlines()[-12:]
            child.shutdown()
            child = ProcessPoolExecutor(1)
    child.shutdown()


def _save(seed: int, folder: Path, is_native: bool) -> str:
    model, inputs = random_graph(seed, is_wide=is_native)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{seed}.onnx").write_bytes(model.SerializeToString())
    np.savez(folder / f"{seed}.npz", **inputs)
    switches = [f"{name}={value}" for name, value in native_switches(seed).items() if is_native]
    command = f"xdsl-onnx-check {folder / str(seed)}.onnx --input {folder / str(seed)}.npz"
    return " ".join([*switches, command])


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=5000, help="default: 5000")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--save", type=Path, default=Path("build/random"), help="for failures")
    add_backend_arguments(parser)
    add_limit_arguments(parser)
    args = parser.parse_args()
    if is_native := args.backend == "native":
        args.threads = args.threads or 2
    settings = Settings(limits=Limits(**limits_of(args))).on(*chosen_target(parser, args), args.to)
    flags = f" --backend {args.backend}" + (f" --to {args.to}" if args.to else "")
    flags += f" --threads {args.threads}" if args.threads else ""
    verdicts = Counter[str]()
    seeds = range(args.first, args.first + args.count)
    check = partial(check_native_graph, threads=args.threads) if is_native else check_graph
    check = partial(check, settings=settings)
    for (verdict, lines), seed in zip(
        _verdicts(check, tqdm(seeds, disable=None, unit="graph")), seeds
    ):
        verdicts[verdict] += 1
        if verdict not in ("agree", "rounding"):
            command = _save(seed, args.save, is_native) + flags
            tqdm.write("\n".join([f"seed {seed}: {verdict}", *lines, command, ""]))
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return int(verdicts["agree"] + verdicts["rounding"] < args.count)


if __name__ == "__main__":
    sys.exit(main())
