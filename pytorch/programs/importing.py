"""A `torch.export` program in the torch dialect."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind
from torch.fx import GraphModule, Node
from xdsl.dialects.builtin import ArrayAttr, ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Region

from ...dialects import torch_types
from ...dialects.attributes import name_location
from ...dialects.constants import Elements
from ...dialects.diagnostics import Diagnostic, Error, Invalid, Unsupported, warn
from ...dialects.functions import port_attributes
from ...dialects.specs import TensorSpec, torch_type
from ...dialects.torch.aten import ATEN_OPS
from ...lowering.dead_code import remove_unused
from ...lowering.sizes import Size, Symbol, equate_by_name
from ...lowering.torch.builder import Aten, Tensor, control
from ...lowering.type_rules import TYPE_RULES
from ...lowering.type_rules.registry import promoted
from ...support.extensions import load_extensions
from ...targets.iree.workarounds.aten import DECOMPOSITIONS
from ...transforms.simplify_pads import simplify_pads
from ..availability import first_line, quiet
from ..fx.calls import overload
from ..tensors import our_dtype, to_array
from . import gradient_translations, index_translations, math_translations, window_translations
from .layout_translations import SEE_LAYOUT, storage_order
from .number_translations import ON_NUMBERS, call_on_numbers
from .translations import TRANSLATIONS

# They register their own.
_ = gradient_translations, index_translations, math_translations, window_translations
_TORCH: Any = torch
_ALSO_DECOMPOSED = """native_dropout upsample_bicubic2d upsample_linear1d
    upsample_nearest1d upsample_nearest3d upsample_trilinear3d _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d"""
"""Core ops, which PyTorch leaves whole unless it is asked."""


def import_program(program: ExportedProgram) -> ModuleOp:
    if not isinstance(program, ExportedProgram):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise Error(f"expected what torch.export.export gives, not {type(program).__name__}")
    load_extensions()
    program = _decomposed(program)
    _check_effects(program)
    if missing := _missing_ops(program.graph_module):
        raise Error(f"the torch dialect lacks these ops of the program: {', '.join(missing)}")
    importer = _Importer()
    inputs = [importer.add_input(program, *pair) for pair in _placeholders(program)]
    values = importer.add_graph(program.graph_module, inputs)
    aten, specs = importer.aten, program.graph_signature.output_specs
    results = [aten.operand(x) for x, s in zip(values, specs) if s.kind is OutputKind.USER_OUTPUT]
    end = aten.append(ReturnOp(*results))
    remove_unused(aten.entry)
    signature = (aten.entry.arg_types, end.operand_types)
    function = FuncOp("main", signature, Region(aten.entry), arg_attrs=ArrayAttr(importer.ports))
    simplify_pads(module := ModuleOp([function]))
    return module


def _key(target: Any) -> str:
    """As `AtenOp.key` has it."""
    return str(target).removeprefix("aten.").removesuffix(".default")


def _has_translation(key: str) -> bool:
    return key in TRANSLATIONS or (key in TYPE_RULES and bool(TYPE_RULES[key].dtypes))


def _decomposed(program: ExportedProgram) -> ExportedProgram:
    table = _TORCH.export.default_decompositions()
    extra = [getattr(torch.ops.aten, name) for name in _ALSO_DECOMPOSED.split()]
    table.update(_TORCH._decomp.get_decompositions(extra))
    for key in filter(_has_translation, [*ATEN_OPS, *TRANSLATIONS]):
        if not key.startswith("prim.") and overload(key) in table:
            table.pop(overload(key))
    try:
        with quiet():
            return program.run_decompositions(table)  # pyright: ignore[reportUnknownMemberType]
    except Exception as error:
        raise Error(f"PyTorch cannot decompose the program: {first_line(error)}") from error


def _check_effects(program: ExportedProgram) -> None:
    for spec in program.graph_signature.output_specs:
        if spec.kind is OutputKind.USER_INPUT_MUTATION:
            warn(Diagnostic(f"the program overwrites input {spec.target!r}, and this one will not"))
        elif spec.kind is not OutputKind.USER_OUTPUT:
            raise Error(
                f"the program changes its own state ({spec.target or spec.kind.name}),"
                " which the torch dialect cannot: export the model after model.eval()"
            )


def _missing_ops(module: GraphModule) -> list[str]:
    graphs = [inner.graph for inner in module.modules() if isinstance(inner, GraphModule)]
    targets: set[Any] = {n.target for g in graphs for n in g.nodes if n.op == "call_function"}
    targets -= {*ON_NUMBERS, operator.getitem, torch.ops.higher_order.cond}
    return sorted(_name(target) for target in targets if not _has_translation(_key(target)))


def _name(target: Any) -> str:
    return str(target).removesuffix(".default") if hasattr(target, "_schema") else target.__name__


def _placeholders(program: ExportedProgram) -> list[tuple[Node, Any]]:
    nodes = program.graph.find_nodes(op="placeholder")
    return list(zip(nodes, program.graph_signature.input_specs))


def _static_shape(example: torch.Tensor) -> tuple[int | None, ...]:
    return tuple(int(text) if text.isdigit() else None for text in map(str, example.shape))


class _Importer:
    def __init__(self) -> None:
        self.aten = Aten(Block(), DECOMPOSITIONS)
        self.named_sizes: dict[str, Size] = {}
        self.ports: list[Any] = []

    def add_input(self, program: ExportedProgram, node: Node, spec: Any) -> Any:
        """A weight, a constant that export has fixed, or an argument of the function."""
        example = node.meta.get("val")
        try:
            if isinstance(spec.arg, ConstantArgument):
                return spec.arg.value
            if isinstance(example, torch.SymInt):
                return Symbol("", self._argument(node.name, torch_types.INT, {}))
            if not isinstance(example, torch.Tensor):
                raise Unsupported("is neither a tensor nor an integer")
            if spec.kind is not InputKind.USER_INPUT:
                return self._weight(spec.target, (program.state_dict | program.constants))
            type_ = TensorSpec(our_dtype(example.dtype), _static_shape(example))
            names = {i: str(n) for i, n in enumerate(example.shape) if str(n).isidentifier()}
            ssa = self._argument(node.name, torch_type(type_), names)
            tensor = Tensor(self.aten, our_dtype(example.dtype), type_.shape, ssa)
            equate_by_name(tensor.shape, names, self.named_sizes)
            return tensor
        except Unsupported as error:
            raise Error(f"input {spec.target or node.name!r} {error}") from None

    def _weight(self, name: str, weights: dict[str, Any]) -> Tensor:
        if weights[name].is_meta:
            raise Unsupported("is on the meta device, so it has no values")
        self.aten.location = name_location(name)
        return self.aten.literal(Elements.from_array(to_array(weights[name])))

    def _argument(self, name: str, type_: Attribute, dim_names: dict[int, str]) -> Any:
        self.ports.append(port_attributes(name, dim_names))
        return self.aten.entry.insert_arg(type_, len(self.aten.entry.args))

    def add_graph(self, module: GraphModule, inputs: Sequence[Any]) -> list[Any]:
        values = dict(zip(module.graph.find_nodes(op="placeholder"), inputs))

        def operand(given: Any) -> Any:
            if isinstance(given, torch.dtype):
                return our_dtype(given)
            if isinstance(given, torch.device | torch.layout | torch.memory_format):
                return None  # They change no value.
            if isinstance(given, list | tuple):
                return [operand(item) for item in given]  # pyright: ignore[reportUnknownVariableType]
            if isinstance(given, complex):
                raise Unsupported("has a complex number as an operand")
            return values[given] if isinstance(given, Node) else given

        for node in module.graph.nodes:
            if node.op == "get_attr":
                values[node] = module.get_submodule(node.target)
            elif node.op == "call_function":
                self.aten.location = name_location(node.name)
                try:
                    result = self._call(node, operand(_all_operands(node)))
                    values[node] = self._checked(result, node.meta.get("val"))
                except (Invalid, Unsupported) as error:
                    raise Error(f"node {node.name!r} ({_name(node.target)}): {error}") from None
        return operand(module.graph.output_node().args[0])

    def _call(self, node: Node, operands: list[Any]) -> Any:
        aten, key = self.aten, _key(node.target)
        if node.target is operator.getitem:
            if (result := operands[0][operands[1]]) is None and node.users:
                raise Unsupported("uses a result that the dialect's op does not give")
            return result
        if node.target in ON_NUMBERS:
            is_float = isinstance(node.meta.get("val"), float | torch.SymFloat)
            return call_on_numbers(aten, node.target, operands, is_float)
        if node.target is torch.ops.higher_order.cond:
            chosen, then, otherwise, outer = operands
            return control.branch(
                aten,
                chosen.as_condition() if isinstance(chosen, Tensor) else chosen,
                lambda: self.add_graph(then, outer),
                lambda: self.add_graph(otherwise, outer),
            )
        if key in SEE_LAYOUT:
            operands = [storage_order(node.all_input_nodes[0]), *operands]
        if key in TRANSLATIONS:
            return TRANSLATIONS[key](aten, *operands)
        return self._call_own(key, operands, node.meta["val"])

    def _call_own(self, key: str, operands: list[Any], example: Any) -> Any:
        """PyTorch takes a number for a tensor, and a boolean for a number. The dialect does not."""
        for index, ((_, kind), given) in enumerate(zip(ATEN_OPS[key].parameters, operands)):
            if kind == "ScalarType?" and not isinstance(operands[0], Tensor):
                operands[index] = our_dtype(example.dtype)
            elif kind == "Tensor" and not isinstance(given, Tensor):
                for_number = key.replace(".Tensor", ".Scalar")
                if (
                    index == 1
                    and for_number != key
                    and type(given) is not bool
                    and for_number in ATEN_OPS
                ):
                    key = for_number
                else:
                    operands[index] = self.aten.scalar(given, promoted(*operands[:2]))
            elif (
                kind == "Scalar" and type(given) is bool and key.endswith(".Scalar") and index == 1
            ):
                key = key.replace(".Scalar", ".Tensor")
                operands[index] = self.aten.scalar(given, operands[0].dtype)
        return self.aten.call(key, *operands)

    def _checked(self, result: Any, example: Any) -> Any:
        """`result`, if its type is PyTorch's, with any sizes that only PyTorch knew."""
        if not isinstance(result, Tensor) or not isinstance(example, torch.Tensor):
            return result
        if result.dtype is not our_dtype(example.dtype):
            raise Unsupported(f"gives {example.dtype} in PyTorch, but would give {result.dtype}")
        return self.aten.with_shape(result, _static_shape(example))


def _all_operands(node: Node) -> list[Any]:
    """In the schema's order, with the defaults."""
    target: Any = node.target
    rest = target._schema.arguments[len(node.args) :] if hasattr(target, "_schema") else ()
    return [*node.args, *(node.kwargs.get(each.name, _default(each)) for each in rest)]


def _default(parameter: Any) -> Any:
    is_type = "ScalarType" in str(parameter.real_type)
    return None if is_type else parameter.default_value
