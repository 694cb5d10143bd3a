"""What --canonicalize rewrites, and the near misses that it must leave."""

import numpy as np
import pytest
from cleanup_support import model_of, operators_left

X = "float[N,M,4] x"
IMAGE = "float[1,2,5,5] x"
END = 2**63 - 1
SIZES_OF_X = "s = Shape(x)  n = Gather(s, zero)  m = Gather(s, one)"
NUMBERS = {"zero": [0], "one": [1], "two": [2], "four": [4], "rest": [-1], "end": [END]}


def case(left, inputs, body, **options):
    return pytest.param(left, inputs, body, options, id=" ".join(body.split())[-60:])


def casts(source, *codes):
    steps = zip("xab", "ab"[: len(codes) - 1] + "y", codes)
    return f"{source}[N] x", " ".join(f"{y} = Cast<to = {code}>({x})" for x, y, code in steps)


def padded(window, fill=0.0, widths=(0, 0, 1, 0, 0, 0, 1, 2), **options):
    body = f"p = Pad(x, widths, fill)  {window}"
    return {"inputs": IMAGE, "body": body, "widths": list(widths), "fill": fill, **options}


POOL = "kernel_shape = [3, 3], strides = [2, 2]"
CASES = [
    # Identities
    case("Neg", X, "a = Identity(x)  b = Dropout(a)  c = Sum(b)  d = Exp(c)  y = Neg(c)"),
    case("Neg", X, "a = Mul(k, x)  b = Sub(a, z)  c = Div(b, k)  y = Neg(c)", k=1.0, z=0.0),
    case("Add Reciprocal", X, "a = Add(x, z)  y = Reciprocal(a)", z=0.0),
    case("Mul Softmax", X, "a = Add(x, z)  b = Mul(a, x)  y = Softmax(b)", z=0.0),
    case("Sub", X, "y = Sub(z, x)", z=0.0),
    case("Mul", "float[N,M] x", "y = Mul(x, k)", k=np.ones((1, 1, 1), np.float32)),
    case("Mul", "float[N] x", "y = Mul(x, k)", k=np.ones(2, np.float32)),
    case("Dropout", X, "y, mask = Dropout(x)", outputs="y mask"),
    case("Where", f"bool[4] c, {X}", "n = Not(c)  y = Where(n, x, z)", z=0.0),
    case("Where", X, "y = Where(c, z, x)", c=True, z=0.0),
    case("Add", f"{X}, float[4] b", "s = Shape(x)  e = Expand(b, s)  y = Add(x, e)"),
    case("Expand Add", "float[1,4] x", "e = Expand(x, s)  y = Add(x, e)", s=[3, 4]),
    # Outputs and shared values
    case("Neg Identity", X, "y = Neg(x)  z = Neg(x)", outputs="y z"),
    case("Identity", X, "a = Neg(x)  y = Neg(a)"),
    case("Elu Elu Add", X, "a = Elu<alpha = 0.0>(x)  b = Elu<alpha = -0.0>(x)  y = Add(a, b)"),
    case("Add Mul", X, "a = Add(x, j)  b = Add(x, k)  y = Mul(a, b)", j=2.0, k=2.0),
    # Casts
    case("Identity", *casts("float", 11, 1)),
    case("Cast", *casts("int8", 6, 1, 11)),
    case("Cast Cast", *casts("float", 10, 1)),
    case("Cast Cast", *casts("float", 7, 1)),
    case("Cast Cast", *casts("int32", 9, 6)),
    case("Cast Cast", *casts("int8", 2, 6)),
    case("Cast Cast", *casts("int32", 1, 6)),
    case("Cast", f"{X}, int32[1] k", "y = CastLike(x, k)"),
    # Reshapes
    case("Reshape", X, f"{SIZES_OF_X}  t = Concat<axis = 0>(n, m, two, two)  y = Reshape(x, t)"),
    case("Reshape", X, f"{SIZES_OF_X}  k = Mul(n, m)  t = Concat<axis = 0>(k, rest, two, two) \
        u = Concat<axis = 0>(n, rest, two)  y = Reshape(x, u)"),
    case("Shape Gather Concat Reshape", X, "s = Shape(x)  t = Gather(s, swap) \
        u = Concat<axis = 0>(t, four)  y = Reshape(x, u)", swap=[1, 0], opset=13),
    case("Reshape", X, "a = Flatten(x)  b = Unsqueeze(a, one)  y = Reshape(b, t)", t=[-1, 2]),
    case("Reshape Reshape", X, "a = Reshape(x, s)  y = Reshape(a, t)", s=[4, -1], t=[0, 0, 1, 1],
        outputs="a y"),
    case("Unsqueeze", X, "a = Unsqueeze<axes = [0]>(x)  y = Unsqueeze<axes = [-1]>(a)", opset=11),
    case("Neg", X, "a = Unsqueeze(x, one)  b = Squeeze(a, one)  y = Neg(b)"),
    case("Expand", "float[N,1] x", "s = Shape<end = 1>(x)  t = Concat<axis = 0>(s, four) \
        y = Expand(x, t)"),
    case("Shape", X, "a = Relu(x)  s = Shape(a)  n = Gather(s, i)  y = Unsqueeze(n, zero)", i=1),
    case("", X, "s = Shape(x)  n = Gather(s, two)  y = Mul(n, n)"),
    # Transposes
    case("Transpose", X, "a = Transpose<perm = [1, 2, 0]>(x)  y = Transpose<perm = [0, 2, 1]>(a)"),
    case("Relu", X, "a = Transpose(x)  b = Relu(a)  y = Transpose(b)"),
    case("Transpose Softmax Transpose", X, "a = Transpose(x)  b = Softmax(a)  y = Transpose(b)"),
    # Slices
    case("Slice", X, "a = Slice(x, one, rest, one)  y = Slice(a, one, end, one, two)"),
    case("Slice Slice", X, "a = Slice(x, one, rest, one)  y = Slice(a, zero, two, one)"),
    case("Slice", X, "a = Slice(x, one, rest, rest)  y = Slice(a, rest, end, two)"),
    case("Slice", X, "a = Slice<starts = [1], ends = [9]>(x) \
        y = Slice<starts = [0], ends = [-1], axes = [1]>(a)", opset=9),
    case("Slice", X, "y = Slice(x, rest, start, two, rest)", start=[-END]),
    case("Neg", X, "a = Slice(x, zero, end, one)  y = Neg(a)"),
    case("Concat", X, "a = Concat<axis = 2>(x, x)  y = Concat<axis = -1>(a, x)"),
    case("Concat Concat", "float[2,2] x", "a = Concat<axis = 0>(x, x)  y = Concat<axis = 1>(a, a)"),
    case("Neg", X, "a, b = Split<axis = 2>(x)  c = Concat<axis = 2>(a, b)  y = Neg(c)"),
    case("Split Concat", X, "a, b = Split<axis = 2>(x)  y = Concat<axis = 2>(b, a)"),
    case("Gather", X, "a = Gather<axis = -1>(x, i)  y = Unsqueeze(a, two)", i=3),
    case("Neg", X, "a = Neg(x)  s = SequenceConstruct(x, a)  y = SequenceAt(s, i)", i=-1),
    # Pads
    case("Conv", **padded("y = Conv<pads = [1, 1, 0, 0]>(p, w)", w=(3, 2, 3, 3))),
    case("Pad Conv", **padded("y = Conv(p, w)", 1.0, w=(3, 2, 3, 3))),
    case("Pad Conv", **padded('y = Conv<auto_pad = "SAME_UPPER">(p, w)', w=(3, 2, 3, 3))),
    case("Pad Conv", **padded("y = Conv(p, w)", widths=[0, 1, 0, 0] * 2, w=(3, 4, 3, 3))),
    case("Pad Conv", **padded("y = Conv(p, w)", widths=[0, 0, -1, 1] * 2, w=(3, 2, 3, 3))),
    case("AveragePool", **padded(f"y = AveragePool<{POOL}>(p)")),
    case("Pad AveragePool", **padded(f"y = AveragePool<{POOL}, pads = [1, 0, 0, 0]>(p)")),
    case("Pad AveragePool", **padded(f"y = AveragePool<{POOL}, ceil_mode = 1>(p)")),
    case("MaxPool", **padded(f"y = MaxPool<{POOL}>(p)", -np.inf)),
    case("Pad MaxPool", **padded(f"y = MaxPool<{POOL}>(p)")),
    case("Pad MaxPool", **padded("y = MaxPool<kernel_shape = [2, 2]>(p)", -np.inf)),
    case("Pad MaxPool", **padded(f"y, i = MaxPool<{POOL}>(p)", -np.inf, outputs="y i")),
    case("Pad", **padded("y = Pad(p, widths, fill)", 2.0)),
    case("Pad Pad", **padded("y = Pad(p, widths)", 2.0)),
    case("Pad Pad", **padded('y = Pad<mode = "reflect">(p, widths)')),
]  # fmt: skip


@pytest.mark.parametrize(("left", "inputs", "body", "options"), CASES)
def test_what_is_left_gives_the_same_values(left, inputs, body, options):
    assert operators_left(model_of(inputs, body, **NUMBERS, **options)) == left
