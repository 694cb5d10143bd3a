"""The number of nodes in models, subgraphs included and constants not: `nodes.py FILE...`."""

import sys

import onnx


def count(graph: onnx.GraphProto) -> int:
    inner = sum(count(each.g) for node in graph.node for each in node.attribute)
    return inner + sum(node.op_type != "Constant" for node in graph.node)


if __name__ == "__main__":
    print(*(count(onnx.load(path).graph) for path in sys.argv[1:]))
