"""Inputs of any size: `generated.py KIND SIZE PATH`."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

TYPE = "tensor<8x8xf32>"
SIDE = 2500  # A weight of 25 MB.
# Each op as ONNX and as arith, whose text stock xdsl-opt reads without our dialects.
STEPS = [("Add", "addf"), ("Mul", "mulf"), ("Sub", "subf"), ("Max", "maximumf")]


def text(count: int, path: Path, dialect: str) -> None:
    lines = [f"func.func @main(%x: {TYPE}, %v0: {TYPE}) -> {TYPE} {{"]
    for index in range(count):
        name = f"{dialect}.{STEPS[index % len(STEPS)][dialect == 'arith']}"
        lines.append(f'  %v{index + 1} = "{name}"(%v{index}, %x) : ({TYPE}, {TYPE}) -> {TYPE}')
    path.write_text("\n".join([*lines, f"  return %v{count} : {TYPE}", "}\n"]))


def save(nodes: list[onnx.NodeProto], weights: list[TensorProto], width: int, path: Path) -> None:
    ports = [
        helper.make_tensor_value_info(f"v{i}", TensorProto.FLOAT, [1, width])
        for i in (0, len(nodes))
    ]
    graph = helper.make_graph(nodes, "main", ports[:1], ports[1:], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)


def chain(count: int, path: Path) -> None:
    kinds = [STEPS[index % len(STEPS)][0] for index in range(count)]
    nodes = [helper.make_node(kind, [f"v{i}", "v0"], [f"v{i + 1}"]) for i, kind in enumerate(kinds)]
    save(nodes, [], 8, path)


def save_text(graph: str, path: Path) -> None:
    onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {graph}'), path)


def split(count: int, path: Path) -> None:
    parts = ", ".join(f"y{i}" for i in range(count))
    save_text(
        f"g (float[n] x) => ({parts}) {{ {parts} = Split <num_outputs = {count}> (x) }}", path
    )


def inserts(count: int, path: Path) -> None:
    nodes = " ".join(f"s{i + 1} = SequenceInsert(s{i}, x)" for i in range(count))
    save_text(f"g (float[2] x) => (s{count}) {{ s0 = SequenceEmpty() {nodes} }}", path)


def widening(count: int, path: Path) -> None:
    """A Loop whose first value grows, and in which each value takes the one before it."""
    old, new, final = (", ".join(f"{letter}{i}" for i in range(count)) for letter in "aby")
    moves = " ".join(f"b{i + 1} = Identity(a{i})" for i in range(count - 1))
    body = f"(int64 i, bool c, {old}) => (c, {new}) {{ b0 = Concat <axis = 0> (a0, x) {moves} }}"
    loop = f"{final} = Loop(n, , {', '.join(['x'] * count)}) <body = b {body}>"
    save_text(f"g (int64 n, float[2] x) => ({final}) {{ {loop} }}", path)


def weighted(megabytes: int, path: Path) -> None:
    """Matrix products, whose weights are external data in PATH.data."""
    block = np.random.default_rng(0).random((SIDE, SIDE), np.float32)
    nodes, weights = [], []
    with path.with_suffix(".data").open("wb") as data:
        for index in range(megabytes * 10**6 // block.nbytes):
            weight = TensorProto(name=f"w{index}", data_type=TensorProto.FLOAT, dims=block.shape)
            weight.data_location = TensorProto.EXTERNAL
            place = {
                "location": Path(data.name).name,
                "offset": data.tell(),
                "length": block.nbytes,
            }
            for key, value in place.items():
                weight.external_data.add(key=key, value=str(value))
            data.write(block + index)
            weights.append(weight)
            nodes.append(helper.make_node("MatMul", [f"v{index}", weight.name], [f"v{index + 1}"]))
    save(nodes, weights, SIDE, path)


if __name__ == "__main__":
    kind, size, target = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
    if kind in ("onnx", "arith"):
        text(size, target, kind)
    else:
        {f.__name__: f for f in (chain, split, inserts, widening, weighted)}[kind](size, target)
