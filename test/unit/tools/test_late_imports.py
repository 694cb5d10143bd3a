"""What is put off to start quickly changes no result."""

import subprocess
import sys

import pytest

from xdsl_onnx.dialects.onnx.schema import versions_of
from xdsl_onnx.lowering.torch.rules import registry

LOWERS_ONE_OP = """
import sys, xdsl_onnx.tools.opt as opt
opt.main()
print(*sys.modules)
"""


@pytest.mark.parametrize("opset", ["", "attributes {onnx.opset = 11}"])
def test_only_the_rules_that_are_needed_are_imported(opset):
    type_ = "tensor<2x2x2xf32>"
    text = f"""func.func @f(%x: {type_}) -> {type_} {opset} {{
      %y = "onnx.Hardmax"(%x) {{axis = 1 : si64}} : ({type_}) -> {type_}
      return %y : {type_}
    }}"""
    command = [sys.executable, "-c", LOWERS_ONE_OP, "--onnx-to-torch"]
    words = subprocess.check_output(command, input=text, text=True).split()
    assert ("!torch.vtensor<[2,4],f32>" in words) == bool(opset)
    assert not {"xdsl_onnx.lowering.rules.resize", "importlib.metadata"} & set(words)


def test_no_upgrade_is_missed_by_importing_them_late():
    registry._RULES.load()
    for key, upgrades in registry._UPGRADES.items():
        is_superseded = key not in registry._RULES  # Then looking for its rule imports them all.
        assert is_superseded or upgrades[-1][0] <= versions_of(key[1])[-1], key
