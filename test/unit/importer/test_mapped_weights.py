import os

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file

import xdsl_onnx
from support import iota, parse_model
from xdsl_onnx.support import mapping
from xdsl_onnx.support.files import recording_files
from xdsl_onnx.text.weights import write_weights


@recording_files()
def test_mapped_and_folded_weights_keep_their_places_in_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(mapping, "MAP_FROM_BYTES", 0)
    model = parse_model("g (float[128] x) => (float[128] y) { n = Neg(b) y = Sum(x, a, n, c) }", 21)
    rng = np.random.default_rng(0)
    weights = {name: rng.random(128, np.float32) for name in "abc"}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in weights.items())
    onnx.save(model, tmp_path / "model.onnx")
    with (tmp_path / "w.safetensors").open("wb") as file:
        write_weights(xdsl_onnx.lower(xdsl_onnx.load(tmp_path / "model.onnx")), file)
    np.testing.assert_equal(load_file(tmp_path / "w.safetensors"), weights | {"b": -weights["b"]})


def test_external_data_without_a_length_ends_where_its_tensor_does(tmp_path):
    np.arange(9, dtype=np.float32).tofile(tmp_path / "all.data")
    model = parse_model("g () => (float[2] y) { y = Neg(w) }", 21)
    weight = model.graph.initializer.add(name="w", data_type=1, dims=[2], data_location=1)
    weight.external_data.add(key="location", value="all.data")
    weight.external_data.add(key="offset", value="12")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert xdsl_onnx.run(xdsl_onnx.load(tmp_path / "model.onnx"), [])[0].tolist() == [-3, -4]


@recording_files()
def test_a_file_for_each_weight_costs_no_descriptors(tmp_path, monkeypatch):
    monkeypatch.setattr(mapping, "MAP_FROM_BYTES", 0)
    weights = {f"w{i}": np.full(128, i, np.float32) for i in range(20)}
    model = parse_model(f"g () => (float[128] y) {{ y = Sum({', '.join(weights)}) }}", 21)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in weights.items())
    apart = {"save_as_external_data": True, "all_tensors_to_one_file": False, "size_threshold": 0}
    onnx.save(model, tmp_path / "model.onnx", **apart)
    before = len(os.listdir("/dev/fd"))
    module = xdsl_onnx.load(tmp_path / "model.onnx")
    assert len(os.listdir("/dev/fd")) <= before
    (tmp_path / "w3").unlink()
    with (tmp_path / "w.safetensors").open("wb") as file:
        write_weights(module, file)
    np.testing.assert_equal(load_file(tmp_path / "w.safetensors"), weights)


@pytest.mark.parametrize("name", ["model.onnx", "apart.onnx", "model.mlir"])
def test_a_loaded_module_outlives_its_files(tmp_path, monkeypatch, name):
    monkeypatch.setattr(mapping, "MAP_FROM_BYTES", 0)
    monkeypatch.chdir(tmp_path)
    model = parse_model("g () => (float[512] y) { y = Neg(w) }", 21)
    model.graph.initializer.append(onnx.numpy_helper.from_array(w := iota(512), "w"))
    onnx.save(model, "model.onnx")
    with open("w.safetensors", "wb") as file:
        write_weights(module := xdsl_onnx.load(model), file)
    (tmp_path / "model.mlir").write_text(xdsl_onnx.to_text(module))
    onnx.save(model, "apart.onnx", save_as_external_data=True)
    module = xdsl_onnx.load(name, weights="w.safetensors" if name.endswith("mlir") else None)
    for path in tmp_path.iterdir():
        path.write_bytes(bytes(path.stat().st_size))
    np.testing.assert_equal(xdsl_onnx.run(module, [])[0], -w)
