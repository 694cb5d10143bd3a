"""Random models with control flow, strings, sequences and inputs that have default values."""

import re

import numpy as np
import onnx

from support import parse_model

TYPES = {
    "f": "float[N,3]",
    "r": "float[3]",
    "i": "int64",
    "b": "bool",
    "s": "string[3]",
    "o": "int64[3]",
}
"""A name or a placeholder starts with the letter of its type."""
FORMULAS = {
    "f": [
        *("Add(f, f)", "Mul(f, r)", "Sub(f, r)", "Neg(f)", "Relu(f)", "Where(b, f, f)"),
        *("MatMul(f, matrix)", "Gemm(f, matrix, r)", "Gather<axis = 1>(f, o)", "Dropout(f)"),
        "Transpose(f); Transpose(_)",
        "Shape(f); Reshape(f, _)",
        "Shape(f); Expand(r, _)",
        "Cast<to = 11>(f); Identity(_); Cast<to = 1>(_)",
        "Pad(f, pads); Slice(_, one, end, one)",
        "SequenceConstruct(f, f); SequenceAt(_, zero)",
    ],
    "r": [
        "Add(r, r)",
        "Mul(r, r)",
        "Cast<to = 1>(s)",
        "Cast<to = 1>(o)",
        "Cast<to = 1>(i); Mul(r, _)",
    ],
    "i": ["Add(i, i)", "Mul(i, zero)", "Cast<to = 7>(b)", "Size(f)", "Shape(f); Gather(_, zero)"],
    "b": ["Less(i, i)", "Not(b)", "And(b, b)", "Equal(i, i)"],
    "s": [
        "Gather(s, o)",
        "Where(b, s, s)",
        "Cast<to = 8>(o)",
        "Concat<axis = 0>(s, s); Gather(_, o)",
    ],
    "o": ["Gather(o, o)", "Where(b, o, o)", "Min(o, o)"],
}
INPUTS = """float[N,3] f0, int64 i0, bool b0, string[3] s0, float[3] r0 = {1, -2, 0.5},
    int64 i1 = {2}, bool b1 = {1}, string[3] s1 = {"4", "12", "-3"}, int64[3] o0 = {2, 0, 1}"""
CONSTANTS = """float[3] r1 = {1, 1, 1}, float[3] r2 = {0.5, 2, -1}, int64 i2 = {3}, bool b2 = {0},
    bool b3 = {1}, string[3] s2 = {"7", "0.5", "7"}, int64[3] o1 = {0, 1, 2}, int64 zero = {0},
    int64 most = {4}, int64[1] three = {3},
    int64[1] one = {1}, int64[1] end = {4}, int64[4] pads = {0, 1, 0, 0},
    float[3,3] matrix = {0.5, -1, 0.25, 1, 0.5, 0, -0.5, 0.25, 1}"""
STACKED = {"i": "int64[?]", "f": "float[?,N,3]", "s": "string[?,3]", "b": "bool[?]"}


class Program:
    def __init__(self, seed):
        self.random, self.count, self.collected = np.random.default_rng(seed), 100, []

    def one_of(self, items):
        return items[self.random.integers(len(items))]

    def name(self, kind):
        self.count += 1
        return f"{kind}{self.count}"

    def pick(self, scope, kind):
        """Mostly a recent value, so that chains form."""
        known = [name for name in scope if name[0] == kind]
        return self.one_of(known[-2:] if self.random.random() < 0.5 else known)

    def formula(self, scope):
        kind, lines, last = self.one_of("fffribso"), [], None
        steps = self.one_of([*FORMULAS[kind], f"Identity({kind})"]).split("; ")
        for step in steps:
            operator, _, listed = step[:-1].rpartition("(")
            operands = [
                last if x == "_" else self.pick(scope, x) if x in TYPES else x
                for x in listed.split(", ")
            ]
            last = self.name(kind)
            lines.append(f"{last} = {operator}({', '.join(operands)})")
        scope.append(last)
        return lines

    def body(self, outer, arguments, kinds, depth):
        scope = [*outer, *arguments]
        lines, results = self.block(scope, self.random.integers(4), depth + 1), []
        for kind in kinds:
            results.append(self.name(kind))
            # onnxruntime empties the strings that a Loop collects through an Identity.
            copy = "Reshape({}, three)" if kind == "s" else "Identity({})"
            lines.append(f"{results[-1]} = {copy.format(self.pick(scope, kind))}")
        return (
            f"{self.name('g')} ({ports(arguments)}) => ({ports(results)}) {{ {' '.join(lines)} }}"
        )

    def branch(self, scope, depth):
        kinds = [self.one_of("fribso") for _ in range(2)]
        then, otherwise = (self.body(scope, [], kinds, depth) for _ in range(2))
        node = f"If({self.pick(scope, 'b')}) <then_branch = {then}, else_branch = {otherwise}>"
        scope += (results := list(map(self.name, kinds)))
        return [f"{', '.join(results)} = {node}"]

    def loop(self, scope, depth):
        """It makes one trip or more: with none, runtimes differ on a scan output's shape."""
        kinds, scanned = [self.one_of("friis") for _ in range(2)], self.one_of("iifsb")
        arguments = list(map(self.name, ["i", "b", *kinds]))
        body = self.body(scope, arguments, ["b", *kinds, scanned], depth)
        initial = ", ".join(self.pick(scope, kind) for kind in kinds)
        scope += (results := list(map(self.name, kinds)))
        stack = self.name("stack")
        self.collected += [f"{STACKED[scanned]} {stack}"] * (depth == 0)
        return [f"{', '.join(results)}, {stack} = Loop(most, b3, {initial}) <body = {body}>"]

    def block(self, scope, length, depth):
        lines = []
        for _ in range(length):
            draw = self.random.random() if depth < 2 else 1
            nested = self.branch if draw < 0.12 else self.loop
            lines += nested(scope, depth) if draw < 0.24 else self.formula(scope)
        return lines


def ports(names):
    return ", ".join(f"{TYPES[name[0]]} {name}" for name in names)


def drawn_model(seed):
    program = Program(seed)
    scope = re.findall(r"\b[a-z]\d\b", INPUTS + CONSTANTS)
    lines = " ".join(program.block(scope, 12, 0))
    outputs = ", ".join([ports(scope[-6:]), *program.collected])
    model = parse_model(f"g ({INPUTS}) => ({outputs}) <{CONSTANTS}> {{ {lines} }}", 19)
    onnx.checker.check_model(model, full_check=True)
    return model


def drawn_inputs(seed):
    """Those that are required, and values in place of the defaults."""
    random = np.random.default_rng(seed)
    required = {
        "f0": random.standard_normal((seed % 3 + 1, 3)).astype(np.float32),
        "i0": np.array(random.integers(4)),
        "b0": np.array(seed % 2 == 0),
        "s0": np.array(["1.5", "20", "3"], object),
    }
    optional = {"r0": np.float32([3, 0, 1]), "i1": np.array(5), "b1": np.array(False)}
    return required, optional | {"s1": np.array(["8", "9", "1"], object), "o0": np.int64([1, 1, 0])}
