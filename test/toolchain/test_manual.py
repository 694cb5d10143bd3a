"""The recipes in docs/guides/shipping.md work, and so does the tutorial's last step."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from c_support import build
from test_tutorial import SECTIONS, follow

import xdsl_onnx
from support import assert_same, iota, parse_model

PAGE = (Path(__file__).parents[2] / "docs/guides/shipping.md").read_text("utf-8")


def code_in(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))


@pytest.fixture
def expected(ship):
    """The output on x.npy of model.onnx and model.so, which are all in the current folder."""
    model = parse_model("g (float[n,3,8,8] x) => (y) { c = Conv (x, w)  y = Sigmoid (c) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(iota(2, 3, 2, 2) / 99, "w"))
    ship(model)
    np.save("x.npy", x := iota(1, 3, 8, 8) / 99)
    return xdsl_onnx.run(xdsl_onnx.load(model), [x])[0]


def test_the_commands(expected):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", code_in("sh")], check=True, env=os.environ | {"PATH": path})
    assert_same(np.load("y.npy"), expected)


def test_the_tutorial(tmp_path):
    follow([SECTIONS[0], SECTIONS[-1]], tmp_path)


def test_the_c_program(expected):
    Path("main.c").write_text(code_in("c"))
    assert subprocess.check_output([build("main.c", "model.so")]) == b"0.5\n"


def test_the_python_program(expected):
    exec(code_in("python"), names := {})
    assert_same(names["y"], expected)
