"""The example extension, installed into a scratch folder, passes its own lit suite."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "acme_extension"


def test_example_extension(tmp_path):
    project, site = shutil.copytree(EXAMPLE, tmp_path / "project"), tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    install = [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", site, project]
    subprocess.run(install, check=True)

    def output_of(tool, *arguments):
        command = [Path(sys.executable).with_name(tool), *arguments]
        environment = os.environ | {"PYTHONPATH": str(site)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "Passed: 4" in output_of("lit", "-v", "-j1", project / "test")
    assert "Replace Mul(r, r)" in output_of("xdsl-onnx-opt", "--help")
