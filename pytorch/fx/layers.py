"""For fine-tuning: products with a weight as `nn.Linear`, and each weight in its layer."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ...dialects.diagnostics import node_name
from ...dialects.torch.aten import AtenOp
from ...dialects.torch.literals import ConstantNone, TensorLiteral

_MADE_UP_NAME = re.compile(r"onnx::.*|(?:val|_v)_\d+|\d+")
"""As PyTorch's exporters name a weight that they have transposed or folded."""
_WRITTEN_IN_CODE = re.compile(r"/.*/Constant(?:_\d+)?(?:_output_0)?")
_WEIGHT_NAME = re.compile(r"(.+?)(?:\.MatMul)?\.weight")
_BIAS_NAME = re.compile(r"(.+?)(?:\.Add)?\.bias")


class Linear(NamedTuple):
    path: str
    x: SSAValue
    weight: TensorLiteral
    is_transposed: bool
    """Whether the weight is (inputs, outputs), which is the reverse of `nn.Linear`'s."""
    bias: TensorLiteral | None


def is_written_in_code(literal: TensorLiteral) -> bool:
    """Whether its name says that it was a number in the source of a layer, and no parameter."""
    return bool(_WRITTEN_IN_CODE.fullmatch(node_name(literal) or ""))


def linear_layers(block: Block, trainable: Collection[Operation]) -> dict[Operation, Linear | None]:
    """The last op of each layer has the layer, and any other None."""
    layers: dict[Operation, Linear | None] = {}
    for op in block.ops:
        if not _is_product(op) or not isinstance(weight := op.operands[1].owner, TensorLiteral):
            continue
        assert isinstance(op, AtenOp)
        users = [(use.operation, use.index) for use in weight.result.uses]
        is_private = all(u.name == op.name and u.parent is block and i == 1 for u, i in users)
        if weight not in trainable or len(weight.elements.shape) != 2 or not is_private:
            continue
        is_transposed = op.key == "matmul"
        last, bias = _added_bias(op, weight) if is_transposed else (op, op.args[2].owner)
        if isinstance(bias, ConstantNone):
            bias = None
        if bias is None or (isinstance(bias, TensorLiteral) and len(bias.elements.shape) == 1):
            layers[op] = None
            layers[last] = Linear(_path(op, weight, bias), op.args[0], weight, is_transposed, bias)
    return layers


def _is_product(op: Operation) -> bool:
    return isinstance(op, AtenOp) and op.key in ("matmul", "linear")


def _added_bias(product: AtenOp, weight: TensorLiteral) -> tuple[AtenOp, TensorLiteral | None]:
    add = product.result.get_user_of_unique_use()
    if isinstance(add, AtenOp) and add.key == "add.Tensor" and add.parent is product.parent:
        first, second, factor = add.args
        bias = (second if first is product.result else first).owner
        is_plain = getattr(factor.owner, "value", None) == 1
        is_plain &= add.result.type == product.result.type
        row = weight.elements.shape[1:]
        if is_plain and isinstance(bias, TensorLiteral) and bias.elements.shape == row:
            return add, bias
    return product, None


def _path(product: AtenOp, weight: TensorLiteral, bias: TensorLiteral | None) -> str:
    if named := _WEIGHT_NAME.fullmatch(node_name(weight) or ""):
        return named[1]
    # Exporters keep one of several equal biases, so a shared one tells nothing.
    if (
        bias
        and bias.result.has_one_use()
        and (named := _BIAS_NAME.fullmatch(node_name(bias) or ""))
    ):
        return named[1]
    return _layer_of(product) or "linear"


def _layer_of(op: Operation) -> str | None:
    """`/encoder/layer.0/query/MatMul` is in `encoder.layer.0.query`."""
    if (name := node_name(op)) is None:
        return None
    *scopes, _ = name.strip("/").split("/")
    # A child of an `nn.Sequential` repeats its name: `/features/features.0/Conv`.
    kept = [s for s, inner in zip(scopes, [*scopes[1:], ""]) if not inner.startswith(f"{s}.")]
    return ".".join(kept) or name


def name_in_layer(literal: TensorLiteral) -> str | None:
    """A weight's own name, unless an exporter made it up."""
    name, use = node_name(literal), literal.result.get_unique_use()
    if name is None or use is None or not _MADE_UP_NAME.fullmatch(name):
        return name
    user = use.operation
    if not isinstance(user, AtenOp) or (layer := _layer_of(user)) is None:
        return name
    is_bias = user.parameters[use.index][0] == "bias" or user.key == "add.Tensor"
    return f"{layer}.{'bias' if is_bias else 'weight'}"
