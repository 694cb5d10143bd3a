"""Models with named nodes, faults to plant in rules, and xdsl-onnx-check run in this process."""

import json
import shlex
import sys

import onnx

import xdsl_onnx
from support import parse_model
from xdsl_onnx.dialects.onnx import ops
from xdsl_onnx.dialects.onnx.base import encode_attributes
from xdsl_onnx.lowering.torch.rules import registry
from xdsl_onnx.tools import check


def plant(monkeypatch, op_type, change):
    """Lower `op_type` as `change(rule, aten, op, *operands)` does. `rule` is the right one."""
    right = registry.rule_for(getattr(ops, op_type)())
    count = right.function.__code__.co_argcount - 2

    def faulty(aten, op, *operands):
        return change(right.function, aten, op, *operands, *[None] * (count - len(operands)))

    monkeypatch.setitem(registry._RULES, ("", op_type), right._replace(function=faulty))


def with_attributes(**values):
    """A change for `plant`: the rule takes the node to have these attributes."""

    def change(rule, aten, op, *operands):
        attributes = op.attributes | encode_attributes(op.schema, values)
        return rule(aten, type(op)((), op.result_types, attributes), *operands)

    return change


class Checker:
    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self.monkeypatch, self.capsys = folder, monkeypatch, capsys
        monkeypatch.chdir(folder)
        monkeypatch.setenv("XDSL_ONNX_TRACEBACK", "1")

    def save(self, graph, opset=21):
        onnx.save(parse_model(graph, opset), "model.onnx")

    def lower(self, *edits, debuginfo=True):
        """Write lowered.mlir. An edit is (old, new), or (text on the line, old, new)."""
        module = xdsl_onnx.lower(xdsl_onnx.load("model.onnx"))
        lines = xdsl_onnx.to_text(module, debuginfo=debuginfo).splitlines()
        for *marks, old, new in edits:
            index = next(i for i, x in enumerate(lines) if all(y in x for y in (*marks, old)))
            lines[index] = lines[index].replace(old, new, 1)
        (self.folder / "lowered.mlir").write_text("\n".join(lines) + "\n")

    def run(self, *arguments):
        """The exit status, standard output and standard error."""
        self.monkeypatch.setattr(sys, "argv", ["xdsl-onnx-check", *map(str, arguments)])
        return check.main(), *self.capsys.readouterr()

    def result(self, *arguments):
        status, out, err = self.run("model.onnx", "--json", *arguments)
        result = json.loads(out or "null")
        assert result and status == (0 if result["ok"] else 1), err
        return result

    def run_test(self, name):
        """Run the RUN line of a reproducer."""
        first = (self.folder / name).read_text().partition("\n")[0]
        command, *arguments = shlex.split(first.removeprefix("// RUN: ").replace("%s", name))
        assert command == "xdsl-onnx-check"
        return self.run(*arguments)
