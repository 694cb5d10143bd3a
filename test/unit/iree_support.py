"""Run many small models on IREE for the price of one compilation."""

from xdsl.dialects.builtin import ModuleOp, StringAttr

import xdsl_onnx
from support import assert_same
from xdsl_onnx.backends.iree import RunFailed, compile_module
from xdsl_onnx.dialects.functions import entry_function


def compiled_together(modules):
    """One program, with each lowered module's entry function under its name in the dict."""
    functions = []
    for name, module in modules.items():
        function = entry_function(module)
        function.detach()
        function.sym_name = StringAttr(name)
        functions.append(function)
    return compile_module(ModuleOp(functions), flags=["--mlir-disable-threading"])


def assert_right_on_iree(cases, lower=xdsl_onnx.lower, **tolerances):
    """`cases` maps a name to `(model, inputs, more inputs, ...)`, as `node_model` gives.

    IREE must give what the interpreter gives for the model itself.
    """
    modules = {name: xdsl_onnx.load(model) for name, (model, *_) in cases.items()}
    program = compiled_together({name: lower(module) for name, module in modules.items()})
    calls = [(name, inputs) for name, (_, *samples) in cases.items() for inputs in samples]
    faults = []
    for (name, inputs), outputs in zip(calls, program.run_each(calls)):
        try:
            if isinstance(outputs, RunFailed):
                raise AssertionError(outputs)
            assert_same(outputs, xdsl_onnx.run(modules[name], inputs), **tolerances)
        except AssertionError as error:
            faults.append(f"{name} on {[getattr(x, 'shape', x) for x in inputs]}: {error}")
    assert not faults, "\n".join(faults)
