"""Run many small models on IREE for the price of one compilation."""

import xdsl_onnx
from support import assert_same
from xdsl_onnx.targets.iree.target import compile_together
from xdsl_onnx.targets.protocol import Options


def assert_right_on_iree(cases, lower=xdsl_onnx.lower, flags=(), **tolerances):
    """`cases` maps a name to `(model, inputs, more inputs, ...)`, as `node_model` gives.

    IREE must give what the interpreter gives for the model itself.
    """
    modules = {name: xdsl_onnx.load(model) for name, (model, *_) in cases.items()}
    lowered = {name: lower(module) for name, module in modules.items()}
    program = compile_together(lowered, Options(), flags=["--mlir-disable-threading", *flags])
    calls = [(name, inputs) for name, (_, *samples) in cases.items() for inputs in samples]
    faults = []
    for name, inputs in calls:
        try:
            assert_same(program[name](inputs), xdsl_onnx.run(modules[name], inputs), **tolerances)
        except (AssertionError, xdsl_onnx.Error) as error:
            faults.append(f"{name} on {[getattr(x, 'shape', x) for x in inputs]}: {error}")
    assert not faults, "\n".join(faults)
