"""xDSL's dataclasses behave the same when their methods are compiled late."""

import subprocess
import sys

SCRIPT = """
import dataclasses, pytest
before = dict(vars(dataclasses))
import xdsl_onnx.tools
assert vars(dataclasses) == before
from xdsl.ir.affine import AffineConstantExpr as Constant
from xdsl.utils.lexer import Input
assert Constant(1) == Constant(value=1) != Constant(2)
assert hash(Constant(1)) == hash((1,)) and repr(Constant(1)) == "AffineConstantExpr(value=1)"
assert Input("abc", "name").len == 3
with pytest.raises(dataclasses.FrozenInstanceError):
    Constant(1).value = 2
with pytest.raises(TypeError, match="missing 1 required"):
    Constant()
"""


def test_dataclasses_work_and_the_standard_library_is_left_as_it_was():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
