"""The instructions that multiply narrow integers, and add a group of products to each total."""

from __future__ import annotations

from ....dialects.dtypes import I16, DType
from ....lowering.loops.byte_weights import GROUP
from ....lowering.loops.program.expressions import Expr, make
from ..machine import Machine
from .vectors import shuffled

# By the number of totals: the feature that it needs, and its name in LLVM.
_SIGNED = {4: ("dotprod", "aarch64.neon.sdot.v4i32.v16i8")}
_UNSIGNED = {
    4: ("avx2", "x86.avx512.vpdpbusd.128"),
    8: ("avx2", "x86.avx512.vpdpbusd.256"),
    16: ("avx512vnni", "x86.avx512.vpdpbusd.512"),
}
_PAIRS = {
    4: ("ssse3", "x86.ssse3.pmadd.ub.sw.128", "x86.sse2.pmadd.wd"),
    8: ("avx2", "x86.avx2.pmadd.ub.sw", "x86.avx2.pmadd.wd"),
    16: ("avx512bw", "x86.avx512.pmaddubs.w.512", "x86.avx512.pmaddw.d.512"),
}
_INSTRUCTIONS = {
    ("signed", "arith.extsi"): _SIGNED,
    ("unsigned", "arith.extui"): _UNSIGNED,
    ("pairs", "arith.extui"): _PAIRS,
}


def added_in_groups(machine: Machine, total: Expr, term: Expr, has_small_pairs: bool) -> Expr:
    """`term` is a product of widened vectors, with several lanes for each of `total`."""
    (left, right), kind = term.args, machine.byte_products
    feature, *names = _INSTRUCTIONS.get((kind or "", left.op), {}).get(total.lanes, ("",))
    if term.lanes == GROUP * total.lanes and machine.has(feature):
        factors = left.args[0], right.args[0]
        if kind != "pairs":
            return _call(names[0], total.dtype, total.lanes, total, *factors)
        if has_small_pairs:
            pairs = _call(names[0], I16, 2 * total.lanes, *factors)
            return total + _call(names[1], total.dtype, total.lanes, pairs, pairs.like(1))
    while term.lanes > total.lanes:  # LLVM finds the instruction for two 16-bit products.
        even, odd = (shuffled(term, term, range(n, term.lanes, 2)) for n in (0, 1))
        term = even + odd
    return total + term


def _call(name: str, dtype: DType, lanes: int, *operands: Expr) -> Expr:
    return make("call", dtype, *operands, attr=f"llvm.{name}", lanes=lanes)
