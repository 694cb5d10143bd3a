"""Fixtures for every test."""

import sys
from importlib import import_module
from typing import NamedTuple

import onnx
import pytest


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `command("info", model, "--json")` in this process. A `ModelProto` is saved first."""
    monkeypatch.chdir(tmp_path)

    def call(name, *arguments):
        words = list(arguments)
        for index, argument in enumerate(arguments):
            if isinstance(argument, onnx.ModelProto):
                words[index] = f"model{index}.onnx"
                onnx.save(argument, words[index])
        monkeypatch.setattr(sys, "argv", [f"xdsl-onnx-{name}", *map(str, words)])
        status = import_module(f"xdsl_onnx.tools.{name}").main()
        return Done(status, *capsys.readouterr())

    return call
