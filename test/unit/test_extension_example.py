"""The example extension, once installed, passes its own lit suite and runs a real network."""

import shutil

import numpy as np
import onnxruntime
import pytest
from extension_support import EXAMPLE, export_transformer, installed_example, recipe

from support import assert_same


@pytest.fixture(scope="module")
def output_of(tmp_path_factory):
    return installed_example(tmp_path_factory.mktemp("example"))


def test_its_lit_suite(output_of, tmp_path):
    suite = shutil.copytree(EXAMPLE / "test", tmp_path / "test")
    assert "Passed: 6" in output_of("lit", "-v", "-j1", suite)
    assert "Replace Mul(r, r)" in output_of("xdsl-onnx-opt", "--help")


def test_a_transformer_with_its_products_offloaded(output_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = export_transformer()
    output_of("bash", "-ec", recipe("--acme-offload"))
    assert (tmp_path / "acme.mlir").read_text().count("acme.matmul") == 6
    expected = onnxruntime.InferenceSession("model.onnx").run(None, {"x": x})
    assert_same(list(np.load("y.npz").values()), expected)
