"""Size arithmetic simplifies as it goes, which must never change a value."""

import operator
import random

from xdsl_onnx.lowering import sizes
from xdsl_onnx.lowering.sizes import MAX_SIZE, RuntimeValue, Symbol

MEANINGS = {
    "": lambda value: value,
    "add.int": operator.add,
    "sub.int": operator.sub,
    "mul.int": operator.mul,
    "floordiv.int": operator.floordiv,
    "remainder.int": operator.mod,
    "prim.max.int": max,
    "prim.min.int": min,
    "eq.int": operator.eq,
    "ne.int": operator.ne,
    "lt.int": operator.lt,
    "ge.int": operator.ge,
    "Int.bool": int,
}
STEPS = [
    *((step, step) for step in (operator.add, operator.sub, operator.mul)),
    *((step, step) for step in (operator.floordiv, operator.mod)),
    (sizes.maximum, max),
    (sizes.minimum, min),
    (lambda a, b: sizes.as_int(sizes.less(a, b)), operator.lt),
    (lambda a, b: sizes.as_int(sizes.negation(sizes.equal(a, b))), operator.ne),
    (lambda a, b: sizes.select(sizes.less(a, 2), a, b), lambda a, b: a if a < 2 else b),
]


def evaluate(size):
    if not isinstance(size, RuntimeValue):
        return size
    return MEANINGS[size.key](*map(evaluate, size.operands))


def test_random_expressions_keep_their_values_and_bounds():
    rng = random.Random(0)
    for _ in range(1500):
        length, signed = rng.randrange(6), rng.randrange(-5, 6)
        pool = [(Symbol("", length, low=0, high=MAX_SIZE), length), (Symbol("", signed), signed)]
        pool += [(n, n) for n in rng.choices(range(-3, 5), k=2)]
        for _ in range(7):
            (a, a_value), (b, b_value) = rng.choices(pool, k=2)
            symbolic, plain = rng.choice(STEPS)
            if b_value != 0 or plain not in (operator.floordiv, operator.mod):
                size, value = symbolic(a, b), int(plain(a_value, b_value))
                assert evaluate(size) == value
                assert sizes.low(size) <= value <= sizes.high(size)
                pool.append((size, value))


def test_padding_and_a_window_cancel():
    length = Symbol("", 5, low=0, high=MAX_SIZE)
    assert (length + 2 - 3) // 1 + 1 is length
    assert length * 6 // 3 is length * 2
