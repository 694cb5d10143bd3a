"""Native code beside onnxruntime, OpenVINO and IREE. It prints a Markdown table."""

import argparse
import json
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from measuring import output_of, script
from workloads import DECODER, NAMES, inputs_of, path_of

Model = Callable[[dict[str, np.ndarray]], list[np.ndarray]]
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
        got.shape == want.shape and np.abs(got - want).max() <= share * np.abs(want).max()
        for got, want in zip(outputs, expected, strict=True)
    )


def race(name: str, engines: list[str], threads: int) -> dict[str, float | str]:
    """Each engine's best time on the clock, in turns, or else why it has none."""
    path, inputs = path_of(name), inputs_of(name)
    expected = onnxruntime(path, 1, optimized=False)(inputs)
    share = 0.08 if "int8" in name else 1e-3  # One code that rounds the other way moves the rest.
    results, models = {}, {}
    for engine in engines:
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


def alone(name: str, engine: str, threads: int) -> list[float]:
    """In a new process: seconds from the file to the first result, and the peak while running."""
    path, inputs, start = path_of(name), inputs_of(name), time.perf_counter()
    (model := ENGINES[engine](path, threads))(inputs)
    ready = time.perf_counter() - start
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    for _ in range(5):
        model(inputs)
    return [ready, megabytes("VmHWM")]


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


def table(names: list[str], peers: list[str], threads: int) -> dict[str, float]:
    def child(*arguments: object) -> object:
        command = [*script("race.py"), "--threads", threads, *arguments]
        return json.loads(output_of(command).splitlines()[-1])

    columns = ["Workload", "onnxruntime", "Native", *peers, "First result", "Memory"]
    print(f"| {' | '.join(columns)} |\n| --- |{' ---: |' * (len(columns) - 1)}")
    ratios = {}
    for name in names:
        seconds = child("--one", name, "--peers", *peers)
        unit = seconds.pop("onnxruntime")
        shown = [x if isinstance(x, str) else f"{x / unit:.2f}×" for x in seconds.values()]
        (ready, memory), (_, theirs) = (child("--one", name, "--alone", x) for x in [*ENGINES][:2])
        cells = [name, f"{unit * 1e3:.3g} ms", *shown, f"{ready:.1f} s", f"{memory / theirs:.2f}×"]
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
    parser.add_argument("--one", help=argparse.SUPPRESS)
    parser.add_argument("--alone", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.alone:
        print(json.dumps(alone(args.one, args.alone, args.threads)))
    elif args.one:
        print(json.dumps(race(args.one, ["native", "onnxruntime", *args.peers], args.threads)))
    else:
        names = [name for name in (*NAMES, *DECODER) if re.search(args.k, name)]
        ratios = table(names, args.peers, args.threads)
        if args.chart:
            chart(ratios, args.chart)


if __name__ == "__main__":
    main()
