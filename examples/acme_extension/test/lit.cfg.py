# ruff: noqa: F821  (lit defines `config`)
import os
import sys

import lit.formats

config.name = "acme-onnx"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".onnxtxt"]
config.environment["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
config.environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
config.substitutions += [
    ("xdsl-onnx-opt", "xdsl-onnx-opt --check-strict"),
    ("FileCheck", "filecheck"),
]
