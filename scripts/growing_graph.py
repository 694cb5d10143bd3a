"""A graph that grows one random node at a time.

Each node is run as it is added, so that the next can be chosen to fit the shapes at hand. One that
is invalid, or gives NaN or huge values, is left out.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

import xdsl_onnx
from xdsl_onnx.loading import read_model

OPSETS = (13, 18, 21, 23)
_MOST_ELEMENTS, _MOST_WIDE_ELEMENTS, _LARGEST_VALUE = 4000, 150_000, 1e4
_AWKWARD_LENGTHS = (4, 5, 8, 9, 15, 16, 17, 24, 31, 33, 49, 64, 67, 130)


class Value(NamedTuple):
    name: str
    array: Any

    @property
    def rank(self) -> int:
        return self.array.ndim

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape


class Rejected(Exception):
    """The node does not fit its operands."""


class Graph:
    def __init__(self, seed: int, is_wide: bool = False) -> None:
        self.is_wide = is_wide
        """Whether some axes are longer than a vector."""
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.opset = self.random.choice(OPSETS)
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.weights: list[Any] = []
        self.feeds: dict[str, Any] = {}
        self.pool: list[Value] = []
        self._names = 0

    def name(self, prefix: str) -> str:
        self._names += 1
        return f"{prefix}{self._names}"

    def chance(self, share: float = 0.5) -> bool:
        return self.random.random() < share

    def length(self, usual: int) -> int:
        """Of a new axis."""
        return self.random.choice(_AWKWARD_LENGTHS) if self.is_wide and self.chance(0.7) else usual

    def data(self, shape: Sequence[int], dtype: Any) -> Any:
        if np.dtype(dtype).kind != "f":
            return self.numbers.integers(0 if np.dtype(dtype).kind != "i" else -6, 7, shape).astype(
                dtype
            )
        values = np.asarray(self.numbers.standard_normal(shape))
        return np.asarray(np.round(values * 4) / 2 if self.chance(0.3) else values, dtype)

    def constant(self, values: Any, dtype: Any = np.int64) -> Value:
        value = Value(self.name("c"), np.asarray(values, dtype))
        self.weights.append(numpy_helper.from_array(value.array, value.name))
        return value

    def input(self, array: Any, dynamic_share: float = 0.0) -> Value:
        value = Value(self.name("x"), np.asarray(array))
        shape = [f"n{size}" if self.chance(dynamic_share) else size for size in value.shape]
        self.inputs.append(_port(value, shape))
        self.feeds[value.name] = value.array
        return value

    def setting(self, values: Any, dtype: Any = np.int64) -> Value:
        """An operand such as axes or pads, which now and then is known only at run time."""
        return (
            self.input(np.asarray(values, dtype))
            if self.chance(0.15)
            else self.constant(values, dtype)
        )

    def like(self, x: Value, shape: Sequence[int] | None = None) -> Value:
        """Another operand of `x`'s type, that broadcasts with it unless a shape is given."""
        if shape is None:
            fitting = [
                y for y in self.pool if y.array.dtype == x.array.dtype and y.shape == x.shape
            ]
            if fitting and self.chance():
                return self.random.choice(fitting)
            kept = x.shape[self.random.randint(0, x.rank) :]
            shape = [1 if self.chance(0.3) else size for size in kept]
        array = self.data(shape, x.array.dtype)
        return self.input(array) if self.chance(0.25) else self.constant(array, array.dtype)

    def axis(self, x: Value) -> int:
        if not x.rank:
            raise Rejected
        return self.random.randrange(-x.rank, x.rank)

    def several(
        self,
        op_type: str,
        operands: Sequence[Value | None],
        count: int,
        captured: Sequence[Value] = (),
        may_be_large: bool = False,
        **attributes: Any,
    ) -> list[Value]:
        outputs = [self.name("v") for _ in range(count)]
        names = [x.name if x else "" for x in operands]
        node = helper.make_node(op_type, names, outputs, self.name(op_type), **attributes)
        used = {x.name: x for x in (*operands, *captured) if x}
        alone = self._model([node], [_port(x, x.shape) for x in used.values()], outputs, [])
        try:
            arrays = xdsl_onnx.run(read_model(alone), [x.array for x in used.values()])
        except xdsl_onnx.Error:
            raise Rejected from None
        most = _MOST_WIDE_ELEMENTS if self.is_wide else _MOST_ELEMENTS
        for array in arrays:
            is_tame = may_be_large or (np.abs(array.astype(float)) < _LARGEST_VALUE).all()
            if array.size > most or not is_tame:
                raise Rejected
        self.nodes.append(node)
        return [Value(*each) for each in zip(outputs, arrays)]

    def add(self, op_type: str, *operands: Value | None, **attributes: Any) -> Value:
        return self.several(op_type, operands, 1, **attributes)[0]

    def _model(self, nodes: Any, inputs: Any, outputs: Sequence[str], weights: Any) -> Any:
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(nodes, "random", inputs, results, weights)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def grow(self, recipe: Callable[[Graph, Value], Value | list[Value]]) -> None:
        lengths = [len(part) for part in (self.nodes, self.inputs, self.weights)]
        try:
            made = recipe(
                self, self.random.choice(self.pool[-3:] if self.chance(0.8) else self.pool)
            )
        except Rejected:
            for part, length in zip((self.nodes, self.inputs, self.weights), lengths):
                del part[length:]
        else:
            self.pool += [x for x in (made if isinstance(made, list) else [made]) if x.array.size]

    def finish(self) -> tuple[onnx.ModelProto, dict[str, Any]]:
        used = {name for node in self.nodes for name in node.input}
        outputs = [name for node in self.nodes for name in node.output if name not in used]
        feeds = {port.name: self.feeds[port.name] for port in self.inputs}
        return self._model(self.nodes, self.inputs, outputs, self.weights), feeds


def _port(value: Value, shape: Any) -> Any:
    code = helper.np_dtype_to_tensor_dtype(value.array.dtype)
    return helper.make_tensor_value_info(value.name, code, shape)
