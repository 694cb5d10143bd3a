"""Pairs of a model and a near copy: with a fault that is easy to miss, or equal but for rounding.

A pair is (signature, the model's nodes, the copy's nodes). `c0.5` is a constant of the first
input's element type, `f0.5` a float32, `i1` an int64, and `v1` a vector of one int64.
"""

import re

from support import parse_model

F = "(float[4,8] x) => (float[4,8] y)"
F2 = "(float[4,8] x, float[4,8] z) => (float[4,8] y)"
FEW = "(float[3] x) => (float[3] y)"
ROWS = "(float[4,8] x) => (float[4,1] y)"
TEST = "(float[4,8] x, float[4,8] z) => (bool[4,8] y)"
I2 = "(int64[6] x, int64[6] z) => (int64[6] y)"
IMAGE = "(float[1,2,5,5] x) => (float[?,?,?,?] y)"
NORM = "(float[4,8] x, float[8] g) => (float[4,8] y)"
HALF, BRAIN, DOUBLE = (F.replace("float", name) for name in ("float16", "bfloat16", "double"))
_TYPES = {"f": "float", "i": "int64"}


def model_of(signature, nodes):
    own = re.match(r"\((\w+)", signature)[1]
    lines, pattern = [], r"\b([cfiv])(-?(?:inf|\d[\d.]*(?:e-?\d+)?))(?=[,)])"

    def name_of(match):
        kind, number, name = *match.groups(), f"k{len(lines)}"
        type_ = "int64[1]" if kind == "v" else _TYPES.get(kind, own)
        if type_ in ("float16", "bfloat16"):
            code = 10 if type_ == "float16" else 16
            lines.append(f"w{name} = Constant <value = float {{{number}}}> ()")
            lines.append(f"{name} = Cast <to = {code}> (w{name})")
        else:
            lines.append(f"{name} = Constant <value = {type_} {{{number}}}> ()")
        return name

    body = re.sub(pattern, name_of, nodes)
    return parse_model(f"g {signature} {{ {'  '.join(lines)}  {body} }}", 23)


def branch(condition, taken, other="b = Identity (x)"):
    return f"""{condition}  y = If (go) <then_branch = yes () => (float[?,?] a) {{ {taken} }},
        else_branch = no () => (float[?,?] b) {{ {other} }}>"""


def loop(body):
    return f"""y = Loop (i3, "", x) <body = step (int64 n, bool on, float[4,8] s)
        => (bool on, float[4,8] next) {{ {body} }}>"""


def deep(nodes):
    """The nodes see only values that a normalization has tamed."""
    return f"t = Tanh (x)  d = MeanVarianceNormalization <axes = [1]> (t)  {nodes}  y = Add (r, t)"


FAR = "m = ReduceMin <keepdims = 0> (x)  go = Greater (m, c40)"
LONG = "s = Shape <end = 1> (x)  go = Greater (s, i100)"
NAIVE_SOFTMAX = "e = Exp (x)  s = ReduceSum (e, v1)  y = Div (e, s)"
CENTRED = "m = ReduceMean (x, v1)  d = Sub (x, m)"
SCALED = "w = Add (v, c1e-5)  r = Sqrt (w)  n = Div (d, r)  y = Mul (n, g)"
LAYER = "y = LayerNormalization (x, g)"
ERF_GELU = "q = Div (x, c{})  e = Erf (q)  p = Add (e, c1)  h = Mul (x, c0.5)  y = Mul (h, p)"
POOL = "y = MaxPool <kernel_shape = [2,2], pads = [1,1,0,0]> (x)"
PADDED_POOL = """w = Constant <value = int64[8] {{0,0,1,1,0,0,0,0}}> ()  p = Pad (x, w, c{})
    y = MaxPool <kernel_shape = [2,2]> (p)"""


def through(code, back, op="Add"):
    return f"s = {op} (x, z)  n = Cast <to = {code}> (s)  y = Cast <to = {back}> (n)"


FAULTY = {
    "relu6 for relu": (F, "y = Relu (x)", "y = Clip (x, c0, c6)"),
    "softmax without the maximum": (F, "y = Softmax (x)", NAIVE_SOFTMAX),
    "a sum through int8": (I2, "y = Add (x, z)", through(3, 7)),
    "no epsilon": (NORM, LAYER, "y = LayerNormalization <epsilon = 0.0> (x, g)"),
    "a small factor": (F, "y = Mul (x, c5e-5)", "y = Mul (x, c5.1e-5)"),
    "three percent in bfloat16": (BRAIN, "y = Neg (x)", "y = Mul (x, c-1.03)"),
    "three percent of a product": (BRAIN, "y = Mul (x, c3)", "y = Mul (x, c3.09)"),
    "a branch that is rarely taken": (F, branch(FAR, "a = Abs (x)"), branch(FAR, "a = Neg (x)")),
    "a subtle fault in that branch": (
        F,
        branch(FAR, "a = Relu (x)"),
        branch(FAR, "a = Clip (x, c0, c600)"),
    ),
    "a branch for long inputs": (
        "(float[N,2] x) => (float[N,2] y)",
        branch(LONG, "a = Abs (x)"),
        branch(LONG, "a = Neg (x)"),
    ),
    "another threshold": (
        F,
        branch(FAR, "a = Neg (x)"),
        branch(FAR.replace("40", "41"), "a = Neg (x)"),
    ),
    "in a loop body": (F, loop("next = Relu (s)"), loop("next = Clip (s, c0, c60)")),
    "deep in the graph": (F, deep("r = Relu (d)"), deep("r = Clip (d, c0, c6)")),
    "a wide clip dropped": (F, "t = Neg (x)  y = Clip (t, c-1e4, c1e4)", "y = Neg (x)"),
    "a clip added": (FEW, "y = Neg (x)", "t = Neg (x)  y = Clip (t, c-65504, c65504)"),
    "a sum through int32": (I2, "y = Add (x, z)", through(6, 7)),
    "a sum through double": (I2, "y = Add (x, z)", through(11, 7)),
    "a sum through half": (F2, "y = Add (x, z)", through(10, 1)),
    "double through float": (
        DOUBLE,
        "y = Exp (x)",
        "n = Cast <to = 1> (x)  e = Exp (n)  y = Cast <to = 11> (e)",
    ),
    "a quotient through double": (
        I2,
        "y = Div (x, z)",
        "a = Cast <to = 11> (x)  b = Cast <to = 11> (z)  q = Div (a, b)  y = Cast <to = 7> (q)",
    ),
    "unsigned compared as signed": (
        "(uint8[6] x, uint8[6] z) => (bool[6] y)",
        "y = Less (x, z)",
        "a = Cast <to = 3> (x)  b = Cast <to = 3> (z)  y = Less (a, b)",
    ),
    "another epsilon": (NORM, LAYER, "y = LayerNormalization <epsilon = 1e-6> (x, g)"),
    "variance from raw squares": (
        NORM,
        LAYER,
        f"{CENTRED}  q = Mul (x, x)  a = ReduceMean (q, v1)  b = Mul (m, m)  "
        f"v = Sub (a, b)  {SCALED}",
    ),
    "epsilon outside the root": (
        NORM,
        LAYER,
        f"""{CENTRED}  q = Mul (d, d)  v = ReduceMean (q, v1)  r = Sqrt (v)  w = Add (r, c1e-5)
            n = Div (d, w)  y = Mul (n, g)""",
    ),
    "squares in half": (
        HALF,
        "g = Cast <to = 10> (f1)  y = RMSNormalization (x, g)",
        "q = Mul (x, x)  v = ReduceMean (q, v1)  w = Add (v, c1e-5)  r = Sqrt (w)  y = Div (x, r)",
    ),
    "softplus as written": (FEW, "y = Softplus (x)", "e = Exp (x)  p = Add (e, c1)  y = Log (p)"),
    "sigmoid that overflows": (
        FEW,
        "y = Sigmoid (x)",
        "e = Exp (x)  p = Add (e, c1)  y = Div (e, p)",
    ),
    "tanh that overflows": (
        FEW,
        "y = Tanh (x)",
        "s = Sinh (x)  h = Cosh (x)  y = Div (s, h)",
    ),
    "log of softmax": (F, "y = LogSoftmax (x)", "s = Softmax (x)  y = Log (s)"),
    "logsumexp as written": (
        ROWS,
        "y = ReduceLogSumExp (x, v1)",
        "e = Exp (x)  s = ReduceSum (e, v1)  y = Log (s)",
    ),
    "one maximum for all rows": (
        F,
        "y = Softmax (x)",
        "m = ReduceMax (x)  d = Sub (x, m)  e = Exp (d)  s = ReduceSum (e, v1)  y = Div (e, s)",
    ),
    "tanh for erf": (F, "y = Gelu (x)", 'y = Gelu <approximate = "tanh"> (x)'),
    "a short root of two": (F, "y = Gelu (x)", ERF_GELU.format(1.414)),
    "a short alpha": (F, "y = Selu (x)", "y = Selu <alpha = 1.6733> (x)"),
    "halves rounded up": (FEW, "y = Round (x)", "p = Add (x, c0.5)  y = Floor (p)"),
    "floor through an integer": (
        FEW,
        "y = Floor (x)",
        "f = Floor (x)  n = Cast <to = 6> (f)  y = Cast <to = 1> (n)",
    ),
    "sign of zero": (FEW, "y = Sign (x)", "a = Abs (x)  y = Div (x, a)"),
    "abs as a root": (FEW, "y = Abs (x)", "q = Mul (x, x)  y = Sqrt (q)"),
    "equal for greater": (TEST, "y = Greater (x, z)", "y = GreaterOrEqual (x, z)"),
    "at a threshold": (
        "(float[3] x) => (bool[3] y)",
        "y = Greater (x, c0.37)",
        "y = GreaterOrEqual (x, c0.37)",
    ),
    "not less for NaN": (TEST, "y = GreaterOrEqual (x, z)", "l = Less (x, z)  y = Not (l)"),
    "a maximum that loses NaN": (F2, "y = Max (x, z)", "g = Greater (x, z)  y = Where (g, x, z)"),
    "a mask for where": (
        "(float[8] x, bool[8] m) => (float[8] y)",
        "y = Where (m, x, c0)",
        "f = Cast <to = 1> (m)  y = Mul (x, f)",
    ),
    "only one infinity": (
        "(float[3] x) => (bool[3] y)",
        "y = IsInf (x)",
        "y = IsInf <detect_negative = 0> (x)",
    ),
    "nan_to_num": (FEW, "y = Identity (x)", "n = IsNaN (x)  y = Where (n, c0, x)"),
    "a root that hides negatives": (FEW, "y = Sqrt (x)", "a = Abs (x)  y = Sqrt (a)"),
    "a guard in a quotient": (F2, "y = Div (x, z)", "g = Add (z, c1e-12)  y = Div (x, g)"),
    "a guard in a logarithm": (FEW, "y = Log (x)", "g = Max (x, c1e-12)  y = Log (g)"),
    "a power through log": (F2, "y = Pow (x, z)", "l = Log (x)  p = Mul (l, z)  y = Exp (p)"),
    "a norm of zeros": (
        F,
        "y = LpNormalization (x)",
        "n = ReduceL2 (x, v1)  y = Div (x, n)",
    ),
    "a finite fill": (IMAGE, POOL, PADDED_POOL.format("-1e9")),
    "an exclusive sum by subtraction": (
        F,
        "y = CumSum <exclusive = 1> (x, i1)",
        "s = CumSum (x, i1)  y = Sub (s, x)",
    ),
    "the last of a tie": (
        "(float[2,3] x) => (int64[2,1] y)",
        "y = ArgMax <axis = 1> (x)",
        "y = ArgMax <axis = 1, select_last_index = 1> (x)",
    ),
    "hardmax of a tie": (
        F,
        "y = Hardmax (x)",
        "m = ReduceMax (x, v1)  e = Equal (x, m)  y = Cast <to = 1> (e)",
    ),
    "negative indices into a table": (
        "(float[100,2] x, int64[3] at) => (float[3,2] y)",
        "y = Gather (x, at)",
        "a = Abs (at)  y = Gather (x, a)",
    ),
    "negative indices deep inside": (
        "(float[5,2] x, int64[3] at) => (float[3,2] y)",
        "n = Mod <fmod = 1> (at, i5)  y = Gather (x, n)",
        "n = Mod <fmod = 1> (at, i5)  p = Max (n, i0)  y = Gather (x, p)",
    ),
    "a quantizer that wraps": (
        "(float[8] x) => (uint8[8] y)",
        "a = Abs (x)  y = QuantizeLinear (a, c0.5)",
        "a = Abs (x)  q = Div (a, c0.5)  r = Round (q)  "
        "w = Cast <to = 7> (r)  y = Cast <to = 2> (w)",
    ),
    "a quantizer that rounds halves up": (
        "(float[8] x) => (uint8[8] y)",
        "y = QuantizeLinear (x, c0.125)",
        """q = Div (x, c0.125)  h = Add (q, c0.5)  r = Floor (h)  w = Clip (r, c0, c255)
           y = Cast <to = 2> (w)""",
    ),
    "bool through an integer": (
        "(int32[6] x) => (bool[6] y)",
        "y = Cast <to = 9> (x)",
        "n = Cast <to = 3> (x)  y = Cast <to = 9> (n)",
    ),
    "squeeze of every axis": (
        "(float[N,1,M] x) => (float[?,?] y)",
        "y = Squeeze (x, v1)",
        "y = Squeeze (x)",
    ),
    "an end that is merely large": (
        "(float[N] x) => (float[?] y)",
        "y = Slice (x, v1, v9223372036854775807)",
        "y = Slice (x, v1, v1000)",
    ),
    "sizes that do not broadcast": (
        "(float[N] x, float[M] z) => (float[?] y)",
        "y = Add (x, z)",
        "s = Shape (x)  r = Slice (z, v0, s)  y = Add (x, r)",
    ),
}

EQUAL = {
    "relu as a maximum": (F, "y = Relu (x)", "y = Max (x, c0)"),
    "relu as a choice": (F, "y = Relu (x)", "p = Greater (x, c0)  y = Where (p, x, c0)"),
    "clip in two steps": (F, "y = Clip (x, c-9, c9)", "a = Max (x, c-9)  y = Min (a, c9)"),
    "two steps as a clip": (F, "a = Max (x, c-9)  y = Min (a, c9)", "y = Clip (x, c-9, c9)"),
    "a power for a root": (F, "y = Sqrt (x)", "y = Pow (x, c0.5)"),
    "a clip that is finished later": (
        F,
        "a = Clip (x, c-20, c20)  y = Neg (a)",
        "a = Max (x, c-20)  n = Neg (a)  y = Max (n, c-20)",
    ),
    "a relu that is not needed": (
        F,
        "e = Exp (x)  t = Transpose (e)  r = Relu (t)  y = Transpose (r)",
        "y = Exp (x)",
    ),
    "a product for a quotient": (F, "y = Div (x, c3)", "y = Mul (x, c0.33333334)"),
    "a product for a square": (F, "y = Pow (x, c2)", "y = Mul (x, x)"),
    "a sum in another order": (
        F2,
        "a = Add (x, z)  y = Add (a, c1)",
        "a = Add (z, c1)  y = Add (a, x)",
    ),
    "a sum through int64": (
        I2.replace("int64", "int32"),
        "y = Add (x, z)",
        "a = Cast <to = 7> (x)  b = Cast <to = 7> (z)  s = Add (a, b)  y = Cast <to = 6> (s)",
    ),
    "float through double": (
        F,
        "y = Exp (x)",
        "n = Cast <to = 11> (x)  e = Exp (n)  y = Cast <to = 1> (e)",
    ),
    "a cast that is open out of range": (
        "(float[8] x) => (int8[8] y)",
        "y = Cast <to = 3> (x)",
        "w = Clip (x, c-128, c127)  y = Cast <to = 3> (w)",
    ),
    "a mean as a sum": (
        ROWS,
        "y = ReduceMean (x, v1)",
        "s = ReduceSum (x, v1)  y = Mul (s, c0.125)",
    ),
    "a matrix product as a sum": (
        "(float[3,200] x, float[200,5] z) => (float[3,5] y)",
        "y = MatMul (x, z)",
        "u = Unsqueeze (x, v2)  p = Mul (u, z)  y = ReduceSum <keepdims = 0> (p, v1)",
    ),
    "a fill of minus infinity": (IMAGE, POOL, PADDED_POOL.format("-inf")),
    "layer norm in steps": (
        NORM,
        LAYER,
        f"{CENTRED}  q = Mul (d, d)  v = ReduceMean (q, v1)  {SCALED}",
    ),
    "elu as written": (
        F,
        "y = Elu (x)",
        "e = Exp (x)  m = Sub (e, c1)  l = Less (x, c0)  y = Where (l, m, x)",
    ),
    "a steady softplus": (
        F,
        "y = Softplus (x)",
        "a = Abs (x)  n = Neg (a)  e = Exp (n)  p = Add (e, c1)  l = Log (p)  "
        "r = Relu (x)  y = Add (r, l)",
    ),
}
for _name, _signature in {"float": F, "half": HALF, "bfloat16": BRAIN, "double": DOUBLE}.items():
    EQUAL |= {
        f"softmax in steps, in {_name}": (
            _signature,
            "y = Softmax (x)",
            "m = ReduceMax (x, v1)  d = Sub (x, m)  e = Exp (d)  "
            "s = ReduceSum (e, v1)  y = Div (e, s)",
        ),
        f"sigmoid in steps, in {_name}": (
            _signature,
            "y = Sigmoid (x)",
            "n = Neg (x)  e = Exp (n)  p = Add (e, c1)  y = Reciprocal (p)",
        ),
        f"gelu in steps, in {_name}": (_signature, "y = Gelu (x)", ERF_GELU.format(2**0.5)),
        f"neg as a product, in {_name}": (_signature, "y = Neg (x)", "y = Mul (x, c-1)"),
    }
