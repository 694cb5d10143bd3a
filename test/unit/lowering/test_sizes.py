"""Size arithmetic simplifies as it goes, which must never change a value."""

import itertools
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


def lengths(count):
    return [Symbol("", 0, low=0, high=MAX_SIZE) for _ in range(count)]


def test_sizes_worked_out_in_two_ways_are_the_same():
    batch, length = lengths(2)
    assert sizes.same((batch * 2 + batch * length) // batch, length + 2)
    assert sizes.same(length // 2 // 3, length // 6)
    assert sizes.same((length + 2 - 3) // 2 + 1, (length + 1) // 2)
    assert (length + (7 - length % 7) % 7) % 7 == 0
    assert sizes.equal(length * 2, batch * 4 + 1) is False
    assert not sizes.same(length // 2 * 2, length)


def test_a_name_leaves_out_a_broadcast_and_folds_nothing():
    first, second = lengths(2)
    assert sizes.may_broadcast(first, second)
    sizes.assume_equal(second, first)
    assert not sizes.may_broadcast(first, second)
    assert not sizes.may_broadcast(sizes.minimum(second, 512), first)
    assert isinstance(sizes.equal(first, second), sizes.Flag)


def test_no_broadcast_is_missed():
    rng = random.Random(1)
    steps = [operator.add, operator.mul, sizes.minimum, sizes.maximum, sizes.broadcast_size]
    steps += [lambda a, b: a // 2, lambda a, b: a % 3, lambda a, b: (a + 1) // 2]
    ruled_out = 0
    for _ in range(300):
        inputs = lengths(2)
        pool = [*inputs, 1, 2, 3]
        for _ in range(5):
            step = rng.choice(steps)
            a, b = rng.choices(pool, k=2)
            if step is not sizes.broadcast_size or {a, b} <= set(inputs):
                pool.append(step(a, b))
        pairs = [pair for pair in itertools.permutations(pool, 2) if not sizes.may_broadcast(*pair)]
        ruled_out += sum(isinstance(a, Symbol) and a is not b for a, b in pairs)
        for values in [(0, 0), (0, 1), (1, 0), (1, 1), (1, 3), (2, 1), (2, 2), (4, 4)]:
            for symbol, value in zip(inputs, values):
                symbol.operands = (value,)
            found = {size: evaluate(size) for size in pool}
            assert not any(found[a] == 1 != found[b] for a, b in pairs)
    assert ruled_out > 1000
