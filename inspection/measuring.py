"""Run a model for each node's true shapes and work, and for its time."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ..dialects import dtypes
from ..interpreter import Step, trace
from ..interpreter.values import Inputs, is_array
from ..targets.protocol import Options
from ..targets.registry import lower_for, target_named
from .counts import ZERO
from .layers import Layer
from .multiply_adds import multiply_adds
from .numbering import numbered_copy
from .shapes import Shapes, TensorShape

_TIMED_RUNS = 3
_ENOUGH_SECONDS = 2.0


def observe(
    module: ModuleOp, inputs: Inputs, layers: Sequence[Layer], shapes: Shapes, options: Options
) -> None:
    """Correct `shapes` and the layers' multiply-adds by what one run does."""
    layer_of = {layer.op: layer for layer in layers}
    for layer in layers:
        layer.macs = ZERO
    for op, operands, results in _trace(module, inputs, options):
        for value, array in (*zip(op.operands, operands), *zip(op.results, results)):
            if is_array(array):
                shapes.known[value] = TensorShape.of(dtypes.from_numpy(array.dtype), array.shape)
        if (layer := layer_of.get(op)) and layer.macs is not None:
            macs = multiply_adds(op, shapes.of)
            layer.macs = macs and layer.macs + macs


def interpreter_seconds(
    module: ModuleOp, inputs: Inputs, options: Options
) -> Mapping[Operation, float]:
    """The least of a few runs, for each op that ran."""
    least: dict[Operation, float] = {}
    deadline = time.perf_counter() + _ENOUGH_SECONDS
    for _ in range(_TIMED_RUNS):
        for op, seconds in _timed(_trace(module, inputs, options)).items():
            least[op] = min(seconds, least.get(op, seconds))
        if time.perf_counter() > deadline:
            break
    return least


def native_seconds(
    module: ModuleOp, inputs: Inputs, layers: Sequence[Layer], options: Options
) -> Mapping[Operation, float]:
    """A kernel's time is shared among the nodes in it by their multiply-adds, or else evenly."""
    target = target_named("native")
    from ..targets.native.profiling import profile

    linalg = lower_for(target, numbered_copy(module, [layer.op for layer in layers]))
    seconds: dict[Operation, float] = defaultdict(float)
    for kernel in profile(linalg, inputs, options.threads, options.seed):
        fused = [layers[int(name)] for name in dict.fromkeys(kernel.nodes) if name.isdecimal()]
        weights = [(layer.macs or ZERO).nominal for layer in fused]
        for layer, weight in zip(fused, weights):
            share = weight / sum(weights) if any(weights) else 1 / len(fused)
            seconds[layer.op] += share * kernel.seconds
    return seconds


def _timed(steps: Iterator[Step]) -> Mapping[Operation, float]:
    seconds: dict[Operation, float] = defaultdict(float)
    start = None  # The first step also pays for planning the run.
    for step in steps:
        now = time.perf_counter()
        seconds[step.op] += now - (start or now)
        start = now
    return seconds


def _trace(module: ModuleOp, inputs: Inputs, options: Options) -> Iterator[Step]:
    return trace(
        module,
        inputs,
        max_memory=options.max_memory,
        max_trips=options.max_trips,
        seed=options.seed,
    )
