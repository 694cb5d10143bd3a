import numpy as np
from iree_support import assert_right_on_iree

from support import parse_model


def test_what_iree_got_wrong_is_right():
    model = parse_model("""g (
        float[3] x, float8e4m3fn[2] tiny, uint32[2] words, int32[2] big, int64[N] a, int64[N] b,
        uint8[1,600] codes
    ) => (
        float8e5m2[3] saturated, float[2] widened, uint8[21] fields, int32[2] signed,
        int32[2] negated, int64[N] quotient, int32[1,1] total, float[3] weighted
    ) <int64 count = {21}, int4[3] w = {152, 7}, float scale = {0.5}> {
        saturated = Cast <to = 19> (x)
        widened = Cast <to = 1> (tiny)
        fields = Unpack <bits = 3> (words, count)
        signed = Cast <to = 6> (words)
        negated = Neg (big)
        quotient = Div (a, b)
        column = Transpose (codes)
        total = MatMulInteger (codes, column)
        weights = DequantizeLinear (w, scale)
        weighted = Mul (weights, x)
    }""")
    inputs = [np.float32([np.nan, 1e9, 1]), np.uint8([255, 1]).view("float8_e4m3fn")]
    inputs += [np.uint32([2**32 - 3, 123456789]), np.int32([2**31 - 1, 2**24 + 1])]
    inputs += [np.int64([7, -9, 2**40 + 1]), np.int64([2, 4, 3]), np.full((1, 600), 253, np.uint8)]
    assert_right_on_iree({"narrow": (model, inputs)})
