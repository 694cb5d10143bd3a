"""Seconds for one run on IREE of our text and of a peer's: `compiled.py NAME torch|linalg`.

It prints JSON. A pipeline that fails, or disagrees with onnxruntime, has a word for its time.
"""

import json
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from inference import Inputs, Run, best_seconds, inputs_for, onnxruntime
from iree import runtime
from measuring import TO_LINALG, cost_of, tool, torch_mlir
from published import model_path
from xdsl.dialects.func import FuncOp

import xdsl_onnx
from xdsl_onnx.dialects.functions import entry_function
from xdsl_onnx.support.limits import IREE_SECONDS
from xdsl_onnx.targets.iree.processes import NotCompiled, RunFailed, Runtime, compile_text
from xdsl_onnx.targets.iree.target import Compiled
from xdsl_onnx.targets.protocol import Crashed


def imported_by_iree(path: Path) -> str:
    """With the upgrade that IREE's guide advises for a model below opset 17."""
    opsets = onnx.load(path).opset_import
    opset = max(each.version for each in opsets if each.domain in ("", "ai.onnx"))
    upgrade = ["--opset-version", 17] if opset < 17 else []
    with tempfile.TemporaryDirectory() as folder:
        cost_of([tool("iree-import-onnx"), path, *upgrade, "-o", text := Path(folder, "m.mlir")])
        return text.read_text(encoding="utf-8")


def lowered_by_torch_mlir(path: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        cost_of(*(commands := torch_mlir(str(path), Path(folder), TO_LINALG)))
        return Path(commands[-1][-1]).read_text(encoding="utf-8")


PEERS = {
    "torch": ("iree-import-onnx", imported_by_iree),
    "linalg": ("torch-mlir", lowered_by_torch_mlir),
}


def agree(outputs: list[np.ndarray], expected: list[np.ndarray]) -> bool:
    return all(
        got.shape == want.shape and np.allclose(got, want, 1e-3, 1e-3 * np.abs(want).max() + 1e-5)
        for got, want in zip(outputs, expected, strict=True)
    )


def checked_run(text: str, like: FuncOp, inputs: Inputs, expected: list[np.ndarray]) -> Run | str:
    """The first run is in a child process, which wrong code may crash."""
    name = re.search(r'func\.func @"?([^"(]+)', text)[1]
    try:
        binary = compile_text(text, [], IREE_SECONDS)
        outputs = Compiled(like, name, Runtime(binary, 1, IREE_SECONDS))(inputs)
    except NotCompiled:
        return "not compiled"
    except (RunFailed, Crashed):
        return "fails"
    if not agree(outputs, expected):
        return "wrong"
    function = runtime.load_vm_flatbuffer(binary, driver="local-sync")[name]
    return partial(function, *inputs.values())


def seconds(name: str, to: str) -> dict[str, float | str]:
    path, inputs = model_path(name), inputs_for(name)
    lowered = xdsl_onnx.lower(xdsl_onnx.load(path), to=to)
    signature = entry_function(lowered)
    check = partial(
        checked_run, like=signature, inputs=inputs, expected=onnxruntime(path, inputs)()
    )
    pipelines = {"ours": check(xdsl_onnx.to_text(lowered))}
    peer, text_of = PEERS[to]
    try:
        pipelines[peer] = check(text_of(path))
    except subprocess.CalledProcessError:
        pipelines[peer] = "not lowered"
    return pipelines | best_seconds({name: run for name, run in pipelines.items() if callable(run)})


if __name__ == "__main__":
    print(json.dumps(seconds(*sys.argv[1:])))
