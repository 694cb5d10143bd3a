"""ONNX's own backend suite. `python scripts/generate_operator_docs.py` records its results."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/generate_operator_docs.py"


@pytest.fixture(scope="module")
def generator():
    return SimpleNamespace(**runpy.run_path(str(SCRIPT)))


@pytest.mark.parametrize("dialect", ["onnx", "torch"])
def test_exactly_the_known_failures_fail(generator, dialect):
    assert generator.failures(dialect) == generator.known_failures()[dialect]


def test_the_operator_page_gives_those_results(generator):
    assert generator.PAGE.read_text("utf-8") == generator.page(generator.known_failures())
