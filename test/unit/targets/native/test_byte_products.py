"""Products of bytes for machines with VNNI. Its instruction is emulated, so any host will do."""

import re
from dataclasses import replace

import pytest
from compiler_support import quantized_network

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
