"""Builds C programs against a compiled model, and runs them here or under qemu."""

import io
import os
import subprocess
from pathlib import Path

import numpy as np

from xdsl_onnx.dialects import dtypes

PROGRAMS = Path(__file__).parents[1] / "toolchain"
STRICT = ["-Wall", "-Wextra", "-Werror"]


def build(source, *objects, compiler="cc"):
    """A program beside the first of `objects`, which has the header."""
    folder = Path(objects[0]).resolve().parent
    program, paths = folder / Path(source).stem, [Path(path).resolve() for path in objects]
    command = [compiler, *STRICT, f"-I{folder}", source, *paths, "-lm", "-pthread", "-o", program]
    subprocess.run(command, check=True)
    return program


def emulator(architecture, cpu):
    """The start of a command. Debian keeps another architecture's libc under /usr."""
    root = f"/usr/{architecture}-linux-gnu"
    return [f"qemu-{architecture}", "-cpu", cpu, *(["-L", root] if os.path.isdir(root) else [])]


def drive(command, inputs):
    """The outputs of driver.c. Raises `RuntimeError` with its status and message."""
    given = io.BytesIO()
    for x in inputs:
        head = [dtypes.from_numpy(x.dtype).onnx_code, x.nbytes, x.ndim, *x.shape]
        given.write(np.array(head, np.int64).tobytes() + x.tobytes())
    done = subprocess.run(command, input=given.getvalue(), capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{done.returncode}: {done.stderr.decode().strip()}")
    made, outputs = io.BytesIO(done.stdout), []
    while head := made.read(24):
        code, size, rank = np.frombuffer(head, np.int64).tolist()
        shape = np.frombuffer(made.read(8 * rank), np.int64)
        dtype = dtypes.BY_ONNX_CODE[code].numpy
        outputs.append(np.frombuffer(made.read(size), dtype).reshape(shape))
    return outputs
