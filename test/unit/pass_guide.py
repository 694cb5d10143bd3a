"""Follow docs/guides/passes.md in the current folder, and run the samples of the pages after it."""

import re
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import xdsl_onnx
from xdsl_onnx.tools.opt import main


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def command(line):
    sys.argv, printed = shlex.split(line, comments=True), StringIO()
    with redirect_stdout(printed), redirect_stderr(printed):
        return main(), printed.getvalue()


def assert_prints(line, status, shown=""):
    got, printed = command(line)
    assert got == status and all(part in printed for part in shown.splitlines()), printed
    return printed


DOCS = Path(sys.argv[1])
print(xdsl_onnx.__file__)
fusion, *samples = blocks("passes.md", "python")
check, *writes = "".join(blocks("passes.md", "sh")).splitlines()
fused, blamed = blocks("passes.md", "text")
Path("model.onnxtxt").write_text(*blocks("passes.md", "onnx"))

Path("fuse.py").write_text(fusion.replace("(var + norm.epsilon)", "var"))
assert_prints(check, 1, blamed)
Path("fuse.py").write_text(fusion)
assert "warning" not in assert_prints(check, 0, fused)
assert_prints(f"{check} --help", 0, "Fold a BatchNormalization into the Conv")
for line in writes:
    assert_prints(line, 0)
exec("".join(samples), {})

for line in "".join(blocks("partial.md", "sh")).splitlines():
    assert_prints(line.replace("model.onnx", "fused.onnx"), 0, "torch.aten.relu")
samples = [block for block in blocks("extending.md", "python") if "config." not in block]
Path("samples.py").write_text("".join(samples))
line = "xdsl-onnx-opt fused.onnx --plugin samples.py --acme-lower --check-strict"
assert_prints(line, 0, 'torch.operator "onnx.Conv"\ntorch.aten.clamp')
