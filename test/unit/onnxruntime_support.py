"""Run a model on onnxruntime, as it is written."""

import onnxruntime

from xdsl_onnx.checking.comparing.exact_products import with_exact_products


def on_onnxruntime(model, inputs):
    """`model` is a ModelProto or a path, and `inputs` are in order or by name."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    source = (
        with_exact_products(model).SerializeToString() if hasattr(model, "graph") else str(model)
    )
    session = onnxruntime.InferenceSession(source, options)
    names = (port.name for port in session.get_inputs())
    return session.run(None, inputs if isinstance(inputs, dict) else dict(zip(names, inputs)))
