"""A line that skips the parser reads as it would in the parser, faults included."""

import pytest

from xdsl_onnx import Error, to_text
from xdsl_onnx.text import parse_module, repeated_lines

V2, V3 = "!torch.vtensor<[2],f32>", "!torch.vtensor<[3],f32>"
TEXT = f"""func.func @f(%a: {V2}, %b: {V3}, %c: !torch.bool, %x: tensor<2xf32>, %y: tensor<i8>) {{
  %0 = torch.aten.neg %a : {V2} -> {V2} loc("first")
  %1 = torch.aten.neg %b : {V3} -> {V3} loc("second")
  %2 = torch.aten.neg %1 : {V3} -> {V3} loc("file":3:4)
  %3 = torch.vtensor.literal(dense<[1.0, 2.0]> : tensor<2xf32>) : {V2}
  %4 = torch.vtensor.literal(dense<3.0> : tensor<2xf32>) : {V2}
  %5 = torch.vtensor.literal(dense<"0x0000807F0000803F"> : tensor<2xf32>) : {V2}
  %6 = torch.prim.ListConstruct %a, %0 : ({V2}, {V2}) -> !torch.list<vtensor>
  %7 = torch.prim.ListConstruct %b, %3 : ({V3}, {V2}) -> !torch.list<vtensor>
  torch.runtime.assert %c, "is %a : so"
  torch.runtime.assert %c, "is %b : so"
  torch.runtime.assert %c, "is %a : so"
  %8 = onnx.Constant dense<1> : tensor<i8>
  %9 = onnx.Constant dense<2> : tensor<i8>
  %10 = onnx.Constant dense<2> : tensor<2xi64>
  %11 = "onnx.Neg"(%x) {{onnx_node_name = "one"}} : (tensor<2xf32>) -> tensor<2xf32>
  %12 = "onnx.Neg"(%y) {{onnx_node_name = "two"}} : (tensor<i8>) -> tensor<i8>
  return
}}
"""


def outcome(text):
    try:
        return to_text(parse_module(text), debuginfo=True)
    except Error as error:
        return str(error)


@pytest.mark.parametrize(
    ("old", "new", "is_valid"),
    [
        ("", "", True),
        ("neg %b", "neg %a", False),
        ("neg %1", "neg %2", False),
        ("%2 =", "%1 =", False),
        ("dense<3.0>", "dense<[3.0]>", False),
        ("dense<2> : tensor<i8>", "dense<300> : tensor<i8>", False),
        ("0000807F", "0000807", False),
        ("(tensor<i8>) -> tensor<i8>", "tensor<i8> -> tensor<i8>", False),
    ],
)
def test_skipping_the_parser_changes_nothing(monkeypatch, old, new, is_valid):
    text = TEXT.replace(old, new)
    quick = outcome(text)
    monkeypatch.setattr(repeated_lines.Templates, "build", lambda *_: None)
    assert quick == outcome(text)
    assert ("error" not in quick) == is_valid


def test_a_repeated_line_may_end_its_block():
    line = "%{} = torch.constant.none loc(#place)"
    text = f'#place = loc("a")\nmodule {{\n  {line.format(0)}\n  {line.format(1)}\n}}'
    assert outcome(text).count('torch.constant.none loc("a")') == 2
