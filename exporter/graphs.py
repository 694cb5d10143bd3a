"""A function's body and the regions inside it as GraphProto."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

from onnx import AttributeProto, GraphProto, NodeProto, ValueInfoProto
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue

from ..dialects.attributes import array, to_python
from ..dialects.constants import Elements, as_tensor_attr
from ..dialects.diagnostics import Diagnostic, Error, Invalid, Unsupported, node_name, warn
from ..dialects.functions import Port, inputs_of, outputs_of
from ..dialects.names import onnx_name
from ..dialects.onnx import Custom, OnnxOp, ops
from ..dialects.onnx.base import ConstantBase
from ..dialects.onnx.defaults import DEFAULT, defaults_of, is_default
from ..dialects.onnx.hints import hinted_types
from ..dialects.onnx.metadata import INPUT_NAMES, OUTPUT_NAMES
from ..dialects.onnx.schema import Formal
from ..dialects.specs import TensorSpec, compatible, innermost, is_absent, onnx_type, spec_of
from ..dialects.torch.literals import TensorLiteral
from ..support.progress import track
from .attributes import write_attributes
from .copies import is_made_twice, needs_no_copy, would_be_emptied
from .naming import Names
from .tensors import DataFile, write_tensor
from .types import maps_type, write_type
from .versions import values_in

_CONSTANTS = (ConstantBase, TensorLiteral)


class GraphWriter:
    def __init__(self, function: FuncOp, data_file: DataFile | None) -> None:
        self._function, self._data_file = function, data_file
        self._names: dict[SSAValue, str] = {}
        self._value_names = Names(map(_wished_name, values_in(function)))
        self._node_names = Names(map(node_name, function.walk()))

    def write_main(self, graph: GraphProto) -> None:
        block = self._function.body.block
        inputs, outputs = inputs_of(self._function), outputs_of(self._function)
        # A name whose size was fixed no longer stands for anything that varies.
        is_specialized = any(port.dim_names != _open_dims(port) for port in inputs)
        for argument, port in zip(block.args, inputs):
            self._names[argument] = self._value_names.take(port.name)
            self._write_port(graph.input.add(), self._names[argument], port, _open_dims(port))
        for argument, given in zip(block.args, self._function.arg_attrs or ()):
            if DEFAULT in given.data:
                self._write_default(graph, argument, as_tensor_attr(given.data[DEFAULT]).elements)
        for port, constant in defaults_of(self._function):
            name = self._names[constant.result] = self._value_names.take(port.name)
            self._write_port(graph.input.add(), name, port, _open_dims(port))
        names = self._name_results(block, [port.name for port in outputs])
        end = _end_of(block)
        for name, port, value, type_ in zip(names, outputs, end.operands, hinted_types(end)):
            port = port._replace(type=maps_type(value) or type_)
            dims = _open_dims(port) if is_specialized else port.dim_names
            self._write_port(graph.output.add(), name, port, dims)
        self._write_block(graph, block, names)

    def _write_default(self, graph: GraphProto, argument: SSAValue, default: Elements) -> None:
        """Unless the input has been given a shape that it does not fit."""
        spec = spec_of(argument.type)
        if spec and compatible(spec, TensorSpec(default.dtype, default.shape)):
            tensor = graph.initializer.add(name=self._names[argument])
            write_tensor(tensor, default, self._data_file)

    def _write_port(
        self, proto: ValueInfoProto, name: str, port: Port, dim_names: Mapping[int, str]
    ) -> None:
        proto.name = name
        try:
            write_type(proto.type, port.type, dim_names)
        except Unsupported as error:
            raise Error(f"{name!r} {error}") from None
        if isinstance(spec := spec_of(port.type), TensorSpec) and spec.shape is None:
            warn(Diagnostic(f"the rank of {name!r} is not known, and onnx's checker asks for one"))

    def _name_results(self, block: Block, wishes: Sequence[str | None]) -> list[str]:
        """The graph's outputs. A value takes its output's name unless it must keep another."""
        names: list[str] = []
        for index, (value, wish) in enumerate(zip(_end_of(block).operands, wishes)):
            own = self._names.get(value)
            if own is not None and (own == wish or needs_no_copy(value, block, index)):
                names.append(own)
                continue
            names.append(self._value_names.take(wish or (None if own else _wished_name(value))))
            if own is None:
                self._names[value] = names[-1]
        return names

    def _write_block(self, graph: GraphProto, block: Block, outputs: Sequence[str]) -> None:
        end, declared = _end_of(block), set(outputs)
        is_main = block.parent is self._function.body
        for op in track(block.ops, "export", block.ops.__len__) if is_main else block.ops:
            try:
                self._write_op(graph, op, declared)
            except (Invalid, Unsupported) as error:
                raise Error(Diagnostic.at(op, str(error))) from None
        for value, name in dict.fromkeys(zip(end.operands, outputs)):
            if self._names[value] == name:
                continue
            if isinstance(value.owner, _CONSTANTS) and not is_default(value.owner):
                write_tensor(
                    graph.initializer.add(name=name), value.owner.elements, self._data_file
                )
            elif isinstance(value.owner, OnnxOp) and is_made_twice(value.owner):
                self._write_node(node := graph.node.add(), value.owner)
                node.output[0] = name
            else:
                graph.node.add(op_type="Identity", input=[self._names[value]], output=[name])

    def _write_op(self, graph: GraphProto, op: Operation, declared: set[str]) -> None:
        if isinstance(op, _CONSTANTS):
            tensor = graph.initializer.add(name=self._name_of(op.result))
            write_tensor(tensor, op.elements, self._data_file)
        elif isinstance(op, OnnxOp):
            self._write_node(graph.node.add(), op)
            for value in op.results:
                name, spec = self._name_of(value), spec_of(value.type)
                if spec and innermost(spec).dtype and name not in declared:
                    write_type(graph.value_info.add(name=name).type, maps_type(value) or value.type)

    def _write_node(self, node: NodeProto, op: OnnxOp) -> None:
        node.op_type = op.op_type
        if op.domain:
            node.domain = op.domain
        if name := node_name(op):
            node.name = self._node_names.take(name)
        node.input.extend(_trimmed([self._name_of(x) for x in op.args], op.schema.inputs))
        write_attributes(node, op)
        graph_names = _graph_attributes(op)
        for name, region in zip(graph_names, op.regions):
            with self._scope_of(region.block):
                self._write_subgraph(_new_graph(node, name, graph_names), region.block, op)
        node.output.extend(_trimmed([self._name_of(x) for x in op.results], op.schema.outputs))

    def _scope_of(self, block: Block) -> AbstractContextManager[None]:
        """Where a subgraph's port names matter, they may hide those that it leaves unused."""
        if INPUT_NAMES not in (end := _end_of(block)).attributes:
            return nullcontext()
        used = {self._names.get(value) for op in block.walk() for value in op.operands}
        own = _port_names(end, INPUT_NAMES, len(block.args))
        return self._value_names.scope(name for name in own if name and name not in used)

    def _write_subgraph(self, graph: GraphProto, block: Block, owner: OnnxOp) -> None:
        end = _end_of(block)
        for argument, wish in zip(block.args, _port_names(end, INPUT_NAMES, len(block.args))):
            name = self._names[argument] = self._value_names.take(wish or _wished_name(argument))
            write_type(graph.input.add(name=name).type, _argument_type(argument, owner))
        names = self._name_results(block, _port_names(end, OUTPUT_NAMES, len(end.operands)))
        self._write_block(graph, block, names)
        for index, (name, type_) in enumerate(zip(names, hinted_types(end))):
            output = self._true_copy(graph, name) if would_be_emptied(block, index) else name
            write_type(graph.output.add(name=output).type, type_)

    def _true_copy(self, graph: GraphProto, name: str) -> str:
        """An Identity may share its operand's memory."""
        shape, copy = self._value_names.take(None), self._value_names.take(None)
        graph.node.add(op_type="Shape", input=[name], output=[shape])
        graph.node.add(op_type="Reshape", input=[name, shape], output=[copy])
        return copy

    def _name_of(self, value: SSAValue) -> str:
        if is_absent(value.type):
            return ""
        if value not in self._names:
            self._names[value] = self._value_names.take(_wished_name(value))
        return self._names[value]


def _wished_name(value: SSAValue) -> str | None:
    if name := onnx_name(value):
        return name
    # Text keeps an initializer's name as its location.
    return (
        node_name(value.owner) if isinstance(value.owner, _CONSTANTS) else None
    ) or value.name_hint


def _port_names(end: Operation, attribute: str, count: int) -> Sequence[str | None]:
    given: list[object] = to_python(end.attributes.get(attribute, array(())))
    is_whole = type(given) is list and len(given) == count
    return [str(name) for name in given] if is_whole else [None] * count


def _end_of(block: Block) -> Operation:
    assert block.last_op is not None
    return block.last_op


def _open_dims(port: Port) -> Mapping[int, str]:
    fixed = {axis for axis, size in enumerate(port.shape or ()) if size is not None}
    return {axis: name for axis, name in port.dim_names.items() if axis not in fixed}


def _trimmed(names: list[str], formals: Sequence[Formal]) -> list[str]:
    """Without the absent values that only a later version has."""
    if formals and formals[-1].option != "variadic":
        return names[: len(formals)]
    return names


def _graph_attributes(op: OnnxOp) -> list[str]:
    """For each region, the attribute that holds it."""
    if not op.regions:
        return []
    if not isinstance(op, Custom):
        return sorted(
            (n for n, x in op.schema.attributes.items() if x.kind == "GRAPH"), reverse=True
        )
    names: list[str] = op.attribute("region_names", [])
    if len(names) != len(op.regions):
        raise Invalid("needs a name for each of its regions in 'region_names'")
    return names


def _new_graph(node: NodeProto, name: str, every_name: list[str]) -> GraphProto:
    if every_name.count(name) == 1:
        graph = node.attribute.add(name=name, type=AttributeProto.GRAPH).g
    else:
        listed = next((each for each in node.attribute if each.name == name), None)
        graph = (listed or node.attribute.add(name=name, type=AttributeProto.GRAPHS)).graphs.add()
    graph.name = name
    return graph


def _argument_type(argument: BlockArgument, owner: OnnxOp) -> Attribute:
    """onnxruntime needs the rank of a Loop's counter and condition."""
    spec = spec_of(argument.type)
    is_control = isinstance(owner, ops.Loop) and argument.index < 2
    if is_control and isinstance(spec, TensorSpec) and spec.shape is None:
        return onnx_type(spec._replace(shape=()))
    return argument.type
