"""The machine that code is made for: what LLVM calls it, and what schedules need to know of it."""

from __future__ import annotations

import os
import platform
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from ...dialects.diagnostics import Error

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
_TRIPLES = {"x86_64": X86, "x86-64": X86, "amd64": X86, "aarch64": ARM, "arm64": ARM}

_V2 = "cx16 sahf popcnt sse3 ssse3 sse4.1 sse4.2 crc32"
_V3 = f"{_V2} avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
_V4 = f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl"
_ICE_LAKE = f"{_V4} avx512vnni avx512vbmi avx512vbmi2"
_V8_2 = "neon lse fullfp16 dotprod"

# The features that code may use, and the KiB of a core's L2 cache. LLVM takes only
# its tuning from a CPU's name, so these are all that a library has to check for when it is opened.
_CPUS = {
    X86: {
        "x86-64-v2": (_V2, 256),
        "x86-64-v3": (_V3, 256),
        "x86-64-v4": (_V4, 1024),
        "nehalem": (_V2, 256),
        "sandybridge": (f"{_V2} avx xsave", 256),
        "ivybridge": (f"{_V2} avx xsave f16c", 256),
        "haswell": (_V3, 256),
        "broadwell": (_V3, 256),
        "skylake": (_V3, 256),
        "alderlake": (f"{_V3} avxvnni", 1280),
        "skylake-avx512": (_V4, 1024),
        "cascadelake": (f"{_V4} avx512vnni", 1024),
        "icelake-server": (_ICE_LAKE, 1280),
        "sapphirerapids": (f"{_ICE_LAKE} avxvnni", 2048),
        "znver1": (_V3, 512),
        "znver2": (_V3, 512),
        "znver3": (_V3, 512),
        "znver4": (_ICE_LAKE, 1024),
        "znver5": (f"{_ICE_LAKE} avxvnni", 1024),
    },
    ARM: {
        "generic": ("neon", 512),
        "cortex-a53": ("neon", 256),
        "cortex-a55": (_V8_2, 256),
        "cortex-a57": ("neon", 512),
        "cortex-a72": ("neon", 512),
        "cortex-a76": (_V8_2, 512),
        "cortex-a78": (_V8_2, 512),
        "neoverse-n1": (_V8_2, 1024),
        "neoverse-n2": (_V8_2, 1024),
        "neoverse-v1": (_V8_2, 1024),
        "neoverse-v2": (_V8_2, 2048),
        "apple-m1": (_V8_2, 2048),
    },
}
_DEFAULT_CPUS = {X86: "x86-64-v3", ARM: "generic"}


@dataclass(frozen=True)
class Machine:
    triple: str
    cpu: str
    features: str
    """In LLVM's spelling: `+avx2,+fma`."""
    vector_bits: int
    registers: int
    """How many vector registers there are."""
    l2_bytes: int
    has_fma: bool
    has_half_casts: bool

    @property
    def architecture(self) -> str:
        return self.triple.partition("-")[0]

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def byte_products(self) -> Literal["signed", "unsigned", "pairs"] | None:
        """The bytes that one instruction multiplies by signed ones, and adds four at a time.
        With `pairs`, it adds two products of unsigned bytes, and saturates at 16 bits."""
        if self.triple == ARM:
            return "signed" if self.has("dotprod") else None
        if self.has("avxvnni") or self.has("avx512vnni"):
            return "unsigned"
        return "pairs" if self.has("avx2") or self.vector_bits == 128 else None

    @staticmethod
    def host() -> Machine:
        """This machine. For tests, XDSL_ONNX_VECTOR_BITS gives it vectors of another width."""
        if not (bits := os.environ.get("XDSL_ONNX_VECTOR_BITS")):
            return _host()
        if bits not in ("128", "256", "512"):
            raise Error(f"XDSL_ONNX_VECTOR_BITS must be 128, 256 or 512, not {bits!r}")
        return replace(_host(), vector_bits=int(bits), registers=32 if bits == "512" else 16)

    @staticmethod
    def named(triple: str | None = None, cpu: str | None = None) -> Machine:
        """The machine of `--target` and `--cpu`. With neither, it is this one."""
        if triple is None and cpu in (None, "host", "native"):
            return Machine.host()
        if triple is None:
            known = [name for name, cpus in _CPUS.items() if cpu in cpus]
            triple = known[0] if known else _host_triple()
        architecture, _, system = triple.partition("-")
        if architecture not in _TRIPLES or (system and "linux" not in system.split("-")):
            raise Error(f"the target must be x86_64-linux-gnu or aarch64-linux-gnu, not {triple!r}")
        triple = _TRIPLES[architecture]
        cpu = cpu or _DEFAULT_CPUS[triple]
        if cpu not in _CPUS[triple]:
            known = ", ".join(_CPUS[triple])
            raise Error(f"there is no CPU {cpu!r} for {architecture} (the CPUs are: {known})")
        features, l2_kib = _CPUS[triple][cpu]
        return _machine(triple, cpu, features.split(), l2_kib)


def _machine(triple: str, cpu: str, features: list[str], l2_kib: int) -> Machine:
    is_arm = triple == ARM
    bits = 512 if "avx512bw" in features else 256 if "avx" in features else 128
    return Machine(
        triple=triple,
        cpu=cpu,
        features=",".join(f"+{feature}" for feature in features),
        vector_bits=bits,
        registers=32 if is_arm or bits == 512 else 16,
        l2_bytes=l2_kib << 10,
        has_fma=is_arm or "fma" in features,
        has_half_casts=is_arm or "f16c" in features,
    )


def _host_triple() -> str:
    if platform.system() != "Linux" or platform.machine() not in _TRIPLES:
        raise Error("native code runs only on Linux, on x86-64 or AArch64")
    return _TRIPLES[platform.machine()]


@cache
def _host() -> Machine:
    from .llvm import host_cpu

    triple = _host_triple()
    cpu, present = host_cpu()
    usable = {name for features, _ in _CPUS[triple].values() for name in features.split()}
    features = sorted(usable & present)
    return _machine(triple, cpu, features, _l2_kib() or 512)


def _l2_kib() -> int | None:
    size = Path("/sys/devices/system/cpu/cpu0/cache/index2/size")
    return int(size.read_text("ascii").strip().removesuffix("K")) if size.exists() else None
