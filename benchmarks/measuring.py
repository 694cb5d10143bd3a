"""Time and memory of whole processes."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[object]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

TO_TORCH = ("--convert-torch-onnx-to-torch",)
TO_LINALG = (
    "--torch-onnx-to-torch-backend-pipeline",
    "--torch-backend-to-linalg-on-tensors-backend-pipeline",
)


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:.2f} s, {self.megabytes:.0f} MB"


def tool(name: str) -> Path:
    return Path(sys.executable).with_name(name)


def torch_mlir(model: str, scratch: Path, passes: Sequence[str] = TO_TORCH) -> list[Command]:
    """It refuses these models unless they are upgraded first."""
    imported, upgrade = scratch / "imported.mlir", ["--opset-version", 21, "--temp-dir", scratch]
    return [
        [tool("torch-mlir-import-onnx"), model, *upgrade, "-o", imported],
        [tool("torch-mlir-opt"), imported, *passes, "-o", scratch / "peer.mlir"],
    ]


def script(name: str) -> list[object]:
    """Heavy work gets its own process, since a child's peak memory starts at its parent's."""
    return [sys.executable, Path(__file__).with_name(name)]


def output_of(command: Command) -> str:
    return subprocess.check_output(list(map(str, command)), text=True, env=os.environ | ONE_THREAD)


def cost_of(*commands: Command) -> Cost:
    """Of commands run one after the other: their total time and their highest peak."""
    cpu, peak, start = 0.0, 0.0, time.perf_counter()
    for command in commands:
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(status, process.args)
        cpu, peak = cpu + usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss / 1024)
    return Cost(cpu, time.perf_counter() - start, peak)


def in_turns(runs: int, *contenders: Sequence[Command]) -> list[Cost]:
    """The median cost of each contender. Taking turns spreads the machine's noise over all."""
    rounds = [[cost_of(*commands) for commands in contenders] for _ in range(runs)]
    return [Cost(*map(statistics.median, zip(*costs))) for costs in zip(*rounds)]
