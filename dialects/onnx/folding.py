"""The traits by which xDSL's own `canonicalize` and folder work on onnx ops.

What they do takes the interpreter and the patterns, which stand above the dialects. So the
package names the module that provides it, and that is imported when first needed.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.pattern_rewriter import RewritePattern
from xdsl.traits import HasCanonicalizationPatternsTrait, HasFolder

from ...support.providers import provider


class Folds(HasFolder):
    @classmethod
    def fold(cls, op: Operation) -> Sequence[SSAValue | Attribute] | None:
        return provider("onnx rewrites").fold(op)


class Canonicalizes(HasCanonicalizationPatternsTrait):
    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        return provider("onnx rewrites").PATTERNS
