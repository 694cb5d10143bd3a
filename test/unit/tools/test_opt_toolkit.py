"""The driver's reports, general passes and plugins."""

import json
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from xdsl.universe import XDSL_UNIVERSE, Universe

from support import parse_model
from xdsl_onnx.tools import opt as driver
from xdsl_onnx.universe import UNIVERSE

T = "tensor<2xf32>"
RELU = f"""func.func @main(%x: {T}) -> {T} {{
  %y = "onnx.Relu"(%x) : ({T}) -> {T} loc("relu")
  return %y : {T}
}}
"""
MODEL = """
main (float[N, 3] x, bool c) => (y) <float[3] w = {1, 2, 4}> {
  [scale] "/block.0/Mul_output:0" = Mul(x, w)
  "7" = Relu("/block.0/Mul_output:0")
  y = If(c) <
    then_branch = a () => (t) { t = Neg("7") }, else_branch = b () => (e) { e = Relu("7") }>
}"""
PLUGIN = '''
from xdsl_onnx.dialects.onnx import ops
from xdsl_onnx.rewrite import rewrite_pass
from xdsl_onnx.targets.pipelines import OnnxToTorch

@rewrite_pass("drop-relu")
def drop(op: ops.Relu):
    """Pretend that nothing is negative."""
    return op.args[0]

@rewrite_pass("broken")
def broken(op: ops.Relu):
    return op.args[5]
'''


@pytest.fixture
def opt(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("XDSL_ONNX_TRACEBACK", raising=False)

    def run(source, *flags):
        name = "in.mlir" if isinstance(source, str) else "in.onnx"
        Path(name).write_bytes(source.encode() if name == "in.mlir" else source.SerializeToString())
        monkeypatch.setattr(sys, "argv", ["xdsl-onnx-opt", name, *flags])
        status = driver.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


def test_op_stats_count_where_they_stand_in_the_pipeline(opt):
    before = opt(parse_model(MODEL), "--print-op-stats", "--onnx-to-torch").err
    assert before.startswith("Operations encountered:") and "onnx.Relu      , 2" in before
    after = json.loads(opt(RELU, "--onnx-to-torch", "--print-op-stats=json=true").err)
    assert after == {"builtin.module": 1, "func.func": 1, "func.return": 1, "torch.aten.relu": 1}


def test_the_graph_has_shapes_constants_and_names_as_text(opt):
    model = parse_model(MODEL)
    model.graph.node[0].name = 'a"]; b -> c [x="\\N\n&lt;'
    assert opt(model, "--view-op-graph=file=graph.dot").err == ""
    graph = Path("graph.dot").read_text()
    assert r'onnx.Mul\na\"]; b -> c [x=\"\\N\\n&amp;lt;\nB = float32[3] {1.0, 2.0, 4.0}"' in graph
    assert graph.count('[label="float32[?,3]"]') == 7 and graph.count("subgraph cluster") == 3
    lowered = opt(model, "--onnx-to-torch", "--view-op-graph").err
    assert lowered.startswith("digraph G {") and "other = float32[3]" in lowered


def test_ir_is_printed_round_the_named_passes(opt):
    flags = ["--mlir-print-ir-before=cse,dce", "--mlir-print-ir-after", "onnx-to-torch"]
    err = opt(RELU, "--cse", "--onnx-to-torch", "--inline", *flags).err
    titles = [line.split()[4:7:2] for line in err.splitlines() if "IR Dump" in line]
    assert titles == [["Before", "(cse)"], ["After", "(onnx-to-torch)"]]
    assert opt(RELU, "--mlir-print-ir-after=nothing").status == 2


def test_onnx_names_are_printed_on_request_and_read_back(opt):
    assert "block" not in opt(parse_model(MODEL)).out
    text = opt(parse_model(MODEL), "--print-onnx-names").out
    assert '%_7 = "onnx.Relu"(%block.0_Mul_output_0)' in text and "%w = onnx.Constant" in text
    assert opt(text).out == text


def test_a_functions_values_go_by_the_callers_names(opt):
    model = parse_model("""main (float[2] x) => (y) { [call] y = local.f(x) }
    <domain: "local", opset_import: ["" : 21]> f (a) => (c) { b = Neg(a) c = Abs(b) }""")
    text = opt(model, "--print-onnx-names").out
    assert '%call_b = "onnx.Neg"(%x)' in text and '%y = "onnx.Abs"' in text


def test_strip_debuginfo(opt):
    assert '"relu"' in opt(RELU, "--mlir-print-debuginfo").out
    text = opt(RELU, "--strip-debuginfo", "--mlir-print-debuginfo").out
    assert text.count("loc(") == text.count("loc(unknown)") == 5


def test_shape_inference_works_on_onnx_and_says_that_it_leaves_torch(opt):
    done = opt(
        RELU.replace(f"-> {T}", "-> tensor<*xf32>").replace(f": {T}\n", ": tensor<*xf32>\n"),
        "--shape-inference",
    )
    assert (done.status, done.err) == (0, "") and "*" not in done.out
    assert "keeps its type" in opt(RELU, "--onnx-to-torch", "--shape-inference").err


def test_inlining_is_bounded(opt):
    def level(n):
        call = f"call @f{n + 1}() : () -> ()\n" * 2 * (n < 40)
        return f"func.func @f{n}() {{\n{call} return }}\n"

    assert "would have over" in opt("".join(map(level, range(41))), "--inline").err


def test_recursive_functions_are_not_inlined(opt):
    calls = {"main": "a", "a": "b", "b": "a"}
    text = "".join(
        f"func.func @{f}() {{ call @{g}() : () -> ()\n return }}" for f, g in calls.items()
    )
    assert opt(text, "--inline", "--symbol-dce").out == opt(text).out != ""


def test_show_dialects(opt):
    names = opt("", "--show-dialects").out.removeprefix("Available Dialects: ").strip().split(",")
    assert {"onnx", "torch", "func"} <= set(names)


def test_a_plugins_pass_is_a_flag_for_one_command(opt):
    Path("mine.py").write_text(PLUGIN)
    assert "Relu" not in opt(RELU, "--drop-relu", "--plugin", "mine.py").out
    assert "Pretend that nothing is negative." in opt(RELU, "--help", "--plugin=mine.py").out
    checked = opt(RELU, "-load-pass-plugin=mine.py", "--drop-relu", "--check-numerics")
    assert checked.status == 1 and "changed in value by pass 'drop-relu'" in checked.err
    assert "did you mean '--drop-relu'" in opt(RELU, "--plugin=mine.py", "--drop-rel").err
    assert opt(RELU, "--drop-relu").status == 2
    Path("beside.py").write_text("from mine import drop")
    assert "Relu" not in opt(RELU, "--plugin=beside.py", "--drop-relu").out
    del sys.modules["mine"]


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        (PLUGIN, ["--broken"], "at mine.py:13, in pass 'broken': IndexError"),
        (PLUGIN, ["-o", "mine.py"], "was read as a plugin"),
        (PLUGIN, ["--plugin=none.py"], "No such file"),
        (PLUGIN, ["--plugin=no.such_module"], "No module named"),
        (PLUGIN.replace('"broken"', '"cse"'), ["--cse"], "'cse' is taken"),
        ("\n1 / 0", [], "plugin mine.py failed at mine.py:2: ZeroDivisionError"),
        ("def", [], "SyntaxError"),
    ],
)
def test_a_bad_plugin_gets_one_line(opt, source, flags, message):
    Path("mine.py").write_text(source)
    done = opt(RELU, "--plugin", "mine.py", *flags)
    assert done.status == 1 and message in done.err and done.err.count("\n") == 1
    assert Path("mine.py").read_text() == source


def test_another_packages_names_are_left_to_it(monkeypatch):
    theirs = Universe(
        all_dialects={"torch": object, "util": object}, all_passes={"onnx-to-torch": object}
    )
    universes = {"xdsl": XDSL_UNIVERSE, "ours": type(UNIVERSE)(), "theirs": theirs}
    entries = [SimpleNamespace(name=name, load=lambda u=u: u) for name, u in universes.items()]
    monkeypatch.setattr(metadata, "entry_points", lambda group: entries)
    merged = Universe.get_multiverse()
    assert merged.all_dialects["torch"] is merged.all_passes["onnx-to-torch"] is object
    assert merged.all_dialects["onnx"]().name == "onnx" and "onnx-infer-shapes" in merged.all_passes
