"""Build the onnx dialect from a model's graphs, inlining its local functions."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from xdsl.dialects.builtin import ArrayAttr, ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Region, SSAValue

from ..dialects import attributes as attrs
from ..dialects import dtypes, specs
from ..dialects.base import Op
from ..dialects.constants import TensorAttr
from ..dialects.diagnostics import Error, Invalid
from ..dialects.functions import NAME, port_attributes
from ..dialects.names import onnx_name, set_onnx_name
from ..dialects.onnx import OPERATORS, Custom, NoValue, OnnxOp, Yield, ops
from ..dialects.onnx.base import DEFAULT_OF, OPSET, STORED_TYPES, encode_attribute
from ..dialects.onnx.metadata import INPUT_NAMES, OUTPUT_NAMES
from ..dialects.onnx.result_types import result_specs
from ..dialects.onnx.schema import NEWEST_OPSET, schema_of
from ..dialects.specs import NONE_TYPE, Spec, TensorSpec, onnx_type, spec_of
from ..dialects.xdsl_internals import append_new, set_type
from ..support import limits
from ..support.progress import track
from .external_data import ExternalData
from .ordering import in_dependency_order
from .protos import Function, Graph, Model, Node, NodeAttribute, ValueInfo
from .tensors import element_dtype

_UNKNOWN = TensorSpec(None)


@dataclass
class _Scope:
    """Where nodes are being added: a graph, or a call of a local function."""

    block: Block
    values: ChainMap[str, SSAValue]
    opsets: Mapping[str, int]
    block_opset: int | None
    """The opset that an op in `block` has unless it names one."""
    stored: Mapping[str, ValueInfo] = field(default_factory=dict[str, ValueInfo])
    arguments: Mapping[str, NodeAttribute] = field(default_factory=dict[str, NodeAttribute])
    prefix: str = ""
    depth: int = 0

    @cached_property
    def absent(self) -> SSAValue:
        self.block.add_op(op := NoValue((), [NONE_TYPE]))
        return op.result

    def lookup(self, name: str) -> SSAValue:
        if not name:
            return self.absent
        if (value := self.values.maps[0].get(name) or self.values.get(name)) is None:
            raise Invalid(f"uses {name!r}, which nothing defines")
        return value

    def define(self, name: str, value: SSAValue) -> None:
        if name and self.values.maps[0].setdefault(name, value) is not value:
            raise Invalid(f"defines {name!r} a second time")
        if name and onnx_name(value) is None:
            set_onnx_name(value, self.prefix + name)


class ModelImporter:
    def __init__(self, model: Model, external: ExternalData) -> None:
        self._model, self._external = model, external
        self._inlined_sizes: dict[Function, int | None] = {}
        self._plain_nodes: dict[object, OnnxOp] = {}
        """The first of the like nodes, by operator, attributes and operand types."""

    def build(self) -> ModuleOp:
        graph, opset = self._model.graph, self._model.opsets.get("")
        if opset is not None and not 1 <= opset <= NEWEST_OPSET:
            raise Error(f"the model has opset {opset}, but the known ones are 1 to {NEWEST_OPSET}")
        if self._inlined_size(graph.nodes, 0) > limits.MAX_INLINED_NODES:
            raise Error(
                f"with functions inlined, the model has over {limits.MAX_INLINED_NODES} nodes"
            )
        weights = {entry[0] for entry in graph.initializers}
        inputs = [value for value in graph.inputs if value.name not in weights]
        try:
            block = Block(arg_types=[value.type for value in inputs])
            scope = _Scope(block, ChainMap(), self._model.opsets, opset)
            results = self._add_graph(graph, inputs, scope)
        except Invalid as error:
            raise Error(f"the graph {error}") from None
        for value, argument in zip(inputs, block.args):
            if re.fullmatch(r"[A-Za-z_]\w*", value.name, re.ASCII):
                argument.name_hint = value.name
        block.add_op(ReturnOp(*results))
        function = FuncOp(
            graph.name if re.fullmatch(r"[A-Za-z_][\w.]*", graph.name, re.ASCII) else "main",
            (block.arg_types, [result.type for result in results]),
            Region(block),
            arg_attrs=ArrayAttr(port_attributes(v.name, v.dim_names) for v in inputs),
            res_attrs=ArrayAttr(port_attributes(v.name, v.dim_names) for v in graph.outputs),
        )
        if opset is not None:
            function.attributes[OPSET] = attrs.integer(opset)
        return ModuleOp([function])

    def _function(self, node: Node) -> Function | None:
        if not self._model.functions or (not node.domain and node.op_type in OPERATORS):
            return None
        return self._model.functions.get((node.domain, node.op_type, node.overload))

    def _inlined_size(self, nodes: list[Node], depth: int) -> int:
        """Counted first, since a few nested functions can stand for billions of nodes."""
        if depth > limits.MAX_NESTING:
            raise Error(f"functions and subgraphs are nested more than {limits.MAX_NESTING} deep")
        total, sizes = len(nodes), self._inlined_sizes
        for node in nodes:
            for graphs in node.subgraphs.values():
                total += sum(self._inlined_size(graph.nodes, depth + 1) for graph in graphs)
            if function := self._function(node):
                if function not in sizes:
                    sizes[function] = None
                    sizes[function] = self._inlined_size(function.nodes, depth + 1)
                if (size := sizes[function]) is None:
                    raise Error(f"function {node.op_type!r} calls itself")
                total += size
        return total

    def _add_graph(self, graph: Graph, inputs: list[ValueInfo], scope: _Scope) -> list[SSAValue]:
        scope.stored = {value.name: value for value in (*graph.value_info, *graph.outputs)}
        for value, argument in zip(inputs, scope.block.args):
            scope.define(value.name, argument)
        for name, proto, read in graph.initializers:
            try:
                value = TensorAttr.of(read(proto, self._external))
            except Invalid as error:
                raise Error(f"initializer {name!r} {error}") from None
            location = attrs.name_location(name)
            scope.block.add_op(op := ops.Constant((), [value.type], {"value": value}, (), location))
            scope.define(name, op.result)
        if graph is self._model.graph and self._model.proto.integer(1) >= 4:
            _mark_defaults(graph, scope)  # Earlier IR versions list every weight as an input.
        self._add_nodes(graph.nodes, scope)
        return [scope.lookup(value.name) for value in graph.outputs]

    def _add_nodes(self, nodes: list[Node], scope: _Scope) -> None:
        if scope.depth > limits.MAX_NESTING:
            raise Error(f"functions and subgraphs are nested more than {limits.MAX_NESTING} deep")
        ordered = in_dependency_order(nodes)
        for node in ordered if scope.depth else track(ordered, "import", ordered.__len__):
            try:
                for name, result in zip(node.outputs, self._add_node(node, scope)):
                    scope.define(name, result)
            except Invalid as error:
                raise Error(
                    f"node {scope.prefix + node.name!r} ({node.op_type}): {error}"
                ) from None

    def _add_node(self, node: Node, scope: _Scope) -> Sequence[SSAValue]:
        operands = list(map(scope.lookup, node.inputs))
        is_bound = scope.depth and node.attributes  # They may stand for a function's.
        is_special = node.subgraphs or node.domain or is_bound or self._function(node)
        if is_special or not all(node.outputs):
            return self._add_new_node(node, operands, scope)
        opsets = scope.opsets.get(""), scope.block_opset
        parts = [*node.attributes.values(), *[x.type for x in operands]]
        form = node.op_type, len(node.outputs), opsets, *map(id, parts)
        if (earlier := self._plain_nodes.get(form)) is None:
            results = self._add_new_node(node, operands, scope)
            if isinstance(op := scope.block.last_op, OnnxOp) and _may_be_copied(op):
                self._plain_nodes[form] = op
            return results
        location = attrs.name_location(scope.prefix + node.name)
        op = type(earlier)(operands, earlier.results.types, earlier.attributes, (), location)
        if not isinstance(op, ops.Constant):
            op.attributes.pop(STORED_TYPES, None)
            _note_stored_types(op, node.outputs, scope)
        append_new(scope.block, op)
        return op.results

    def _add_new_node(
        self, node: Node, operands: list[SSAValue], scope: _Scope
    ) -> Sequence[SSAValue]:
        given = {
            name: resolved
            for name, attribute in node.attributes.items()
            if (
                resolved := scope.arguments.get(attribute.reference)
                if attribute.reference
                else attribute
            )
        }
        if function := self._function(node):
            return self._inline(function, node, operands, given, scope)
        attributes = {
            name: encode_attribute(attribute.kind, attribute.value(self._external))
            for name, attribute in given.items()
            if not attribute.kind.startswith("GRAPH")
        }
        subgraphs = [
            (name, graph)
            for name in sorted(given, reverse=True)  # then_branch, and then else_branch
            if given[name].kind.startswith("GRAPH")
            for graph in node.subgraphs.get(name) or given[name].graphs(scope.depth + 1)
        ]
        regions = [self._region(graph, node, operands, scope) for _, graph in subgraphs]
        if node.domain or node.op_type not in OPERATORS:
            op = _custom_op(node, scope, operands, attributes, regions)
            if subgraphs:
                op.attributes["region_names"] = encode_attribute(
                    "STRINGS", [n for n, _ in subgraphs]
                )
        else:
            op = _operator(node, scope, operands, attributes, regions)
        op.location = attrs.name_location(scope.prefix + node.name)
        append_new(scope.block, op)
        return op.results

    def _inline(
        self,
        function: Function,
        call: Node,
        operands: list[SSAValue],
        arguments: Mapping[str, NodeAttribute],
        scope: _Scope,
    ) -> list[SSAValue]:
        if len(operands) > len(function.inputs) or len(call.outputs) > len(function.outputs):
            raise Invalid("has more inputs or outputs than its function")
        padded = operands + [scope.lookup("") for _ in function.inputs[len(operands) :]]
        inner = replace(
            scope,
            values=ChainMap(dict(zip(function.inputs, padded))),
            opsets={**scope.opsets, **function.opsets},
            stored={},
            arguments={**function.defaults, **arguments},
            prefix=f"{scope.prefix}{call.name}/",
            depth=scope.depth + 1,
        )
        self._add_nodes(function.nodes, inner)
        results = [inner.lookup(name) for name in function.outputs[: len(call.outputs)]]
        for result in set(results).difference(operands):  # It goes by its caller's name.
            set_onnx_name(result, None)
        return results

    def _region(self, graph: Graph, node: Node, operands: list[SSAValue], scope: _Scope) -> Region:
        weights = {entry[0] for entry in graph.initializers}
        inputs = [value for value in graph.inputs if value.name not in weights]
        implied = _subgraph_inputs(node, operands, scope)
        types = [
            onnx_type(implied[index]) if index < len(implied) else value.type
            for index, value in enumerate(inputs)
        ]
        inner = replace(
            scope,
            block=Block(arg_types=types),
            values=scope.values.new_child(),
            block_opset=scope.opsets.get(""),
            depth=scope.depth + 1,
        )
        inner.block.add_op(end := Yield(self._add_graph(graph, inputs, inner)))
        if node.domain:
            end.attributes[INPUT_NAMES] = encode_attribute("STRINGS", [x.name for x in inputs])
            end.attributes[OUTPUT_NAMES] = encode_attribute(
                "STRINGS", [x.name for x in graph.outputs]
            )
            end.attributes[STORED_TYPES] = attrs.array(x.type for x in graph.outputs)
        return Region(inner.block)


def _mark_defaults(graph: Graph, scope: _Scope) -> None:
    for value in graph.inputs:
        if isinstance(constant := scope.lookup(value.name).owner, ops.Constant):
            named = port_attributes(value.name, value.dim_names).data
            constant.attributes |= {
                DEFAULT_OF if key == NAME else key: x for key, x in named.items()
            }
            declared, own = spec_of(value.type), spec_of(constant.result.type)
            if declared and own and specs.compatible(declared, own):
                shape = specs.innermost(declared).shape
                set_type(constant.result, onnx_type(TensorSpec(constant.elements.dtype, shape)))


def _may_be_copied(op: OnnxOp) -> bool:
    """Equal weights stay apart, each with its own name in a weights file."""
    if isinstance(op, ops.Constant):
        return op.elements.count <= 1 or not op.elements.dtype.is_float
    return not isinstance(op, Custom)


def _subgraph_inputs(node: Node, operands: list[SSAValue], scope: _Scope) -> list[Spec]:
    """What the operands say of a body's inputs, whose stored types may be missing or stale."""
    given = [specs.without_shape(spec_of(value.type) or _UNKNOWN) for value in operands]
    match node.domain, node.op_type:
        case "", "Loop":
            return [TensorSpec(dtypes.I64, ()), TensorSpec(dtypes.BOOL), *given[2:]]
        case "", "Scan":
            return given[scope.opsets.get("", 0) < 9 :]
        case "", "SequenceMap":
            return [specs.innermost(spec) for spec in given]
        case _:
            return []


def _operator(
    node: Node,
    scope: _Scope,
    operands: list[SSAValue],
    attributes: dict[str, Attribute],
    regions: list[Region],
) -> Op:
    if (opset := scope.opsets.get("")) is None:
        raise Invalid("is of the default domain, for which the model imports no opset")
    schema = schema_of(node.op_type, opset)
    for name in node.attributes:
        if name not in schema.attributes and not name.startswith("_"):  # ONNX reserves those.
            raise Invalid(f"has no attribute {name!r} at opset {opset}")
        if name not in schema.attributes:
            attributes.pop(name, None)
    if "sparse_value" in attributes:
        attributes["value"] = attributes.pop("sparse_value")
    if "to" in attributes and isinstance(code := attrs.to_python(attributes["to"]), int):
        attributes["to"] = specs.element_type(element_dtype(code))
    if opset != scope.block_opset:
        attributes[OPSET] = attrs.integer(opset)
    op = OPERATORS[node.op_type](operands, (), attributes, regions)
    if isinstance(op, ops.Constant):
        op.declare_results([onnx_type(TensorSpec(op.elements.dtype, op.elements.shape))])
        return op
    outputs = list(node.outputs)
    while outputs and not outputs[-1] and not regions and op.op_type != "Split":
        outputs.pop()
    inferred = result_specs(op, schema, [spec_of(value.type) for value in operands], len(outputs))
    types = [
        onnx_type(spec) if name or regions or op.op_type == "Split" else NONE_TYPE
        for name, spec in zip(outputs, inferred)
    ]
    op.declare_results(types)
    _note_stored_types(op, outputs, scope)
    return op


def _custom_op(
    node: Node,
    scope: _Scope,
    operands: list[SSAValue],
    attributes: dict[str, Attribute],
    regions: list[Region],
) -> Op:
    if clash := attributes.keys() & {*Custom.OWN_ATTRIBUTES, OPSET, STORED_TYPES}:
        raise Invalid(f"has an attribute {clash.pop()!r}, a name that onnx.Custom needs")
    attributes["domain_name"] = attrs.string(node.domain)
    attributes["function_name"] = attrs.string(node.op_type)
    attributes["domain_version"] = attrs.integer(scope.opsets.get(node.domain, 1))
    op = Custom(operands, (), attributes, regions)
    count = len(node.outputs)
    while count and not node.outputs[count - 1] and op.has_schema:
        count -= 1
    inferred = result_specs(op, op.schema, [spec_of(value.type) for value in operands], count)
    op.declare_results([_result_type(n, spec, scope) for n, spec in zip(node.outputs, inferred)])
    _note_stored_types(op, node.outputs, scope)
    return op


def _result_type(name: str, inferred: Spec, scope: _Scope) -> Attribute:
    """What the schema says, else what the file says."""
    if not name:
        return NONE_TYPE
    if inferred != _UNKNOWN or name not in scope.stored:
        return onnx_type(inferred)
    stored = scope.stored[name].type
    return onnx_type(specs.without_shape(spec)) if (spec := spec_of(stored)) else stored


def _note_stored_types(op: Op, names: Sequence[str], scope: _Scope) -> None:
    if not scope.stored.keys().isdisjoint(names):
        types = zip(names, op.result_types)
        hints = [scope.stored[name].type if name in scope.stored else own for name, own in types]
        op.attributes[STORED_TYPES] = attrs.array(hints)
