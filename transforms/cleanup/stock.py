"""The exact clean-up, one op at a time, as xDSL's own `canonicalize` asks for it.

It knows of shapes only what the types say, and folds nothing that would make the model larger.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from ...dialects.constants import Elements, TensorAttr
from ...dialects.onnx import OnnxOp, ops
from ...dialects.onnx.base import ConstantBase
from ...dialects.onnx.defaults import is_default
from ...dialects.specs import compatible, spec_of, tensor_spec
from ...lowering.sizes import MAX_SIZE, Symbol
from ..facts import Facts, Sizes
from ..rewriting import replace
from .branches import InlineConstantBranch
from .budget import SMALL_BYTES
from .driver import EXACT, PatternTable
from .folding import Folder, FoldingLimits
from .operands import must_stay

_LIMITS = FoldingLimits(max_folded_bytes=1 << 30, max_growth_bytes=SMALL_BYTES)


class _DeclaredFacts(Facts):
    def __init__(self) -> None:
        super().__init__({})

    def shape(self, value: SSAValue) -> Sizes | None:
        if (shape := tensor_spec(value.type).shape) is None:
            return None
        return tuple(Symbol("", None, low=0, high=MAX_SIZE) if n is None else n for n in shape)


def _may_change(op: OnnxOp) -> bool:
    """torch-mlir's importer writes an unknown shape as [], so its types say too much."""
    is_builtin = not any(x.type.name.startswith("torch.") for x in (*op.args, *op.results))
    return is_builtin and not must_stay(op, _DeclaredFacts())


def fold(op: OnnxOp) -> Sequence[SSAValue | Attribute] | None:
    if isinstance(op, ConstantBase):
        return None if is_default(op) else [TensorAttr.of(op.elements)]
    if not _may_change(op):
        return None
    if isinstance(op, ops.Identity) and op.args[0].type == op.result.type:
        return op.args
    arrays = Folder(_LIMITS).folded(op, _DeclaredFacts(), budget=0) or []
    values = [TensorAttr.of(Elements.from_array(x)) for x in arrays if x is not None]
    specs = zip(map(spec_of, op.result_types), (spec_of(value.type) for value in values))
    fits = all(declared and own and compatible(declared, own) for declared, own in specs)
    return values if fits and len(values) == len(op.results) else None


class _ExactPatterns(RewritePattern):
    def __init__(self) -> None:
        self._table = PatternTable(EXACT)

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, OnnxOp) or not _may_change(op):
            return
        if isinstance(op, ops.Identity):
            replace(op, op.args[0], rewriter)
        elif (new := next(self._table.replacements(op, _DeclaredFacts()), None)) is not None:
            replace(op, new, rewriter)


PATTERNS = (InlineConstantBranch(), _ExactPatterns())
