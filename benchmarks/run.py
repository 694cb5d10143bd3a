"""Measure each row of docs/reference/performance.md beside its peer: `run.py [ROW...]`."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean

from measuring import (
    TO_LINALG,
    TO_TORCH,
    Command,
    cost_of,
    in_turns,
    output_of,
    script,
    tool,
    torch_mlir,
)
from published import NAMES

OPT = tool("xdsl-onnx-opt")
INFERENCE_MODELS = ["ppocr_det", "ppocr6_rec", "minilm"]
GROWING = [
    ("chain", 10_000, "nodes"),
    ("split", 1_000, "parts of a Split"),
    ("inserts", 1_000, "SequenceInserts"),
    ("widening", 100, "carried values"),
    ("weighted", 100, "MB of weights"),
]
TENSOR_OP = re.compile(
    r"= torch\.(?!vtensor\.literal|constant).*(-> |to )[^:]*!torch\.vtensor[^:]*$"
)


def published(name: str) -> str:
    return output_of([*script("published.py"), name]).splitlines()[-1]


def generated(kind: str, size: int, path: Path) -> Path:
    output_of([*script("generated.py"), kind, size, path])
    return path


def ours(source: object, scratch: Path, *flags: object, to: str = "torch") -> list[Command]:
    return [[OPT, source, f"--onnx-to-{to}", "-o", scratch / "ours.mlir", *flags]]


def race(scratch: Path) -> Iterator[str]:
    yield from output_of(script("race.py")).splitlines()
    yield from output_of([*script("race.py"), "--threads", 2, "--peers"]).splitlines()


def lowering(scratch: Path) -> Iterator[str]:
    return _lowering([*INFERENCE_MODELS, "piper"], "torch", TO_TORCH, scratch)


def linalg(scratch: Path) -> Iterator[str]:
    return _lowering(INFERENCE_MODELS, "linalg", TO_LINALG, scratch)


def linalg_code(scratch: Path) -> Iterator[str]:
    return _compiled([*INFERENCE_MODELS, "ppocr_cls"], "linalg")


def _lowering(names: list[str], to: str, passes: Sequence[str], scratch: Path) -> Iterator[str]:
    times, memories = [], []
    for name in names:
        model = published(name)
        we, peer = in_turns(3, ours(model, scratch, to=to), torch_mlir(model, scratch, passes))
        times.append(we.cpu / peer.cpu)
        memories.append(we.megabytes / peer.megabytes)
        yield f"{name}: {we}; torch-mlir {peer}"
    time, memory = geometric_mean(times), geometric_mean(memories)
    yield f"time {time:.2f}x (worst {max(times):.2f}x), memory {memory:.2f}x"


def startup(scratch: Path) -> Iterator[str]:
    source, like = (generated(kind, 7, scratch / f"{kind}.mlir") for kind in ("onnx", "arith"))
    we, stock = in_turns(15, ours(source, scratch), [[tool("xdsl-opt"), like]])
    yield f"{we.cpu:.3f} s; xdsl-opt {stock.cpu:.3f} s; {we.cpu / stock.cpu:.2f}x"


def text(scratch: Path) -> Iterator[str]:
    elided = ["--mlir-elide-elementsattrs-if-larger=16"]
    for title, flags in ("with weights", []), ("weights elided", elided):
        reading, both = [], []
        for name in [*INFERENCE_MODELS, "piper"]:
            cost_of(*ours(published(name), scratch, *flags))
            command = [*script("reading.py"), scratch / "ours.mlir"]
            runs = [json.loads(output_of(command)) for _ in range(3)]
            lines, read, write, peer_read, peer_write = map(min, zip(*runs))
            reading.append(peer_read / read)
            both.append((peer_read + peer_write) / (read + write))
            yield f"{name}, {title}: {lines / read:.0f} lines/s; torch-mlir {lines / peer_read:.0f}"
        speeds = geometric_mean(reading), geometric_mean(both)
        yield "{}: {:.2f}x its speed at reading, {:.2f}x with printing".format(title, *speeds)


def chain(scratch: Path) -> Iterator[str]:
    model = generated("chain", 100_000, scratch / "chain.onnx")
    we, peer = in_turns(1, ours(model, scratch), torch_mlir(str(model), scratch))
    yield f"{we}; torch-mlir {peer}; {we.cpu / peer.cpu:.2f}x"


def growth(scratch: Path) -> Iterator[str]:
    for kind, size, unit in GROWING:
        models = [generated(kind, n, scratch / f"{kind}{n}.onnx") for n in (size, 10 * size)]
        small, large = in_turns(3, *(ours(model, scratch) for model in models))
        yield f"{size} {unit}: {small}; ten times that: {large}; {large.cpu / small.cpu:.1f}x"


def huge(scratch: Path) -> Iterator[str]:
    model, target = generated("weighted", 5000, scratch / "huge.onnx"), scratch / "out.safetensors"
    copy = ["cp", "--reflink=never", model.with_suffix(".data"), target]
    rounds = []
    for _ in range(3):
        for commands in ours(model, scratch, "--weights", target), [copy]:
            subprocess.run(["sync"], check=True)
            rounds.append(cost_of(*commands))
            target.unlink()
    we, peer = (sorted(rounds[side::2], key=lambda cost: cost.wall)[1] for side in (0, 1))
    ratio = we.wall / peer.wall
    yield f"{we.wall:.1f} s wall, {we.megabytes:.0f} MB; cp {peer.wall:.1f} s; {ratio:.2f}x"


def language_model(scratch: Path) -> Iterator[str]:
    model, weights = output_of(script("decoder.py")).splitlines()[-1], scratch / "q4.safetensors"
    (cost,) = in_turns(3, ours(model, scratch, "--weights", weights))
    given, written = (path.stat().st_size / 1e6 for path in (Path(f"{model}.data"), weights))
    yield f"{cost}; {given:.0f} MB of weights in, {written:.0f} MB out"


def _inference(*engines: str) -> Iterator[str]:
    ratios = []
    for name in INFERENCE_MODELS:
        seconds = json.loads(output_of([*script("inference.py"), name, *engines]).splitlines()[-1])
        ratios.append(seconds[engines[0]] / seconds[engines[-1]])
        yield f"{name}: " + ", ".join(
            f"{engine} {1000 * s:.1f} ms" for engine, s in seconds.items()
        )
    if len(engines) > 1:
        yield f"{geometric_mean(ratios):.2f}x (worst {max(ratios):.2f}x)"


def interpreter(scratch: Path) -> Iterator[str]:
    yield from _inference("interpreter", "onnxruntime")
    yield from _inference("reference")


def fx(scratch: Path) -> Iterator[str]:
    return _inference("to_fx", "onnx2fx")


def compiled(scratch: Path) -> Iterator[str]:
    return _compiled(NAMES, "torch")


def _compiled(names: Sequence[str], to: str) -> Iterator[str]:
    ratios = []
    for name in names:
        results = json.loads(output_of([*script("compiled.py"), name, to]).splitlines()[-1])
        shown = (x if isinstance(x, str) else f"{1000 * x:.2f} ms" for x in results.values())
        yield f"{name}: " + ", ".join(map(" ".join, zip(results, shown)))
        we, peer = results.values()
        if isinstance(we, float) and isinstance(peer, float):
            ratios.append(we / peer)
    if ratios:
        yield f"{geometric_mean(ratios):.2f}x (worst {max(ratios):.2f}x) where both are right"


def check(scratch: Path) -> Iterator[str]:
    command = [tool("xdsl-onnx-check"), published("minilm")]
    hard, ordinary = in_turns(3, [command], [[*command, "--ordinary"]])
    # CPU time counts the BLAS threads that spin between small products.
    yield f"{hard}; --ordinary {ordinary}"
    yield f"elapsed: {hard.wall:.2f} s; --ordinary {ordinary.wall:.2f} s"


def simplify(scratch: Path) -> Iterator[str]:
    simple, slim = scratch / "simple.onnx", scratch / "slim.onnx"
    for name in NAMES:
        model = published(name)
        we = cost_of([OPT, model, "--onnx-simplify", "-o", simple])
        peer = cost_of([tool("onnxslim"), model, slim])
        given, left, slimmed = output_of([*script("nodes.py"), model, simple, slim]).split()
        yield f"{name}: {given} nodes become {left} in {we}; onnxslim {slimmed} in {peer}"


def size(scratch: Path) -> Iterator[str]:
    def tensor_ops(commands: list[Command]) -> object:
        try:
            cost_of(*commands)
        except subprocess.CalledProcessError:
            return "fails"
        with Path(str(commands[-1][-1])).open() as file:
            # Reading a line of weights whole would add to the peak of every later process.
            lines = [line for line in iter(lambda: file.readline(10_000), "") if "torch." in line]
        return (
            "fails"
            if any('"onnx.' in x for x in lines)
            else sum(bool(TENSOR_OP.search(x)) for x in lines)
        )

    for name in NAMES:
        model = published(name)
        we, peer = tensor_ops(ours(model, scratch)), tensor_ops(torch_mlir(model, scratch))
        yield f"{name}: {we}; torch-mlir {peer}"


ROWS = {
    row.__name__: row
    for row in (
        race,
        lowering,
        startup,
        text,
        chain,
        growth,
        huge,
        language_model,
        interpreter,
        check,
        fx,
        size,
        simplify,
        compiled,
        linalg,
        linalg_code,
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(ROWS):
        sys.exit(f"no row named {unknown.pop()!r}; there are {', '.join(ROWS)}")
    for row in sys.argv[1:] or ROWS:
        print(row, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for line in ROWS[row](Path(folder)):
                print(f"  {line}", flush=True)
