"""The wheel holds the whole product, and the generated files match their generator."""

import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy
import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = [path.parent.name for path in ROOT.glob("*/__init__.py")]
# Without `site`, the editable install is not seen, while the dependencies are.
PROGRAM = """
import sys
sys.path[:0] = sys.argv[1:3]
sys.modules.update(dict.fromkeys(["torch", "onnxruntime", "onnx", "ml_dtypes"]))
import xdsl_onnx
assert xdsl_onnx.__file__.startswith(sys.argv[1])
lowered = xdsl_onnx.lower(xdsl_onnx.load(sys.argv[3]))
print(xdsl_onnx.run(lowered, [[[[[1, 2, 3, 4]] * 4]]])[0].tolist())
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder of the unpacked wheel, which holds every file, and that of its dependencies."""
    tmp_path = tmp_path_factory.mktemp("wheel")
    source, unpacked = tmp_path / "source", tmp_path / "unpacked"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in [*ROOT.glob("*.py"), ROOT / "py.typed"]:
        shutil.copy(file, source)
    expected = {str(path.relative_to(source)) for path in source.rglob("*") if path.is_file()}
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    subprocess.run([sys.executable, "-m", "build", "-wn", "-o", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(unpacked)
        shipped = {name.partition("/")[2] for name in wheel.namelist() if "dist-info" not in name}
    assert shipped == expected
    return [unpacked, Path(numpy.__file__).parents[1]]


def test_the_wheel_is_complete_and_needs_no_heavy_import(installed):
    arguments = [*installed, ROOT / "examples/pool.mlir"]
    output = subprocess.check_output([sys.executable, "-S", "-c", PROGRAM, *arguments], text=True)
    assert output.strip() == "[[[[3.0, 4.0], [3.0, 4.0]]]]"


def test_the_guide_to_passes_runs_from_the_wheel(installed, tmp_path):
    command = [sys.executable, "-S", ROOT / "test/unit/pass_guide.py", ROOT / "docs/guides"]
    path = os.pathsep.join(map(str, [tmp_path, *installed]))
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(installed[0]))


@pytest.mark.parametrize(
    "script", ["generate_onnx_reference.py", "generate_interface_reference.py"]
)
def test_the_constructors_and_the_reference_are_as_generated(script):
    generator = runpy.run_path(str(ROOT / "scripts" / script))
    for name, text in generator["generate"]().items():
        assert (ROOT / name).read_text(encoding="utf-8") == text, f"run scripts/{script}"


def test_the_onnx_dialect_is_as_generated():
    generator = runpy.run_path(str(ROOT / "scripts/generate_onnx_dialect.py"))
    for name, text in generator["generate"]().items():
        assert (ROOT / "dialects/onnx" / name).read_text(encoding="utf-8") == text
