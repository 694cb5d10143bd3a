"""A model's nodes, each with its share of the parameters and of the work."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from ..checking.graphs import is_constant, is_random, short_name
from ..dialects import dtypes
from ..dialects.captures import needed_values
from ..dialects.diagnostics import node_name
from ..dialects.names import onnx_name
from ..dialects.onnx import Custom, OnnxOp, ops
from ..dialects.onnx.base import ConstantBase
from ..dialects.specs import is_absent, spec_of
from .counts import ONE, UNKNOWN, ZERO, Count, largest, total
from .multiply_adds import multiply_adds
from .shapes import Shapes

_LONGEST_SHAPE = 16
"""A constant of int64 or bool up to this length is a shape, axes or flags, and no parameter."""
_PACKED_OPERANDS = {"MatMulNBits": 1, "GatherBlockQuantized": 0}
_ENDLESS = 2**31 - 1


@dataclass
class Layer:
    op: Operation
    macs: Count | None
    """Of a whole run of the model. None if they cannot be counted."""
    parameters: int = 0
    parameter_bytes: int = 0
    seconds: float | None = None

    @property
    def name(self) -> str:
        return name_of(self.op)

    @property
    def operator(self) -> str:
        return operator_of(self.op)


def operator_of(op: Operation) -> str:
    return f"{op.domain}.{op.op_type}".lstrip(".") if isinstance(op, Custom) else short_name(op)


def name_of(op: Operation) -> str:
    """A node without a name goes by that of its first result."""
    names = (onnx_name(value) or value.name_hint for value in op.results)
    return node_name(op) or next(filter(None, names), "")


def nodes_in(block: Block) -> list[Operation]:
    return [op for op in block.ops if op is not block.last_op and not is_constant(op)]


def described(value: SSAValue, shapes: Shapes, in_full: bool = False) -> str:
    shape = shapes.of(value)
    return shape.text(in_full) if shape else str(spec_of(value.type) or value.type)


def layers_of(block: Block, shapes: Shapes, runs: Count = ONE) -> list[Layer]:
    """With those of the subgraphs. Of two branches only the costlier one counts."""
    layers: list[Layer] = []
    for op in nodes_in(block):
        macs = multiply_adds(op, shapes.of) if runs.terms else ZERO
        layers.append(Layer(op, macs and macs * runs))
        inner = [_layers_inside(op, region.block, shapes, runs) for region in op.regions]
        if isinstance(op, ops.If):
            for layer in min(inner, key=lambda branch: macs_of(branch).nominal):
                layer.macs = ZERO
        layers += (layer for subgraph in inner for layer in subgraph)
    return layers


def macs_of(layers: Sequence[Layer]) -> Count:
    return total(layer.macs for layer in layers if layer.macs and layer.macs.terms)


def _layers_inside(op: Operation, block: Block, shapes: Shapes, runs: Count) -> list[Layer]:
    is_reached = any(shapes.is_reached(x) for inner in nodes_in(block) for x in inner.results)
    return layers_of(block, shapes, runs * _trips(op, shapes) if is_reached else ZERO)


def _trips(op: Operation, shapes: Shapes) -> Count:
    if isinstance(op, ops.If):
        return ONE
    if isinstance(op, ops.Loop) and (most := shapes.number(op.args[0])) and most.nominal < _ENDLESS:
        return most if is_absent(op.args[1].type) else most.estimated()
    if isinstance(op, ops.Scan) and op.version > 8:
        shape = shapes.of(op.args[-int(op.attribute("num_scan_inputs"))])
        if shape and shape.sizes:
            return shape.sizes[(op.attribute("scan_input_axes") or [0])[0]]
    return Count.of(UNKNOWN)


def fixed_values(function: FuncOp) -> set[SSAValue]:
    """The constants, and what is computed from them alone, such as dequantized weights."""
    fixed: set[SSAValue] = set()
    for op in function.body.walk():
        if not op.regions and not is_random(op) and fixed.issuperset(op.operands):
            fixed.update(op.results)
    return fixed


def share_out_parameters(
    function: FuncOp, layers: Mapping[Operation, Layer], fixed: set[SSAValue]
) -> tuple[int, int]:
    """Each weight goes to the first layer that needs it. Gives their elements and bytes in all."""
    first_user: dict[SSAValue, Layer] = {}
    elements = size = 0
    for op in reversed(list(function.body.walk())):
        users = (first_user[x] for x in op.results if x in fixed and x in first_user)
        layer = next(users, layers.get(op))
        for count, byte_count in _weights_of(op):
            elements, size = elements + count, size + byte_count
            if layer:
                layer.parameters += count
                layer.parameter_bytes += byte_count
        if layer:
            first_user.update(dict.fromkeys(op.operands, layer))
    return elements, size


def _weights_of(op: Operation) -> Iterator[tuple[int, int]]:
    """The elements and the bytes of those that `op` holds."""
    if isinstance(op, ConstantBase):
        elements = op.elements
        dtype, count = elements.dtype, elements.count
        if elements.shape and (dtype not in (dtypes.I64, dtypes.BOOL) or count > _LONGEST_SHAPE):
            yield count * _packing(op), (count * dtype.stored_bits + 7) // 8
    elif isinstance(op, OnnxOp) and op.domain == "ai.onnx.ml":
        for name, attribute in op.schema.attributes.items():
            if attribute.kind == "FLOATS" and name in op.attributes:
                yield (count := len(op.attribute(name))), 4 * count


def _packing(constant: ConstantBase) -> int:
    """How many weights each element holds."""
    for use in constant.result.uses if constant.elements.dtype is dtypes.U8 else ():
        if (
            isinstance(op := use.operation, OnnxOp)
            and _PACKED_OPERANDS.get(op.op_type) == use.index
        ):
            return max(8 // max(op.attribute("bits") or 4, 1), 1)
    return 1


def peak_bytes(block: Block, shapes: Shapes, fixed: set[SSAValue]) -> Count:
    """The most that is live at once, if nodes run in order and each result has its own buffer."""
    sizes: dict[SSAValue, Count] = {}

    def allocated(values: Sequence[SSAValue]) -> Count:
        found = ((x, shapes.of(x)) for x in values if x not in fixed and shapes.is_reached(x))
        new = {value: shape.bytes for value, shape in found if shape}
        sizes.update(new)
        return total(new.values())

    last_user = {value: op for op in block.ops for value in (*op.results, *needed_values(op))}
    peak = live = allocated(block.args)
    for op in nodes_in(block):
        inside = largest(peak_bytes(region.block, shapes, fixed) for region in op.regions)
        made = allocated(op.results)
        peak = largest([peak, live + largest([made, inside])])
        dead = (x for x in (*op.results, *needed_values(op)) if last_user[x] is op)
        live = live + made - total(sizes.pop(value, ZERO) for value in dead)
    return peak
