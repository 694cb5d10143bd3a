"""Random nodes of onnxruntime's quantized operators."""

import ml_dtypes
import numpy as np
from drawn_nodes import Drawn, floats, pick


def codes(rng, dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    return rng.integers(limits.min, limits.max + 1, shape).astype(dtype)


def scales(rng, *shape, about=0.02):
    return np.asarray(rng.uniform(about / 2, about * 2, shape), np.float32)


def maybe(rng, value):
    return value if rng.random() < 0.6 else None


def quantized(rng, dtype, *shape, optional=False):
    """Codes, their scale and their zero point."""
    zero = codes(rng, dtype)
    return [codes(rng, dtype, *shape), scales(rng), maybe(rng, zero) if optional else zero]


def byte_type(rng):
    return pick(rng, np.uint8, np.int8)


def matmul_n_bits(rng):
    bits, block, k, n = pick(rng, 2, 4, 4, 8), pick(rng, 16, 32), pick(rng, 16, 40, 96), 3
    blocks, dtype = -(-k // block), pick(rng, np.float32, np.float32, np.float16)
    zeros, groups = maybe(rng, codes(rng, np.uint8, n, -(-blocks * bits // 8))), None
    if bits == 4 and rng.random() < 0.4:
        zeros = (floats(rng, n, blocks) + 8).astype(dtype)
    if bits == 4 and k % block == 0 and rng.random() < 0.5:
        # With these, onnxruntime misreads packed zero points.
        zeros = zeros if zeros is None or zeros.dtype == dtype else None
        groups = rng.permutation(np.arange(k, dtype=np.int32) // block)
    x = floats(rng, *pick(rng, [2], [2, 3], []), k).astype(dtype)
    weights = [codes(rng, np.uint8, n, blocks, block * bits // 8), scales(rng, n, blocks)]
    operands = [x, weights[0], weights[1].astype(dtype), zeros, groups]
    bias = maybe(rng, floats(rng, n).astype(dtype))
    return Drawn(
        "MatMulNBits", [*operands, bias], {"K": k, "N": n, "bits": bits, "block_size": block}
    )


def matmul_bnb4(rng):
    k, n = pick(rng, 7, 32), 5
    weights = [codes(rng, np.uint8, (k * n + 1) // 2), scales(rng, -(-k * n // 16), about=1)]
    attributes = {"K": k, "N": n, "block_size": 16, "quant_type": pick(rng, 0, 1)}
    return Drawn("MatMulBnb4", [floats(rng, 2, k), *weights], attributes)


def gather_block_quantized(rng):
    indices = rng.integers(-6, 6, pick(rng, [4], [2, 3], [])).astype(pick(rng, np.int32, np.int64))
    dtype = pick(rng, np.uint8, np.uint8, ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.float4_e2m1fn)
    shape, axes, bits = [5, *pick(rng, [], [19]), pick(rng, 16, 33, 48)], [0, -1], 4
    if dtype is np.uint8:
        bits, shape[-1] = pick(rng, 2, 4, 8), pick(rng, 16, 40, 48)
    else:
        axes = rng.integers(len(shape), size=2).tolist()
    blocks = list(shape)
    blocks[axes[1]] = -(-shape[axes[1]] // 16)
    if dtype is np.uint8:
        data = codes(rng, dtype, *shape[:-1], shape[-1] * bits // 8)
        zeros = maybe(rng, codes(rng, dtype, *blocks[:-1], -(-blocks[-1] * bits // 8)))
    elif dtype is ml_dtypes.float4_e2m1fn:
        data, zeros = (floats(rng, *shape) * 3).astype(dtype), None
        blocks[axes[1] - 1] = pick(rng, 1, blocks[axes[1] - 1])
    else:
        data, zeros = codes(rng, dtype, *shape), maybe(rng, codes(rng, dtype, *blocks))
    attributes = {"gather_axis": axes[0], "quantize_axis": axes[1], "bits": bits, "block_size": 16}
    operands = [data, indices, scales(rng, *blocks).astype(pick(rng, "f4", "f2")), zeros]
    return Drawn("GatherBlockQuantized", operands, {**attributes, "constant": (0, 2, 3)})


def _parameters(rng, dtype):
    shape, attributes = pick(rng, ([], {}), ([3], {"axis": 1}), ([2], {"axis": -2}))
    return [scales(rng, *shape), codes(rng, dtype, *shape)], attributes


def quantize(rng):
    parameters, attributes = _parameters(rng, pick(rng, np.uint8, np.int8, np.int16, np.uint16))
    return Drawn("QuantizeLinear", [floats(rng, 2, 3), *parameters], attributes)


def dequantize(rng):
    dtype = pick(rng, np.uint8, np.int8, np.int16, np.uint16)
    parameters, attributes = _parameters(rng, dtype)
    return Drawn("DequantizeLinear", [codes(rng, dtype, 2, 3), *parameters], attributes)


def arithmetic(rng):
    dtype = byte_type(rng)
    a = quantized(rng, dtype, 4, 32)
    b = quantized(rng, dtype, *pick(rng, [4, 32], [32], [4, 1], []))
    result = [scales(rng, about=0.04), codes(rng, dtype)]
    if has_ties := rng.random() < 0.5:
        a[1], b[1], result[0] = np.float32(1 / 8), np.float32(1 / 16), np.float32(1 / 4)
    op_type = pick(rng, "QLinearAdd", "QLinearMul")
    return Drawn(op_type, [*a, *b, *result], {}, 0 if has_ties else 0.005)


def activation(rng):
    dtype = byte_type(rng)
    op_type, attributes = pick(rng, ("QLinearSigmoid", {}), ("QLinearLeakyRelu", {"alpha": 0.3}))
    result = [scales(rng, about=0.01), maybe(rng, codes(rng, dtype))]
    return Drawn(op_type, [*quantized(rng, dtype, 4, 9, optional=True), *result], attributes)


def softmax(rng):
    dtype = byte_type(rng)
    result = [np.float32(pick(rng, 1 / 256, 0.0047)), dtype(np.iinfo(dtype).min)]
    attributes = {"axis": pick(rng, 0, 1, -1), "attributes": {"opset": pick(rng, 11, 13)}}
    return Drawn("QLinearSoftmax", [*quantized(rng, dtype, 2, 3, 4), *result], attributes)


def where(rng):
    dtype = byte_type(rng)
    sides = [*quantized(rng, dtype, 3, 4), *quantized(rng, dtype, 4)]
    return Drawn("QLinearWhere", [floats(rng, 3, 1) > 0, *sides, *quantized(rng, dtype)[1:]], {})


def concat(rng):
    dtype = byte_type(rng)
    parts = [*quantized(rng, dtype, 2, 3), *quantized(rng, dtype, 2, 3)]
    result = pick(rng, parts[1:3], quantized(rng, dtype)[1:])
    return Drawn("QLinearConcat", [*result, *parts], {"axis": pick(rng, 0, -1)})


def _window(rng):
    window = {"kernel_shape": [pick(rng, 2, 3), 3], "strides": [pick(rng, 1, 2), 2]}
    padding = pick(rng, {}, {"pads": [1, 0, 1, 1]}, {"auto_pad": "SAME_UPPER"})
    return window | padding


def pool(rng):
    dtype, attributes = byte_type(rng), {"channels_last": pick(rng, 0, 1)}
    operands = [*quantized(rng, dtype, 2, 5, 6, 7), *quantized(rng, dtype)[1:]]
    if rng.random() < 0.25:
        return Drawn("QLinearGlobalAveragePool", operands, attributes)
    window = _window(rng) | {"ceil_mode": pick(rng, 0, 1)}
    if rng.random() < 0.25:
        return Drawn("NhwcMaxPool", operands[:1], window)
    attributes |= window | {"count_include_pad": pick(rng, 0, 1)}
    return Drawn("QLinearAveragePool", operands, attributes, 0.005)


def conv(rng):
    dtype, window, groups = byte_type(rng), _window(rng), pick(rng, 1, 2)
    w = codes(rng, np.int8, 4, 4 // groups, *window["kernel_shape"])
    filters = [w, scales(rng, *pick(rng, [], [4])), np.int8(0)]
    result = [scales(rng, about=0.3), codes(rng, dtype), maybe(rng, np.int32([9, -800, 0, 70]))]
    attributes = window | {"group": groups, "channels_last": pick(rng, 0, 1)}
    return Drawn("QLinearConv", [*quantized(rng, dtype, 2, 4, 4, 4), *filters, *result], attributes)


def embedding(rng):
    dtype, ids = byte_type(rng), rng.integers(5, size=(2, 3), dtype=np.int32)
    tables = [quantized(rng, dtype, *rows, 4) for rows in ([5], [3], [2], [], [])]
    if (segments := maybe(rng, ids % 2)) is None:
        tables[2] = [None] * 3
    stored, steps, zeros = zip(*tables)
    operands = [
        ids,
        segments,
        *stored,
        maybe(rng, np.int32([[1, 1, 0], [1, 1, 1]])),
        *steps,
        *zeros,
    ]
    return Drawn("QEmbedLayerNormalization", operands, {"epsilon": 1e-5, "results": 2})


def _weights(rng, k, n, dtype=None):
    dtype, columns = dtype or byte_type(rng), pick(rng, [], [n])
    return [
        codes(rng, dtype, k, n),
        scales(rng, *columns, about=0.003),
        codes(rng, dtype, *columns),
    ]


def gemm(rng):
    dtype, k = byte_type(rng), pick(rng, 5, 600)
    a, b = quantized(rng, dtype, 3, k), _weights(rng, k, 4, pick(rng, dtype, np.int8))
    attributes = {
        "transA": pick(rng, 0, 1),
        "transB": pick(rng, 0, 1),
        "alpha": pick(rng, 1.0, 0.3),
    }
    a[0] = a[0].T.copy() if attributes["transA"] else a[0]
    b[0] = b[0].T.copy() if attributes["transB"] else b[0]
    c = maybe(rng, rng.integers(-9999, 9999, pick(rng, [4], [3, 1], [3, 4]), np.int32))
    result = pick(rng, [], [scales(rng, about=k / 500), codes(rng, dtype)])
    return Drawn("QGemm", [*a, *b, c, *result], attributes)


def scaled_product(rng):
    k = pick(rng, 5, 600)
    b, b_scale, b_zero = _weights(rng, k, 4)
    shape, optional = [*pick(rng, [3], [2, 3]), k], [maybe(rng, b_zero), maybe(rng, floats(rng, 4))]
    if rng.random() < 0.5:
        return Drawn("DynamicQuantizeMatMul", [floats(rng, *shape), b, b_scale, *optional], {})
    a, a_scale, a_zero = quantized(rng, np.uint8, *shape, optional=True)
    return Drawn("MatMulIntegerToFloat", [a, b, a_scale, b_scale, a_zero, *optional], {})


def attention(rng):
    x, x_scale, x_zero = quantized(rng, np.uint8, 2, 3, 8, optional=True)
    (w, w_scale, w_zero), past = _weights(rng, 8, 24), maybe(rng, floats(rng, 2, 2, 2, 1, 4))
    keys = 3 if past is None else 4
    mask = pick(rng, None, np.int32([2, keys]), np.int32([[1] * keys, [1] + [0] * (keys - 1)]))
    operands = [x, w, floats(rng, 24), x_scale, w_scale, mask, x_zero, maybe(rng, w_zero), past]
    attributes = {"num_heads": 2, "unidirectional": pick(rng, 0, 1), "results": keys - 2}
    return Drawn("QAttention", operands, attributes | pick(rng, {}, {"scale": 0.3}))


def lstm(rng):
    direction, dtype = pick(rng, "forward", "reverse", "bidirectional"), byte_type(rng)
    count, batch, hidden = 1 + (direction == "bidirectional"), pick(rng, 1, 2), 3
    weights = [codes(rng, dtype, count, size, 4 * hidden) for size in (5, hidden)]
    lengths = maybe(rng, np.int32([3] if batch == 1 else [4, 4]))
    states = [maybe(rng, floats(rng, count, batch, hidden)) for _ in range(2)]
    optional = [maybe(rng, floats(rng, count, 8 * hidden)), lengths, *states]
    optional.append(maybe(rng, floats(rng, count, 3 * hidden)))
    shape = [count, *pick(rng, [], [4 * hidden])]
    zero = np.full(shape, 0 if dtype is np.int8 else 120, dtype)
    parameters = [scales(rng, *shape, about=0.004), zero, scales(rng, *shape, about=0.004), zero]
    attributes = {"direction": direction, "hidden_size": hidden, "input_forget": pick(rng, 0, 1)}
    operands = [floats(rng, 4, batch, 5), *weights, *optional, *parameters]
    return Drawn("DynamicQuantizeLSTM", operands, {**attributes, "results": 3})


BLOCK_QUANTIZATION = [matmul_n_bits, matmul_bnb4, gather_block_quantized]
QLINEAR = [
    quantize,
    dequantize,
    arithmetic,
    activation,
    softmax,
    where,
    concat,
    pool,
    conv,
    embedding,
]
INTEGER_PRODUCTS = [gemm, scaled_product, attention, lstm]
