"""What one core of this machine can do at best, to put beside a profile."""

from __future__ import annotations

import ctypes
import timeit

import numpy as np

from . import llvm
from .machine import Machine

_TOTALS, _TRIPS, _RUNS = 12, 1 << 18, 9
_BEYOND_CACHES = 256 << 20


def peak_operations(machine: Machine) -> float:
    """In a second, from a loop of multiply-adds that do not wait for each other."""
    lanes = machine.vector_bits // 32
    vector, totals = f"<{lanes} x float>", range(_TOTALS)
    lines = [
        "define void @spin(ptr %data) {",
        f"start: %x = load {vector}, ptr %data, align 4",
        *(f"%a{n} = load volatile {vector}, ptr %data, align 4" for n in totals),
        "br label %loop",
        "loop: %trip = phi i64 [0, %start], [%next, %loop]",
        *(f"%b{n} = phi {vector} [%a{n}, %start], [%d{n}, %loop]" for n in totals),
        *(f"%c{n} = fmul contract {vector} %b{n}, %x" for n in totals),
        *(f"%d{n} = fadd contract {vector} %c{n}, %x" for n in totals),
        "%next = add i64 %trip, 1",
        f"%more = icmp ult i64 %next, {_TRIPS}",
        "br i1 %more, label %loop, label %done",
        "done:",
        *(f"store volatile {vector} %d{n}, ptr %data, align 4" for n in totals),
        "ret void }",
    ]
    image = llvm.object_file(["\n".join(lines)], machine.triple, machine.features)
    address_of, data = llvm.load(image, {}, ["spin"]), np.zeros(lanes, np.float32)
    spin = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address_of("spin"))
    seconds = min(timeit.repeat(lambda: spin(data.ctypes.data), number=1, repeat=_RUNS))
    return 2 * lanes * _TOTALS * _TRIPS / seconds


def peak_bytes() -> float:
    """Read from main memory in a second. What is in a cache comes faster."""
    data = np.ones(_BEYOND_CACHES, np.uint8)
    return data.nbytes / min(timeit.repeat(data.max, number=1, repeat=3))
