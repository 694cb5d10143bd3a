"""A module's data flow in Graphviz's language. A constant is a line in each op that uses it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from xdsl.dialects.builtin import ModuleOp, UnregisteredOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ..dialects.attributes import to_python
from ..dialects.constants import Elements, TensorAttr
from ..dialects.diagnostics import node_name
from ..dialects.functions import inputs_of, outputs_of
from ..dialects.onnx import Custom, NoValue, OnnxOp
from ..dialects.onnx.base import ConstantBase
from ..dialects.onnx.schema import formal_at
from ..dialects.specs import TensorSpec, is_absent, spec_of
from ..dialects.torch.aten import AtenOp
from ..dialects.torch.literals import ScalarConstant, TensorLiteral
from ..dialects.torch.operator import Operator
from ..dialects.torch.structural import ListConstruct
from ..support.tables import printable

_LONGEST_LINE = 80
_MOST_SHOWN_ELEMENTS = 8
_HIDDEN = {*Custom.OWN_ATTRIBUTES, "name", "onnx_node_name"}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def title_of(op: Operation) -> str:
    """The op's name, and for an op that stands for many operators, which one it is."""
    if isinstance(op, Custom):
        return f"{op.name}<{op.domain or 'onnx'}.{op.op_type}>"
    if isinstance(op, Operator):
        return f"{op.name}<{op.operator_name}>"
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def graphviz_lines(module: ModuleOp) -> Iterator[str]:
    graph = _Graph()
    yield "digraph G {"
    yield '  node [shape=box, style=rounded, fontname="Helvetica"];'
    yield '  edge [fontname="Helvetica", fontsize=10];'
    yield from graph.block(module.body.block, "  ")
    yield from graph.edges
    yield "}"


class _Graph:
    def __init__(self) -> None:
        self.edges: list[str] = []
        """They come last: in a cluster, an edge would draw its source in too."""
        self._numbers: dict[object, int] = {}

    def _id(self, item: object) -> str:
        return f"n{self._numbers.setdefault(item, len(self._numbers))}"

    def block(self, block: Block, indent: str) -> Iterator[str]:
        parent = block.parent_op()
        function = parent if isinstance(parent, FuncOp) else None
        is_entry = function is not None and block is function.body.first_block
        inputs = [port.name for port in inputs_of(function)] if function and is_entry else None
        for argument in block.args:
            name = inputs[argument.index] if inputs else f"arg{argument.index}"
            yield f"{indent}{self._id(argument)} [shape=ellipse, label={_label([name])}];"
        for op in block.ops:
            if function and op.name in ("func.return", "onnx.Return"):
                for port, value in zip(outputs_of(function), op.operands):
                    node = self._id((op, port.name, len(self.edges)))
                    label = _label([port.name, *filter(None, [_constant_text(value)])])
                    yield f"{indent}{node} [shape=ellipse, label={label}];"
                    self._connect(value, node)
            elif not (op.results and _constant_text(op.results[0])):
                yield from self._op(op, indent)

    def _op(self, op: Operation, indent: str) -> Iterator[str]:
        node = self._id(op)
        if op.operands or op.results or not op.regions:
            yield f"{indent}{node} [label={_label(_description(op))}];"
        for operand in op.operands:
            self._connect(operand, node)
        for block in (block for region in op.regions for block in region.blocks):
            yield f"{indent}subgraph cluster_{self._id(block)} {{"
            title = f"@{op.sym_name.data}" if isinstance(op, FuncOp) else title_of(op)
            yield f"{indent}  label={_label([title])};"
            yield from self.block(block, indent + "  ")
            yield f"{indent}}}"
            if op.results and block.last_op is not None:
                self.edges.append(f"  {self._id(block.last_op)} -> {node} [style=dashed];")

    def _connect(self, value: SSAValue, node: str) -> None:
        if _constant_text(value) is None:
            source = self._id(value.owner if isinstance(value.owner, Operation) else value)
            label = _label([str(spec_of(value.type) or value.type)])
            self.edges.append(f"  {source} -> {node} [label={label}];")


def _description(op: Operation) -> Iterator[str]:
    yield title_of(op)
    if name := node_name(op):
        yield name
    for index, operand in enumerate(op.operands):
        if not is_absent(operand.type) and (text := _constant_text(operand)):
            yield f"{_operand_name(op, index)} = {text}"
    for name, attribute in sorted((op.properties | op.attributes).items()):
        if name not in _HIDDEN and not name.startswith("onnx."):
            yield f"{name.removeprefix('torch.onnx.')}: {_attribute_text(attribute)}"


def _operand_name(op: Operation, index: int) -> str:
    if isinstance(op, AtenOp):
        return op.parameters[index][0]
    formal = formal_at(op.schema.inputs, index) if isinstance(op, OnnxOp) else None
    return formal.name if formal and formal.option != "variadic" else f"#{index}"


def _attribute_text(attribute: Attribute) -> str:
    if isinstance(attribute, TensorAttr):
        return _elements_text(attribute.elements)
    value = to_python(attribute)
    return f"{value:g}" if isinstance(value, float) else str(value)


def _constant_text(value: SSAValue) -> str | None:
    op = value.owner
    if isinstance(op, ConstantBase | TensorLiteral):
        return _elements_text(op.elements)
    if isinstance(op, ScalarConstant | NoValue):
        return "none" if is_absent(value.type) else str(getattr(op, "value", None))
    if isinstance(op, ListConstruct):
        items = [_constant_text(item) for item in op.args]
        return None if None in items else f"[{', '.join(map(str, items))}]"
    return None


def _elements_text(elements: Elements) -> str:
    spec = TensorSpec(elements.dtype, elements.shape)
    if elements.data is None or elements.count > _MOST_SHOWN_ELEMENTS:
        return str(spec)
    return f"{spec} {{{', '.join(map(str, elements.to_array().flat))}}}"


def _label(lines: Iterable[str]) -> str:
    return '"' + "\\n".join(map(_label_line, lines)) + '"'


def _label_line(text: str) -> str:
    if len(text) > _LONGEST_LINE:
        text = text[: _LONGEST_LINE - 3] + "..."
    return printable(text).translate(_ESCAPES)
