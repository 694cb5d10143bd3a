"""The passes that only describe the IR. As in mlir-opt, they write to stderr."""

from __future__ import annotations

import json
import sys
from collections import Counter
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..text.op_graph import graphviz_lines, title_of
from .output import replacing_text


@dataclass(frozen=True)
class PrintOpStats(ModulePass):
    """Count the ops of each name. Options: json=true."""

    name = "print-op-stats"
    json: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        counts = dict(sorted(Counter(map(title_of, op.walk())).items()))
        if self.json:
            print(json.dumps(counts, indent=2), file=sys.stderr)
            return
        width = max(map(len, counts))
        rows = [f"  {name:{width}} , {count}" for name, count in counts.items()]
        print("Operations encountered:", "-" * 23, *rows, sep="\n", file=sys.stderr)


@dataclass(frozen=True)
class ViewOpGraph(ModulePass):
    """Write the data flow, with shapes, for Graphviz. Options: file="graph.dot"."""

    name = "view-op-graph"
    file: str | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lines = (f"{line}\n" for line in graphviz_lines(op))
        if self.file is None:
            sys.stderr.writelines(lines)
            return
        with replacing_text(self.file) as stream:
            stream.writelines(lines)
