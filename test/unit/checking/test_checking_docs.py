"""The walk through a mismatch in docs/guides/checking.md shows what the commands really print."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = (Path(__file__).parents[3] / "docs/guides/checking.md").read_text()


def test_the_walk_through(tmp_path):
    (tmp_path / "net.onnxtxt").write_text(re.search(r"```onnxtxt\n(.*?)```", PAGE, re.DOTALL)[1])
    session = "".join(re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL))
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]]
    assert len(steps) == 6
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, shown in steps:
        done = subprocess.run(
            command,
            shell=True,
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        assert (done.stdout, done.stderr, done.returncode) == (shown, "", int("FAULT" in shown))
