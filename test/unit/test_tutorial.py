"""The commands of docs/tutorial.md work, and print what the page shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
_, *SECTIONS = re.split(r"^## ", (ROOT / "docs/tutorial.md").read_text("utf-8"), flags=re.MULTILINE)


def assert_shows(printed, shown):
    """`...` stands for anything."""
    for part in filter(None, map(str.strip, re.split(r"\.\.\.|\n", shown))):
        _, found, printed = printed.partition(part)
        assert found, part


def follow(sections, clone):
    (clone / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    programs = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", "".join(sections), re.DOTALL | re.MULTILINE)
    folder, printed = clone, ""
    for language, code in blocks:
        if language in programs:
            command, env = [*programs[language], code], os.environ | {"PATH": path}
            printed = subprocess.check_output(command, cwd=folder, env=env, text=True)
            folder = clone / "build"
        else:
            assert_shows(printed, code)


def test_all_but_the_step_that_needs_a_c_compiler(tmp_path):
    follow(SECTIONS[:-1], tmp_path)
