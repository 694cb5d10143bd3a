"""Libraries and object files, called from C: here, under valgrind, and on other CPUs under qemu."""

import json
import subprocess
from pathlib import Path

import pytest
from c_support import PROGRAMS, STRICT, build, drive, emulator
from compiler_support import quantized_network
from native_support import classifier

import xdsl_onnx
from support import assert_same, parse_model

EXAMPLE = Path(__file__).parents[2] / "examples/classify.c"
VALGRIND = ["valgrind", "-q", "--error-exitcode=9", "--leak-check=full", "--fair-sched=yes"]
VALGRIND += ["--errors-for-leak-kinds=all"]
PICK = """g (float[n] x, int64[k] i) => (y) <float two = {2}> {
  [pick] picked = Gather (x, i)  y = Mul (picked, two)
}"""
MODEL, X = classifier()
EXPECTED = xdsl_onnx.run(xdsl_onnx.load(MODEL), [X])
# Valgrind lacks AVX-512, and so would refuse a library for a host that has it.
PORTABLE = ["--target", "x86_64-linux-gnu", "--cpu", "x86-64-v2"]


def driver_for(ship, architecture, cpu, output="model.so"):
    library = ship(MODEL, "--target", f"{architecture}-linux-gnu", "--cpu", cpu, output=output)
    return build(PROGRAMS / "driver.c", library, compiler=f"{architecture}-linux-gnu-gcc")


@pytest.mark.parametrize("weights", [[], ["weights.bin"]])
def test_the_example_is_right_and_clean_under_valgrind(ship, weights):
    program = build(EXAMPLE, ship(MODEL, *PORTABLE, *(f"--weights={name}" for name in weights)))
    said = subprocess.check_output([*VALGRIND, program, *weights], input=X[0].tobytes()).decode()
    scores = EXPECTED[0][0]
    assert said.startswith(f"class {scores.argmax()}, score ")
    assert float(said.split()[-1]) == pytest.approx(scores.max(), rel=1e-3)


def test_threads_changing_sizes_and_errors_leak_nothing(ship):
    program = build(PROGRAMS / "stress.c", ship(parse_model(PICK), *PORTABLE))
    subprocess.run([*VALGRIND, program, "200"], check=True)
    # The smallest block, if lost on each call with the rarest error, would add 260 pages.
    assert int(subprocess.check_output([program, "100000"])) < 150


@pytest.mark.parametrize(
    ("architecture", "cpu", "emulated", "output"),
    [
        ("aarch64", "cortex-a72", "cortex-a72", "model.o"),
        ("aarch64", "neoverse-n1", "neoverse-n1", "model.so"),
        ("x86_64", "x86-64-v2", "Nehalem", "model.so"),
        ("x86_64", "sandybridge", "SandyBridge", "model.so"),
        ("x86_64", "x86-64-v3", "Haswell", "model.o"),
    ],
)
def test_other_machines_give_the_same_values(ship, architecture, cpu, emulated, output):
    command = [*emulator(architecture, emulated), driver_for(ship, architecture, cpu, output), "2"]
    assert_same(drive(command, [X]), EXPECTED, rtol=1e-3)


def test_arms_dot_products_of_bytes_are_exact(ship):
    model, inputs = quantized_network()
    library = ship(model, "--target", "aarch64-linux-gnu", "--cpu", "neoverse-n1", output="model.o")
    assert "sdot" in subprocess.check_output(
        ["aarch64-linux-gnu-objdump", "-d", library], text=True
    )
    program = build(PROGRAMS / "driver.c", library, compiler="aarch64-linux-gnu-gcc")
    got = drive([*emulator("aarch64", "neoverse-n1"), program, "2"], inputs)
    assert_same(got, xdsl_onnx.run(xdsl_onnx.load(model), inputs), atol=1e-3)


@pytest.mark.parametrize(
    ("architecture", "cpu", "emulated", "feature"),
    [
        ("aarch64", "neoverse-n1", "cortex-a53", "lse"),
        ("x86_64", "x86-64-v2", "core2duo", "sahf|popcnt"),
        ("x86_64", "x86-64-v3", "Nehalem", "avx"),
        ("x86_64", "x86-64-v4", "Haswell", "avx512f"),
    ],
)
def test_a_cpu_that_is_too_old_gives_a_message(ship, architecture, cpu, emulated, feature):
    command = [*emulator(architecture, emulated), driver_for(ship, architecture, cpu), "1"]
    with pytest.raises(RuntimeError, match=f"(?s)^1: .*this CPU lacks ({feature}): .* for {cpu}"):
        drive(command, [X])


def test_a_library_needs_only_libc_and_exports_only_its_prefix(ship):
    library = ship(MODEL, output="my-net.so")
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True).split()
    assert "my_net_run" in symbols and all(name.startswith("my_net_") for name in symbols)
    dynamic = subprocess.check_output(["objdump", "-p", library], text=True).splitlines()
    needed = {line.split()[1].partition(".")[0] for line in dynamic if "NEEDED" in line}
    assert "libc" in needed and needed <= {"libc", "libm", "libpthread"}


def test_two_models_link_together_and_names_stay_text(ship):
    name = 'a*/ \\\n#error "é" ??/\n/* %s $x'
    odd = parse_model("g (float[n,3] x) => (y) { y = Neg (x) }")
    odd.graph.input[0].name = odd.graph.node[0].input[0] = name
    odd.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
    objects = [ship(odd, output="one.o"), ship(MODEL, output="two.o")]
    Path("both.c").write_text("""
      #include <stdio.h>
      #include "one.h"
      #include "two.h"
      int main(void) {
        int32_t count;
        const two_port *y = two_outputs(&count);
        printf("%s\\n%d %s %d %d %d\\n", one_description(), count, y->name, y->dtype,
               (int)y->shape[0], (int)y->shape[1]);
        return fputs(one_inputs(NULL)->name, stdout) < 0;
      }""")
    said = subprocess.check_output([build("both.c", *objects)]).decode().split("\n", 2)
    assert json.loads(said[0])["inputs"][0]["dim_names"] == {"0": name}
    assert said[1:] == ["1 y 1 -1 37", name]
    subprocess.run(["cc", *STRICT, "-std=c99", "-pedantic", "-fsyntax-only", "both.c"], check=True)
