"""The passes by name, each imported when first used."""

from collections.abc import Callable
from importlib import import_module

from xdsl.passes import ModulePass


def _lazy(module: str, name: str) -> Callable[[], type[ModulePass]]:
    return lambda: getattr(import_module(f".{module}", __package__), name)


PASSES = {
    "onnx-to-torch": _lazy("passes", "OnnxToTorch"),
    "convert-torch-onnx-to-torch": _lazy("passes", "ConvertTorchOnnxToTorch"),
    "convert-onnx-to-torch": _lazy("passes", "ConvertOnnxToTorch"),
    "onnx-infer-shapes": _lazy("infer_shapes", "InferShapes"),
    "onnx-resolve-auto-pad": _lazy("resolve_auto_pad", "ResolveAutoPad"),
    "torch-simplify-pads": _lazy("simplify_pads", "SimplifyPads"),
}
