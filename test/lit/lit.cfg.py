# ruff: noqa: F821  (lit defines `config`)
import os
import sys
from pathlib import Path

import lit.formats

config.name = "xdsl-onnx"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".onnxtxt"]
config.excludes = ["Inputs"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(Path(__file__).parents[2] / "build" / "lit")
config.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
config.environment["XDSL_ONNX_TRACEBACK"] = "1"
config.environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")

# Every pass in every test is also checked by running it, and a check that proves nothing fails.
# `%unchecked-opt` is the plain driver.
config.substitutions += [
    (r"(?<![\w/.-])xdsl-onnx-opt(?![\w.:-])", "xdsl-onnx-opt --check-strict"),
    ("%unchecked-opt", "xdsl-onnx-opt"),
    (r"\bFileCheck\b", "filecheck"),
]
