"""The page of xdsl-onnx-info, in headless Chromium: `make browser`."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from playwright.sync_api import expect, sync_playwright

MARKUP = "</script><img src=x onerror=\"document.title='run'\"> $script &amp; <!--"


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or else the one that `playwright install` has fetched."""
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's page. The test fails if that has an error or asks for anything else."""
    page, faults, path = browser.new_context(offline=True).new_page(), [], tmp_path / "page.html"
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_page(model, *flags):
        onnx.save(model, tmp_path / "model.onnx")
        command = [sys.executable, "-m", "xdsl_onnx.tools.info", tmp_path / "model.onnx"]
        subprocess.run([*command, "-o", path, *flags], check=True)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not faults


def chain(steps, input_name="x"):
    """A node for each name and operator. Each MatMul has weights of its own."""
    nodes, weights, value = [], [], input_name
    for index, (name, op_type) in enumerate(steps):
        operands = [value]
        if op_type == "MatMul":
            weights.append(numpy_helper.from_array(np.eye(16, dtype=np.float32), f"w{index}"))
            operands.append(f"w{index}")
        nodes.append(helper.make_node(op_type, operands, [value := f"v{index}"], name))
    ports = [[helper.make_tensor_value_info(name, 1, [4, 16])] for name in (input_name, value)]
    graph = helper.make_graph(nodes, "main", *ports, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])


BLOCKS = [
    (f"/block{block}/{name}", op_type)
    for block in range(2)
    for name, op_type in (("dense/MatMul", "MatMul"), ("Tanh", "Tanh"), ("Softmax", "Softmax"))
]


def row(page, label):
    return page.locator("#tree .row").filter(has=page.get_by_text(label, exact=True))


def stage(page, title):
    return page.locator(".stage").filter(has=page.get_by_role("heading", name=title, exact=True))


def test_layers_are_grouped_and_a_click_shows_each_stage(show):
    page = show(chain(BLOCKS))
    expect(page.locator("#overview")).to_contain_text("2.05 k")
    expect(page.locator("#node-name")).to_have_text("/block0/dense/MatMul")
    expect(row(page, "block1").locator(".bar").last).to_have_attribute("title", re.compile("^50"))
    row(page, "block0").click()
    expect(page.locator("#tree .row")).to_have_count(2)
    row(page, "block1").click()
    row(page, "Tanh").click()
    expect(page.locator("#node-name")).to_have_text("/block1/Tanh")
    for title, op in (("onnx", "onnx.Tanh"), ("torch", "torch.aten.tanh"), ("linalg", "math.tanh")):
        expect(stage(page, title)).to_contain_text(op)
        expect(stage(page, title)).not_to_contain_text("matmul", ignore_case=True)
    boxes = [view.bounding_box() for view in page.locator(".stage").all()]
    assert len({box["y"] for box in boxes}) == 1


def test_the_inner_loop_of_native_code_is_in_view(show):
    page = show(chain(BLOCKS))
    row(page, "block1").click()
    row(page, "dense/MatMul").last.click()
    for title in ("loops", "native"):
        expect(stage(page, title).locator(".inner").first).to_be_in_viewport()
    expect(stage(page, "loops")).to_contain_text("arith.mulf")
    expect(stage(page, "native")).to_contain_text("vector<")
    narrow = stage(page, "native").bounding_box()["width"]
    page.get_by_role("button", name="native", exact=True).click()
    assert stage(page, "native").bounding_box()["width"] > narrow


def test_inputs_give_times(show):
    page = show(chain(BLOCKS), "--input", "iota")
    expect(page.locator("#heading")).to_contain_text("time on native")
    page.select_option("#order", "seconds")
    expect(page.locator("#tree .row").first.locator(".bar").last).to_contain_text("ms")


def test_a_refused_node_says_why(show):
    model = chain([("dense", "MatMul"), ("odd", "Odd")])
    model.graph.node[1].domain = "com.acme"
    model.opset_import.append(helper.make_opsetid("com.acme", 1))
    page = show(model)
    row(page, "odd").click()
    expect(page.locator("#node-facts")).to_contain_text("Refused by native")
    expect(stage(page, "torch")).to_contain_text("torch.operator")


def test_names_stay_text(show):
    page = show(chain([(MARKUP, "MatMul"), ("__proto__/x", "Relu"), ("", "Relu")], MARKUP))
    expect(page.locator("#node-name")).to_have_text(MARKUP)
    expect(page.locator("#overview")).to_contain_text(MARKUP)
    expect(page.locator("#tree .row")).to_have_count(3)
    expect(page.locator("img")).to_have_count(0)
    expect(page).to_have_title("model.onnx")


def test_a_large_model_has_few_elements_at_a_time(show):
    page = show(chain([(f"step{i}", ("Relu", "Neg")[i % 2]) for i in range(5000)]))
    assert page.locator("*").count() < 2000
    page.locator(".more").click()
    expect(row(page, "step399")).to_have_count(1)
    page.fill("#search", "step4999")
    row(page, "step4999").click()
    expect(stage(page, "torch")).to_contain_text("torch.aten.neg")
