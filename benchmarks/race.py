"""Native code beside onnxruntime, OpenVINO and IREE. It prints a Markdown table."""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import TypeVar

import numpy as np
from measuring import ONE_THREAD
from workloads import DECODER, NAMES, inputs_of, path_of

Model = Callable[[dict[str, np.ndarray]], list[np.ndarray]]
Result = TypeVar("Result")
ROUNDS, ROUND_SECONDS = 4, 0.25


def ours(backend: str, path: Path, threads: int) -> Model:
    import xdsl_onnx

    return xdsl_onnx.compile(xdsl_onnx.load(path), backend=backend, threads=threads)


def onnxruntime(path: Path, threads: int, optimized: bool = True) -> Model:
    import onnxruntime as runtime

    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    if not optimized:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return partial(runtime.InferenceSession(path, options).run, None)


def openvino(path: Path, threads: int) -> Model:
    sys.modules["openvino_telemetry"] = None  # So that it reports nothing home.
    import openvino as runtime

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    model = runtime.Core().compile_model(path, "CPU", settings)
    return lambda inputs: list(model(inputs).values())


ENGINES = {
    "native": partial(ours, "native"),
    "onnxruntime": onnxruntime,
    "OpenVINO": openvino,
    "IREE": partial(ours, "iree"),
}


def agrees(outputs: list[np.ndarray], expected: list[np.ndarray], share: float) -> bool:
    return all(
        got.shape == want.shape and np.abs(got - want).max() <= share * np.abs(want).max() + 1e-5
        for got, want in zip(outputs, expected, strict=True)
    )


def race(name: str, engines: list[str], threads: int) -> dict[str, float | str]:
    """Each engine's best time on the clock, in turns, or else why it has none."""
    path, inputs = path_of(name), inputs_of(name)
    expected = onnxruntime(path, 1, optimized=False)(inputs)
    share = 0.08 if "int8" in name else 1e-3  # One code that rounds the other way moves the rest.
    results, models = {}, {}
    for engine in engines:
        if engine == "IREE" and name in DECODER:
            results[engine] = "not tried"
            continue
        try:
            model = ENGINES[engine](path, threads)
            is_right = agrees(model(inputs), expected, share) or engine == "onnxruntime"
        except Exception:
            if engine == "native":
                raise
            results[engine] = "fails"
            continue
        results[engine] = float("inf") if is_right else "differs"
        models |= {engine: model} if is_right else {}
    for engine, model in [*models.items()] * ROUNDS:
        time.sleep(0.2 * (threads > 1))  # Until the last engine's threads stop spinning.
        end = time.perf_counter() + ROUND_SECONDS
        while (start := time.perf_counter()) < end:
            model(inputs)
            results[engine] = min(results[engine], time.perf_counter() - start)
    return results


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def first_result(name: str, library: Path, threads: int) -> float:
    """Seconds from the file, in a new process. It also saves the library."""
    import xdsl_onnx.targets.native.target  # noqa: F401

    path, inputs, start = path_of(name), inputs_of(name), time.perf_counter()
    (model := ours("native", path, threads))(inputs)
    seconds = time.perf_counter() - start
    model.save(library)
    return seconds


def memory(name: str, library: Path | None, threads: int) -> float:
    """The peak while the saved library, or else onnxruntime, runs in a new process."""
    import xdsl_onnx

    inputs, before = inputs_of(name), megabytes("VmRSS")
    if library:
        model = xdsl_onnx.load_compiled(library, threads=threads)
    else:
        model = onnxruntime(path_of(name), threads)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    for _ in range(5):
        model(inputs)
    return megabytes("VmHWM") - before


def chart(ratios: dict[str, float], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(7, 0.9 + 0.27 * len(ratios)), layout="constrained")
    axes.bar_label(axes.barh(list(ratios), list(ratios.values())), fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(xlabel="Time of native code over onnxruntime's (less is faster)", xlim=(0, 1.2))
    figure.savefig(path, metadata={"Date": None})


def in_new_process(function: Callable[..., Result], *arguments: object) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def table(names: list[str], peers: list[str], threads: int) -> dict[str, float]:
    columns = ["Workload", "onnxruntime", "Native", *peers, "First result", "Memory"]
    print(f"| {' | '.join(columns)} |\n| --- |{' ---: |' * (len(columns) - 1)}")
    ratios = {}
    for name in names:
        seconds = in_new_process(race, name, ["native", "onnxruntime", *peers], threads)
        unit = seconds.pop("onnxruntime")
        shown = [x if isinstance(x, str) else f"{x / unit:.2f}×" for x in seconds.values()]
        with tempfile.TemporaryDirectory() as folder:
            ready = in_new_process(first_result, name, library := Path(folder, "m.so"), threads)
            own, theirs = (in_new_process(memory, name, x, threads) for x in (library, None))
        cells = [name, f"{unit * 1e3:.3g} ms", *shown, f"{ready:.1f} s", f"{own / theirs:.2f}×"]
        print(f"| {' | '.join(cells)} |", flush=True)
        ratios[name] = seconds["native"] / unit
    if raced := [ratios[name] for name in names if name not in DECODER]:
        print(f"\nGeometric mean without the decoder: {geometric_mean(raced):.2f}×")
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", metavar="REGEX", help="only these workloads")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--peers", nargs="*", choices=[*ENGINES][2:], default=[*ENGINES][2:])
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    args = parser.parse_args()
    os.environ.update(ONE_THREAD)
    names = [name for name in (*NAMES, *DECODER) if re.search(args.k, name)]
    ratios = table(names, args.peers, args.threads)
    if args.chart:
        chart(ratios, args.chart)


if __name__ == "__main__":
    main()
