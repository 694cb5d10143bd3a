"""The CHECK lines that are written pass FileCheck, and fail it once the output changes."""

import subprocess
import sys
from pathlib import Path

import pytest

from xdsl_onnx.tools.update_checks import main

OUTPUT = """module {
  func.func @first(%x: tensor<2xf32>) {
    %0 = onnx.Constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
    %1:2 = "onnx.Split"(%x) {note = "100%5 {{a}}"} : () -> ()
    %2 = torch.aten.add.Tensor %1#0, %0
    %3 = torch.aten.add.Tensor %2, %1#1
  }
}

// -----
module {
  func.func private @second() {
    %0 = onnx.Constant dense<"0x{}">
  }
}
""".replace("0x{}", "0x" + "AB" * 100)
TEST = """// RUN: cat %S/output > %t
// RUN: %show %t \\
// RUN:   | FileCheck %s
// RUN: not false && echo %s:3:4 gone | FileCheck %s --check-prefix=ERROR

// CHECK: stale
// Said by hand.
func.func @first() {
  return // CHECK-NEXT: stale too
}

// -----

// OTHER: kept
// expected-error @+1 {{here}}
func.func private @second()
"""


@pytest.fixture
def update(tmp_path, monkeypatch):
    test = tmp_path / "a $(b) c.mlir"
    (tmp_path / "output").write_text(OUTPUT)

    def run(text):
        test.write_text(text)
        monkeypatch.setattr(sys, "argv", ["update", str(test), "--substitute", "%show=cat"])
        return main(), test

    return run


def passes(test, output):
    command = [Path(sys.executable).with_name("filecheck"), test]
    return subprocess.run(command, input=output, text=True, capture_output=True).returncode == 0


def test_checks_stand_above_their_functions_and_follow_values(update):
    status, test = update(TEST)
    text = test.read_text()
    assert status == 0 and "stale" not in text and "ABAB" not in text
    assert "// ERROR: {{.*}} gone\n// Said by hand.\n// CHECK-LABEL: func.func @first(" in text
    assert "%[[ADD_2:[0-9]+]] = torch.aten.add.Tensor %[[ADD]], %[[SPLIT]]#1" in text
    assert "// OTHER: kept\n// CHECK-LABEL: func.func private @second" in text
    assert "}\n// expected-error @+1 {{here}}\nfunc.func private" in text
    assert passes(test, OUTPUT.replace("%2", "%7"))
    assert not passes(test, OUTPUT.replace("%2, %1#1", "%0, %1#1"))
    assert update(text)[1].read_text() == text


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("false | cat | FileCheck %s", "the RUN line failed"),
        ("true", "no RUN line ends in"),
        ("true | FileCheck %s", "prints nothing"),
        ("echo a | FileCheck %s\n// RUN: echo b | FileCheck %s", "give each a --check-prefix"),
        ("echo a | FileCheck %s --check-prefixes=A,B", "give it one"),
    ],
)
def test_a_test_that_cannot_be_updated_is_left_alone(update, capsys, run, message):
    status, test = update(text := f"// RUN: {run}\n// CHECK: old\n")
    assert (status, test.read_text()) == (1, text) and message in capsys.readouterr().err
