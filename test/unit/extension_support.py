"""The example extension in a scratch folder, and a network for it."""

import os
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "acme_extension"


def installed_example(folder):
    """Gives what runs a command that finds the extension, and returns its output."""
    project, site = shutil.copytree(EXAMPLE, folder / "project"), folder / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    install = [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", site, project]
    subprocess.run(install, check=True)
    environment = dict(os.environ)
    for name, first in (("PATH", Path(sys.executable).parent), ("PYTHONPATH", site)):
        environment[name] = os.pathsep.join(filter(None, [str(first), environment.get(name)]))

    def output_of(*command):
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return output_of


def recipe(word):
    """The first shell block of docs/guides/accelerators.md that has it."""
    page = (ROOT / "docs/guides/accelerators.md").read_text("utf-8")
    return next(x for x in re.findall(r"```sh\n(.*?)```", page, re.DOTALL) if word in x)


def export_transformer():
    """Writes model.onnx, an encoder layer with open sizes, and x.npy, which it also gives."""
    import torch
    from torch import nn

    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.projections = nn.ModuleList(nn.Linear(16, 16) for _ in range(4))
            self.norm = nn.LayerNorm(16)
            self.mlp = nn.Sequential(nn.Linear(16, 40), nn.GELU(), nn.Linear(40, 16))

        def forward(self, x):
            heads = [f(x).unflatten(2, (2, 8)).transpose(1, 2) for f in self.projections[:3]]
            mixed = nn.functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
            x = self.norm(x + self.projections[3](mixed))
            return x + self.mlp(x)

    torch.manual_seed(0)
    options = {"input_names": ["x"], "dynamic_axes": {"x": [0, 1]}, "dynamo": False}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Encoder().eval(), (torch.randn(2, 5, 16),), "model.onnx", **options)
    np.save("x.npy", x := torch.randn(3, 7, 16).numpy())
    return x
