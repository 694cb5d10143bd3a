"""Faults of xDSL that text/ works round. Each check runs on our code and on xDSL's.

When xDSL mends one, its expected failure passes and fails the run: that workaround can go.
"""

import pkgutil
import re
import subprocess
import sys
from io import StringIO

import pytest
from xdsl.dialects.builtin import FileLineColLoc, StringAttr
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import DiagnosticException, ParseError

from xdsl_onnx.dialects.constants import as_tensor_attr
from xdsl_onnx.text import parse_module, to_text
from xdsl_onnx.text.context import new_context


class Ours:
    parse, print = staticmethod(parse_module), staticmethod(to_text)


class Stock:
    @staticmethod
    def parse(text):
        module = Parser(new_context(), text).parse_module()
        module.verify()
        return module

    @staticmethod
    def print(module):
        context, stream = new_context(), StringIO()
        printer = Printer(stream)
        printer.print_op(module)
        printer.print_metadata([context.get_dialect("builtin")])
        return stream.getvalue()


def stock_raises(exception):
    stock = pytest.param(Stock, marks=pytest.mark.xfail(raises=exception, strict=True))
    return pytest.mark.parametrize("tool", [Ours, stock])


def holding(attribute):
    return f"module attributes {{test.value = {attribute}}} {{\n}}\n"


def data_of(module):
    return as_tensor_attr(module.attributes["test.value"]).elements.data


@stock_raises(AssertionError)
def test_hexadecimal_elements_are_bits(tool):
    assert data_of(tool.parse(holding("dense<0xFF800000> : tensor<f32>"))) == b"\0\0\x80\xff"


@stock_raises(AssertionError)
def test_negative_zero_is_no_splat(tool):
    assert "-0.0" in tool.print(tool.parse(holding("dense<[0.0, -0.0]> : tensor<2xf32>")))


@stock_raises(AssertionError)
def test_splats_are_not_expanded(tool):
    assert len(data_of(tool.parse(holding("dense<1> : tensor<1000xi8>")))) == 1


@stock_raises(AssertionError)
def test_each_module_has_its_own_resources(tool):
    for digits in ("0102", "0304"):
        section = f'{{-# dialect_resources: {{ builtin: {{ w: "0x01000000{digits}" }} }} #-}}'
        text = tool.print(tool.parse(holding("dense_resource<w> : tensor<2xi8>") + section))
    assert "[3, 4]" in text or "0304" in text


@stock_raises(ParseError)
def test_location_aliases_may_follow_their_use(tool):
    module = tool.parse('module {} loc(#a)\n#a = loc("here")')
    assert module.location.desc.data == "here"


@stock_raises(AssertionError)
def test_escaped_unicode_is_a_string(tool):
    assert tool.parse(holding(r'"\C3\B6"')).attributes["test.value"] == StringAttr("ö")


@stock_raises(AssertionError)
def test_ops_know_their_line(tool):
    location = tool.parse("\n\nmodule {}").location
    assert isinstance(location, FileLineColLoc) and location.line.data == 3


@stock_raises(AssertionError)
def test_value_names_keep_their_suffix(tool):
    function = tool.parse("func.func @f(%x_1: i1, %x_2: i1) { return }").body.ops.first
    assert [arg.name_hint for arg in function.args] == ["x_1", "x_2"]


@stock_raises(pytest.fail.Exception)
def test_use_before_definition_is_refused(tool):
    with pytest.raises(DiagnosticException):
        tool.parse("func.func @f() { %0 = arith.addi %0, %0 : i32\n return }")


@stock_raises(AssertionError)
def test_errors_do_not_quote_the_module(tool):
    with pytest.raises(DiagnosticException) as raised:
        tool.parse("func.func private @unrelated()\nfunc.func @f() -> i1 { return }")
    assert "unrelated" not in "".join([str(raised.value), *getattr(raised.value, "__notes__", [])])


@stock_raises(RecursionError)
def test_deep_nesting_is_an_ordinary_error(tool):
    with pytest.raises((DiagnosticException, ParseError)):
        tool.parse("module {" * 5000 + "}" * 5000)


@pytest.mark.parametrize(
    "pattern",
    [
        "xdsl_onnx.dialects.quoting:STRING",
        pytest.param(
            "xdsl.utils.mlir_lexer:MLIRLexer._unescaped_characters_regex",
            marks=pytest.mark.xfail(raises=subprocess.TimeoutExpired, strict=True),
        ),
    ],
)
def test_an_unterminated_string_is_lexed_at_all(pattern):
    """Backtracking through 100 characters would outlast the universe."""
    source = re.compile(pkgutil.resolve_name(pattern)).pattern
    program = "import re, sys; re.match(sys.argv[1], chr(34) + 'a' * 100)"
    wait = 60 if pattern.startswith("xdsl_onnx") else 1
    done = subprocess.run([sys.executable, "-S", "-c", program, source], timeout=wait)
    assert done.returncode == 0
