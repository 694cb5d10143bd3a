import numpy as np

from . import Case


def gelu(r):
    x = r.floats(r.size(), r.size(), width := r.size()) * 3
    return r.one_of(
        Case("Gelu", [x]),
        Case("BiasGelu", [x, r.floats(width)], weights=(1,)),
        Case("FastGelu", [x, r.maybe(r.floats(width))], weights=(1,)),
        Case("QuickGelu", [x], alpha=r.one_of(None, 1.0, 0.5)),
        Case("ScaledSiLU", [x, r.maybe(r.floats())], alpha=r.maybe(0.5)),
        Case("GatedAdd", [x, r.floats(*x.shape), r.floats(*x.shape[:2], 1)]),
    )


def conv(r):
    rank, groups, filters = r.size(1, 3), r.size(1, 2), r.size()
    x = r.floats(r.size(1, 2), 2 * groups, *[r.size(5, 6) for _ in range(rank)])
    w = r.floats(groups * filters, 2, *[3] * rank)
    window = r.one_of({"auto_pad": "SAME_LOWER"}, {"pads": [1] * (2 * rank)})
    stride = r.size(1, 2)
    z = r.floats(len(x), len(w), *[-(-size // stride) for size in x.shape[2:]])
    activation, parameters = r.one_of(
        *[(name, None) for name in (None, "Relu", "Tanh", "Sigmoid")],
        ("LeakyRelu", [0.3]),
        ("Clip", [-0.5, 2.0]),
        ("HardSigmoid", [0.3, 0.4]),
    )
    return Case(
        "FusedConv",
        [x, w, r.maybe(r.floats(len(w))), r.maybe(z)],
        weights=(1, 2),
        group=groups,
        strides=[stride] * rank,
        activation=activation,
        activation_params=parameters,
        **window,
    )


def gemm(r):
    m, k, n, trans_a, trans_b = r.size(), r.size(), r.size(), r.maybe(1), r.maybe(1)
    a, b = r.floats(m, k), r.floats(k, n)
    c = r.maybe(r.floats(*r.one_of((n,), (m, 1), (m, n))))
    activation, parameters = r.one_of(
        *[(name, "") for name in ("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign")],
        *[(name, "alpha") for name in ("LeakyRelu", "Elu", "Celu", "ThresholdedRelu")],
        *[(name, "alpha beta") for name in ("HardSigmoid", "ScaledTanh", "ParametricSoftplus")],
        ("Selu", "alpha gamma"),
    )
    return Case(
        "FusedGemm",
        [a.T if trans_a else a, b.T if trans_b else b, c],
        weights=(1, 2),
        transA=trans_a,
        transB=trans_b,
        alpha=r.maybe(0.5),
        beta=r.maybe(2.0),
        activation=activation,
        **{f"activation_{name}": r.size() / 4 for name in parameters.split()},
    )


def matmul(r):
    batch, k = [r.size() for _ in range(r.size(0, 2))], r.size()
    operands, flags = [], {}
    name = r.one_of("FusedMatMul", "FusedMatMul", "TransposeMatMul")
    for side, x in ("A", r.floats(*batch, r.size(), k)), ("B", r.floats(*batch, k, r.size())):
        if r.maybe(True):
            x, flags[f"trans{side}"] = x.mT, 1
        if batch and name == "FusedMatMul" and r.maybe(True):
            x, flags[f"transBatch{side}"] = np.moveaxis(x, -2, 0), 1
        operands.append(x)
    if not flags and r.maybe(True):  # onnxruntime misreads a transposed batch beside a vector.
        operands[r.size(0, 1)] = r.floats(k)
    return Case(name, operands, alpha=r.maybe(0.5), **flags)


def distances(r):
    operands = [r.floats(r.size(), width := r.size(2)), r.floats(r.size(), width) + 2]
    return Case("CDist", operands, weights=(1,), metric=r.one_of("euclidean", "sqeuclidean"))


def layer_normalization(r):
    x, axis = r.floats(r.size(), r.size(), r.size(2)), r.one_of(-1, 1, 2)
    scale, options = (
        r.floats(*x.shape[axis:]),
        {"axis": axis, "epsilon": r.maybe(0.1), "domain": ""},
    )
    return r.one_of(
        Case("LayerNormalization", [x, scale, r.maybe(-scale)], 3, (1, 2), **options),
        Case("SimplifiedLayerNormalization", [x, scale], r.size(1, 2), (1,), **options),
    )


def skip_normalization(r):
    batch, time, width = r.size(), r.size(), r.size(2)
    shapes = [(batch, time, width), (1, time, width), (time, width)]
    x = r.floats(*r.one_of(shapes[0], shapes[0], shapes[2]))
    skip = r.floats(*(r.one_of(*shapes) if x.ndim == 3 else x.shape))
    name, count = r.one_of(("SkipLayerNormalization", 2), ("SkipSimplifiedLayerNormalization", 1))
    vectors = [r.floats(width), *(r.maybe(r.floats(width)) for _ in range(count))]
    return Case(name, [x, skip, *vectors], r.one_of(1, 4), (2, 3, 4), epsilon=r.one_of(1e-3, 0.1))


def embed_normalization(r):
    batch, time, width = r.size(), r.size(), r.size(2)
    segments = r.maybe(r.ints(0, 1, batch, time))
    tables = [
        r.floats(6, width),
        r.floats(5, width),
        None if segments is None else r.floats(2, width),
    ]
    mask, places = r.ints(0, 2, batch, time), r.ints(0, 4, r.one_of(1, batch), time)
    operands = [r.ints(0, 5, batch, time), segments, *tables, *r.floats(2, width)]
    operands += [r.maybe(mask), r.maybe(places)]
    return Case("EmbedLayerNormalization", operands, r.size(2, 3), range(2, 7), epsilon=0.01)


def gated_normalization(r):
    x, gate = r.floats(2, r.size(), r.size(), (width := r.size()) * r.size())
    activation = r.one_of(None, "swish", "sigmoid")
    return Case("GatedRMSNorm", [x, r.floats(width), gate], weights=(1,), activation=activation)


CASES = {
    draw.__name__: draw
    for draw in (
        gelu,
        conv,
        gemm,
        matmul,
        distances,
        layer_normalization,
        skip_normalization,
        embed_normalization,
        gated_normalization,
    )
}
