"""Put seeded random graphs through the checker. The exit status is 1 if any has a fault."""

from __future__ import annotations

import sys
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

from random_graphs import random_graph
from tqdm import tqdm

import xdsl_onnx
from xdsl_onnx.checking.comparing.sides import Limits
from xdsl_onnx.checking.models import Settings, check_model
from xdsl_onnx.checking.reports import report, wording
from xdsl_onnx.loading import read_model
from xdsl_onnx.tools.running import (
    add_backend_arguments,
    add_limit_arguments,
    chosen_target,
    limits_of,
)


def check_graph(seed: int, settings: Settings = Settings()) -> tuple[str, list[str]]:  # noqa: B008
    """The verdict, or `refused`, and the report."""
    model, inputs = random_graph(seed)
    try:
        result = check_model(read_model(model), given=inputs, settings=settings)
    except xdsl_onnx.Error as error:
        return "refused", [str(error)]
    return result.verdict, [*report.as_lines(result), wording.obstacle_of(result) or ""]


def _save(seed: int, folder: Path) -> str:
    import numpy as np

    model, inputs = random_graph(seed)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{seed}.onnx").write_bytes(model.SerializeToString())
    np.savez(folder / f"{seed}.npz", **inputs)
    return f"xdsl-onnx-check {folder / str(seed)}.onnx --input {folder / str(seed)}.npz"


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=5000, help="default: 5000")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--save", type=Path, default=Path("build/random"), help="for failures")
    add_backend_arguments(parser)
    add_limit_arguments(parser)
    args = parser.parse_args()
    settings = Settings(limits=Limits(**limits_of(args))).on(*chosen_target(parser, args), args.to)
    flags = f" --backend {args.backend}" + (f" --to {args.to}" if args.to else "")
    verdicts = Counter[str]()
    for seed in tqdm(range(args.first, args.first + args.count), disable=None, unit="graph"):
        verdict, lines = check_graph(seed, settings)
        verdicts[verdict] += 1
        if verdict not in ("agree", "rounding"):
            command = _save(seed, args.save) + flags
            tqdm.write("\n".join([f"seed {seed}: {verdict}", *lines, command, ""]))
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return int(verdicts["agree"] + verdicts["rounding"] < args.count)


if __name__ == "__main__":
    sys.exit(main())
