"""The passes by name, each imported when first used."""

from collections.abc import Callable
from importlib import import_module

from xdsl.passes import ModulePass


def _lazy(module: str, name: str) -> Callable[[], type[ModulePass]]:
    return lambda: getattr(import_module(module, __package__), name)


PASSES = {
    "onnx-to-torch": _lazy(".targets.pipelines", "OnnxToTorch"),
    "convert-torch-onnx-to-torch": _lazy(".targets.pipelines", "ConvertTorchOnnxToTorch"),
    "convert-onnx-to-torch": _lazy(".targets.pipelines", "ConvertOnnxToTorch"),
    "onnx-to-linalg": _lazy(".targets.pipelines", "OnnxToLinalg"),
    "convert-torch-to-linalg": _lazy(".targets.pipelines", "ConvertTorchToLinalg"),
    "onnx-to-loops": _lazy(".targets.pipelines", "OnnxToLoops"),
    "linalg-fuse": _lazy(".lowering.loops.passes", "Fuse"),
    "linalg-choose-layouts": _lazy(".lowering.loops.passes", "ChooseLayouts"),
    "linalg-multiply-integers": _lazy(".lowering.loops.passes", "MultiplyIntegers"),
    "linalg-winograd": _lazy(".lowering.loops.passes", "Winograd"),
    "linalg-bufferize": _lazy(".lowering.loops.passes", "Bufferize"),
    "linalg-to-loops": _lazy(".lowering.loops.passes", "LinalgToLoops"),
    "native-schedule": _lazy(".targets.native.pipeline", "Schedule"),
    "native-expand-math": _lazy(".targets.native.pipeline", "ExpandMath"),
    "onnx-infer-shapes": _lazy(".transforms.infer_shapes", "InferShapes"),
    "onnx-simplify": _lazy(".transforms.canonicalize", "Simplify"),
    "onnx-convert-opset": _lazy(".transforms.opsets.converting", "ConvertOpset"),
    "onnx-to-float16": _lazy(".transforms.float16.converting", "ToFloat16"),
    "onnx-resolve-auto-pad": _lazy(".transforms.resolve_auto_pad", "ResolveAutoPad"),
    "torch-adapt-control-flow": _lazy(".targets.pipelines", "AdaptControlFlow"),
    "torch-drop-assertions": _lazy(".transforms.drop_assertions", "DropAssertions"),
    "torch-simplify-pads": _lazy(".transforms.simplify_pads", "SimplifyPads"),
}
