"""Products of bytes, four at a time. VNNI's instruction is emulated, so any host will do."""

import re
from dataclasses import replace

import numpy as np
import pytest
from compiler_support import WIDTHS, codes, guarded, module_of, quantized_network, with_outliers

import xdsl_onnx
from support import assert_same
from xdsl_onnx.targets.native import codegen
from xdsl_onnx.targets.native.machine import Machine
from xdsl_onnx.targets.native.pipeline import translate


def vpdpbusd(lanes):
    """Each lane adds four products of unsigned and signed bytes to its total, and wraps round."""
    totals, narrow, wide = f"<{lanes} x i32>", f"<{4 * lanes} x i8>", f"<{4 * lanes} x i32>"
    lines = [
        f"define internal {totals} @emulated({totals} %t0, {narrow} %u, {narrow} %s) {{",
        f"%x = zext {narrow} %u to {wide}\n%y = sext {narrow} %s to {wide}\n%p = mul {wide} %x, %y",
    ]
    for n in range(4):
        picks = ", ".join(f"i32 {4 * lane + n}" for lane in range(lanes))
        lines.append(f"%p{n} = shufflevector {wide} %p, {wide} %p, {totals} <{picks}>")
        lines.append(f"%t{n + 1} = add {totals} %t{n}, %p{n}")
    return "\n".join([*lines, f"ret {totals} %t4", "}"])


@pytest.mark.parametrize(("cpu", "lanes"), [("alderlake", 8), ("znver4", 16)])
def test_vnni_gives_the_exact_values(cpu, lanes):
    model, inputs = quantized_network()
    module, machine = xdsl_onnx.load(model), Machine.named(cpu=cpu)
    translated = translate(xdsl_onnx.lower(module, to="linalg", plain=True), machine)
    assert codegen.object_file(translated, machine, "", "model")
    name = f'@"llvm.x86.avx512.vpdpbusd.{32 * lanes}"'
    ir, count = re.subn(f"declare .*{name}.*", vpdpbusd(lanes), translated.ir)
    assert count == 1
    run = codegen.jit(replace(translated, ir=ir.replace(name, "@emulated")), Machine.host())
    assert_same(run(inputs), xdsl_onnx.run(module, inputs), atol=1e-3)


def ir_for(module, cpu):
    machine = Machine.named(cpu=cpu)
    translated = translate(xdsl_onnx.lower(module, to="linalg", plain=True), machine)
    assert codegen.object_file(translated, machine, "", "model")
    return translated.ir


def product_with(weights, zero):
    graph = "g (uint8[m,160] x, uint8 z) => (y) { y = MatMulInteger(x, w, z, zero) }"
    return module_of(graph, w=weights, zero=np.asarray(zero, weights.dtype))


@pytest.mark.parametrize("bits", WIDTHS)
@pytest.mark.parametrize(
    ("weights", "zero", "is_in_pairs"),
    [
        (np.full((160, 43), 64, np.int8), 0, True),
        (np.full((160, 43), -64, np.int8), 0, True),
        (np.full((160, 43), 65, np.int8), 0, False),
        (with_outliers(160, 43), 0, True),
        (with_outliers(160, 43, zero=205, dtype=np.uint8), 205, True),
        (with_outliers(160, 43, zero=50, dtype=np.uint8), np.arange(43) % 9 + 46, True),
        (codes(160, 43, dtype=np.uint8), 3, False),
    ],
)
def test_pairs_are_taken_only_where_they_cannot_saturate(weights, zero, is_in_pairs, bits):
    module = product_with(weights, zero)
    cpu = {128: "x86-64-v2", 256: "x86-64-v3", 512: "x86-64-v4"}[bits]
    assert bool(re.search(r"pmadd\.?ub", ir_for(module, cpu))) == is_in_pairs
    run = guarded(module, bits, features=re.sub(r",\+\w*vnni", "", Machine.host().features))
    for rows, own_zero in [(np.full((9, 160), 255), 0), (codes(1, 160), 7), (codes(22, 160), 200)]:
        x = rows.astype(np.uint8)
        exact = (x.astype(int) - own_zero) @ (weights.astype(int) - zero)
        assert np.array_equal(run(x, np.uint8(own_zero))[0], exact)
