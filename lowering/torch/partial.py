"""A conversion that leaves some operators as they are, written as torch-mlir's importer does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ...dialects.attributes import integer
from ...dialects.constants import TensorAttr
from ...dialects.diagnostics import Diagnostic, Invalid, Unsupported, warn
from ...dialects.dtypes import STRING
from ...dialects.onnx import OPERATORS, OnnxOp, ops
from ...dialects.onnx.base import OPSET, ConstantBase, encode_attributes, opset_at
from ...dialects.onnx.hints import unlowered_spec
from ...dialects.onnx.schema import NEWEST_OPSET
from ...dialects.specs import Spec, TensorSpec, innermost, is_absent, spec_of, storage_spec
from ...dialects.torch.onnx_operators import as_torch_operator
from ...dialects.torch.operator import OperatorTerminator
from ...dialects.torch_types import NONE
from .builder import Tensor, Value
from .builder.aten import Decomposition
from .builder.control import SubgraphFailed
from .builder.emitter import ir_type
from .conversion import FunctionConversion
from .rules.registry import preferring_own_rules, rule_for
from .storage_types import check_strings, own_spec, stands_for

Lowered = Sequence[Value | SSAValue | None]


class ConversionTarget(NamedTuple):
    """What may stay."""

    legal_ops: tuple[str, ...] = ()
    """Operators as `Conv` or `com.acme.Conv`, and whole domains."""
    partial: bool = False
    """Whether an op that cannot be lowered stays too."""
    on_builtin_tensors: bool = False
    """Whether what stays is an op of the onnx dialect, and no `torch.operator`."""

    def is_legal(self, op: OnnxOp) -> bool:
        """A constant is a literal in any case, as the next tool would first make it."""
        return not isinstance(op, ConstantBase) and not _names_of(op).isdisjoint(self.legal_ops)

    def warn_of_unknown_names(self, module: ModuleOp) -> None:
        bare = [name.removeprefix("onnx.") for name in self.legal_ops]
        if doubtful := [name for name in bare if "." not in name and name not in OPERATORS]:
            used = {
                name for op in module.walk() if isinstance(op, OnnxOp) for name in _names_of(op)
            }
            for name in (name for name in doubtful if name not in used):
                warn(Diagnostic(f"legal op {name!r} is no operator of ONNX, and not in the module"))


def _names_of(op: OnnxOp) -> set[str]:
    """A bare name is ONNX's own operator if there is one."""
    domain = op.domain or "ai.onnx"
    names = {domain, f"{domain}.{op.op_type}"}
    if not op.domain or op.op_type not in OPERATORS:
        names |= {op.op_type, f"onnx.{op.op_type}"}
    return names


def _has_strings(op: Operation) -> bool:
    values = (value for inner in op.walk() for value in (*inner.operands, *inner.results))
    return any((spec := spec_of(x.type)) and innermost(spec).dtype is STRING for x in values)


class PartialConversion(FunctionConversion):
    lowers_every_op = False

    def __init__(
        self,
        function: FuncOp,
        decompositions: Mapping[str, Decomposition],
        target: ConversionTarget,
    ) -> None:
        super().__init__(function, decompositions)
        self.target = target
        self._opset = opset_at(function)
        self._exact: dict[Value, SSAValue] = {}
        """For a value that is stored in another element type, the one of ONNX's own type."""
        self._kept_regions = 0
        operators = [op for op in function.walk() if isinstance(op, OnnxOp)]
        # Lowered strings are indices, which nothing turns back. So all stay text, or none does.
        self.keeps_strings = any(_has_strings(op) and self._will_stay(op) for op in operators)

    def _will_stay(self, op: OnnxOp) -> bool:
        try:
            if not isinstance(op, ConstantBase):
                check_strings(op)
                rule_for(op)
        except Unsupported:
            return self.target.partial or self.target.is_legal(op)
        is_text_cast = isinstance(op, ops.Cast | ops.CastLike) and self.target.partial
        return is_text_cast or self.target.is_legal(op)

    def argument_type(self, type_: Attribute) -> Attribute:
        if self.keeps_strings and stands_for(type_) is STRING and (spec := spec_of(type_)):
            return ir_type(spec)
        return super().argument_type(type_)

    def _wrapped(self, ssa: SSAValue, source_type: Attribute) -> Value | SSAValue | None:
        spec = spec_of(ssa.type)
        if spec and innermost(spec).dtype is STRING:
            return ssa
        return super()._wrapped(ssa, source_type)

    def _lower_op(self, op: Operation) -> Lowered | None:
        if not isinstance(op, OnnxOp) or any(value not in self.values for value in op.args):
            return super()._lower_op(op)
        if self.keeps_strings and _has_strings(op):
            return self._keep(op, None)
        if self.target.is_legal(op):
            return self._keep(op, self._rehearsed(op))
        mark = self.aten.mark()
        try:
            return super()._lower_op(op)
        except (Unsupported, Invalid) as error:
            # A kept branch may be invalid for these shapes, and never be taken.
            if not (self._kept_regions if isinstance(error, Invalid) else self.target.partial):
                raise
            self.aten.abandon(mark)
            self.aten.location = op.location
            return self._keep(op, None)

    def _rehearsed(self, op: OnnxOp) -> Lowered | None:
        """What the op's rule would give, for the sake of its types."""
        if op.regions:  # Nested ones would be rehearsed exponentially often.
            return None
        aten = self.aten
        mark, warned = aten.mark(), len(aten.warnings)
        try:
            with preferring_own_rules():
                return super()._lower_op(op)
        except (Unsupported, Invalid) as error:
            if isinstance(error, Invalid) and not self._kept_regions:
                raise
            return None
        finally:
            aten.abandon(mark)
            aten.location = op.location
            del aten.warnings[warned:]

    def _keep(self, op: OnnxOp, rehearsed: Lowered | None) -> Lowered:
        likes = rehearsed or [None] * len(op.results)
        specs = [_result_spec(result, like) for result, like in zip(op.results, likes)]
        operands = [self._exact_operand(value) for value in op.args]
        regions = [Region(self._kept_block(region.block)) for region in op.regions]
        types = [NONE if spec is None else ir_type(spec) for spec in specs]
        kept = self._append(op, operands, types, regions)
        return [self._usable(*each) for each in zip(kept, specs, likes)]

    def _append(
        self,
        op: OnnxOp,
        operands: Sequence[SSAValue],
        types: Sequence[Attribute],
        regions: Sequence[Region] = (),
    ) -> Sequence[SSAValue]:
        kept = as_torch_operator(op, operands, types, regions, self._opset)
        return self.aten.append(kept).results

    def _kept_block(self, source: Block) -> Block:
        specs = [spec_of(type_) or TensorSpec(None) for type_ in source.arg_types]
        block = Block(arg_types=map(ir_type, specs))
        self._kept_regions += 1
        try:
            with self.aten.inside(block):
                for old, new, spec in zip(source.args, block.args, specs):
                    self.values[old] = self._usable(new, spec, None)
                end, is_lowered = source.last_op, self._lower_ops(source, source.ops)
                if not is_lowered or end is None or any(x not in self.values for x in end.operands):
                    raise SubgraphFailed({})
                self.aten.append(OperatorTerminator([self._exact_operand(x) for x in end.operands]))
        finally:
            self._kept_regions -= 1
        return block

    def _exact_operand(self, source: SSAValue) -> SSAValue:
        """The lowered value, in the element type that it has in ONNX."""
        value, dtype = self.values[source], stands_for(source.type)
        if dtype is None or not isinstance(value, Value):
            return self.aten.operand(value)
        if value in self._exact:
            return self._exact[value]
        spec = own_spec(value.spec, source.type)
        if isinstance(source.owner, ConstantBase):
            constant = ops.Constant((), (), {"value": TensorAttr.of(source.owner.elements)})
            constant.attributes[OPSET] = integer(self._opset)
            return self._append(constant, (), [ir_type(spec)])[0]
        return self._cast(self.aten.operand(value), spec)

    def _usable(self, ssa: SSAValue, spec: Spec | None, like: Any) -> Value | SSAValue | None:
        """A kept op's result as the rules of later ops take it."""
        if spec is None:
            return None
        if innermost(spec).dtype in (None, STRING):
            return ssa
        if (stored := storage_spec(spec)) != spec:
            value = self.aten.wrap(self._cast(ssa, stored), stored)
            self._exact[value] = ssa
        else:
            value = self.aten.wrap(ssa, spec)
        if isinstance(value, Tensor) and isinstance(like, Tensor):
            value.adopt_sizes(like)
        return value

    def _cast(self, ssa: SSAValue, spec: Spec) -> SSAValue:
        """Between an element type that PyTorch lacks and the one that holds it, which is exact."""
        if not isinstance(spec, TensorSpec) or spec.dtype in (None, STRING):
            raise Unsupported(f"cannot stay, since it would need a {spec} from a lowered op")
        attributes = encode_attributes(ops.Cast.newest_schema(), {"to": spec.dtype})
        cast = ops.Cast((), (), {**attributes, OPSET: integer(NEWEST_OPSET)})
        return self._append(cast, [ssa], [ir_type(spec)])[0]


def _result_spec(result: SSAValue, like: Value | SSAValue | None) -> Spec | None:
    if is_absent(result.type):
        return None
    if isinstance(like, Value):
        return own_spec(like.spec, result.type)
    return unlowered_spec(result) or TensorSpec(None)
