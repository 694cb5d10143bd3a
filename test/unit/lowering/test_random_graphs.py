"""A slice of what scripts/check_random_graphs.py checks."""

from importlib import import_module
from pathlib import Path

import pytest
from checking_support import plant


@pytest.fixture
def check_graph(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "scripts")
    return import_module("check_random_graphs").check_graph


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_random_graphs_are_lowered_right(check_graph, first):
    for seed in range(first, first + 50):
        verdict, lines = check_graph(seed)
        assert verdict in ("agree", "rounding"), "\n".join([f"seed {seed}", *lines])


def test_they_find_a_fault(check_graph, monkeypatch):
    plant(monkeypatch, "Where", lambda rule, aten, op, which, a, b: rule(aten, op, which, b, a))
    assert any(check_graph(seed)[0] == "fault" for seed in range(20))
