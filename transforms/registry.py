"""The passes by name, each imported when first used."""

from collections.abc import Callable
from importlib import import_module

from xdsl.passes import ModulePass


def _lazy(module: str, name: str) -> Callable[[], type[ModulePass]]:
    return lambda: getattr(import_module(module, __package__), name)


PASSES = {
    "onnx-to-torch": _lazy(".pipelines", "OnnxToTorch"),
    "convert-torch-onnx-to-torch": _lazy(".pipelines", "ConvertTorchOnnxToTorch"),
    "convert-onnx-to-torch": _lazy("..lowering.torch.passes", "ConvertOnnxToTorch"),
    "onnx-to-linalg": _lazy(".linalg_pipeline", "OnnxToLinalg"),
    "convert-torch-to-linalg": _lazy("..lowering.linalg.passes", "ConvertTorchToLinalg"),
    "onnx-infer-shapes": _lazy(".infer_shapes", "InferShapes"),
    "onnx-simplify": _lazy(".canonicalize", "Simplify"),
    "onnx-resolve-auto-pad": _lazy(".resolve_auto_pad", "ResolveAutoPad"),
    "torch-adapt-control-flow": _lazy(".adapt_control_flow", "AdaptControlFlow"),
    "torch-simplify-pads": _lazy(".simplify_pads", "SimplifyPads"),
}
