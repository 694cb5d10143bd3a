"""Run a model on onnxruntime, as it is written."""

import onnxruntime


def on_onnxruntime(model, inputs):
    """`model` is a ModelProto or a path, and `inputs` are in order."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.add_session_config_entry("session.x64quantprecision", "1")  # Else AVX2 saturates.
    source = model.SerializeToString() if hasattr(model, "graph") else str(model)
    session = onnxruntime.InferenceSession(source, options)
    return session.run(None, dict(zip((port.name for port in session.get_inputs()), inputs)))
