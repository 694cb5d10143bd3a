"""What a model takes and gives, what it costs, and what a target would refuse."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ..checking.graphs import returned
from ..dialects.diagnostics import Error
from ..dialects.functions import Port, entry_function, inputs_of, outputs_of
from ..dialects.onnx import Custom
from ..dialects.onnx.base import opset_at
from ..dialects.onnx.metadata import metadata_of
from ..dialects.onnx.torch_form import in_onnx_dialect
from ..interpreter.values import Inputs
from ..lowering.torch.passes import holds_onnx
from ..targets.protocol import Options
from .counts import ZERO, Count
from .layers import (
    Layer,
    described,
    fixed_values,
    layers_of,
    macs_of,
    name_of,
    operator_of,
    peak_bytes,
    share_out_parameters,
)
from .measuring import observe
from .refusals import Refusal, refusals_of
from .shapes import Shapes


@dataclass(repr=False)
class Facts:
    module: ModuleOp
    shapes: Shapes
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]
    producer: str
    opsets: Mapping[str, int]
    layers: Sequence[Layer]
    parameters: int
    parameter_bytes: int
    macs: Count
    peak_bytes: Count
    refusals: Sequence[Refusal]
    timed_on: str | None = None
    """The backend that gave the layers their seconds."""

    @property
    def operators(self) -> dict[str, int]:
        return dict(Counter(layer.operator for layer in self.layers).most_common())

    @property
    def uncounted(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.macs is None]

    def costliest(self) -> list[Layer]:
        def cost(layer: Layer) -> tuple[float, float, int]:
            return layer.seconds or 0, (layer.macs or ZERO).nominal, layer.parameter_bytes

        return sorted((x for x in self.layers if any(cost(x))), key=cost, reverse=True)

    def results_of(self, layer: Layer, in_full: bool = False) -> str:
        used = [value for value in layer.op.results if value.first_use] or layer.op.results
        return ", ".join(described(value, self.shapes, in_full) for value in used)

    def as_json(self) -> dict[str, Any]:
        return {
            "inputs": dict(self.inputs),
            "outputs": dict(self.outputs),
            "producer": self.producer,
            "opsets": dict(self.opsets),
            "operators": self.operators,
            "parameters": self.parameters,
            "parameter_bytes": self.parameter_bytes,
            "macs": self.macs.as_json(),
            "macs_are_exact": not (self.macs.is_estimate or self.uncounted),
            "peak_activation_bytes": self.peak_bytes.as_json(),
            "refused": [_refusal_json(refusal) for refusal in self.refusals],
            "timed_on": self.timed_on,
            "layers": [self._layer_json(layer) for layer in self.layers],
        }

    def _layer_json(self, layer: Layer) -> dict[str, Any]:
        return {
            "name": layer.name,
            "operator": layer.operator,
            "results": self.results_of(layer, in_full=True),
            "parameters": layer.parameters,
            "macs": layer.macs and layer.macs.as_json(),
            "seconds": layer.seconds,
        }


def _refusal_json(refusal: Refusal) -> dict[str, Any]:
    targets, op, reason = refusal
    node, operator = (name_of(op), operator_of(op)) if op else (None, None)
    return {"targets": list(targets), "node": node, "operator": operator, "reason": reason}


def facts_about(
    module: ModuleOp,
    inputs: Inputs | None = None,
    options: Options = Options(),  # noqa: B008 (a tuple)
) -> Facts:
    """With `inputs` the model is run, which settles every size, branch and loop."""
    module = in_onnx_dialect(module)
    function = entry_function(module)
    if not holds_onnx(function):
        raise Error("this is lowered already, and a summary is made from the ONNX model")
    shapes, fixed = Shapes(function), fixed_values(function)
    layers = layers_of(function.body.block, shapes)
    if inputs is not None:
        observe(module, inputs, layers, shapes, options)
    parameters = share_out_parameters(function, {layer.op: layer for layer in layers}, fixed)
    metadata = metadata_of(module)
    return Facts(
        module,
        shapes,
        _ports(inputs_of(function), function.args, shapes),
        _ports(outputs_of(function), returned(function), shapes),
        f"{metadata.producer_name} {metadata.producer_version}".strip(),
        _opsets(function),
        layers,
        *parameters,
        macs_of(layers),
        peak_bytes(function.body.block, shapes, fixed),
        refusals_of(module, [layer.op for layer in layers]),
    )


def _ports(ports: Iterable[Port], values: Iterable[SSAValue], shapes: Shapes) -> dict[str, str]:
    return {port.name: described(value, shapes, True) for port, value in zip(ports, values)}


def _opsets(function: FuncOp) -> dict[str, int]:
    """Of the domains that the nodes use."""
    others = (op for op in function.walk() if isinstance(op, Custom) and op.domain)
    return {"ai.onnx": opset_at(function)} | {op.domain: op.opset for op in others}
