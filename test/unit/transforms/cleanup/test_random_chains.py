"""Random chains of ops that move elements, run at sizes that include 0 and 1."""

import random

import pytest
from cleanup_support import SIZES, assert_same_runs, cleaned, model_of

import xdsl_onnx
from xdsl_onnx.transforms.canonicalize import Simplify


class Chain:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.weights = [], {}
        self.values = [("x", 3), ("z", 3)]

    def constant(self, value):
        self.weights[name := f"k{len(self.weights)}"] = value
        return name

    def node(self, operator, *operands):
        names = [x if isinstance(x, str) else self.constant(x) for x in operands]
        self.lines.append(f"v{len(self.lines)} = {operator}({', '.join(names)})")
        return f"v{len(self.lines) - 1}"

    def size(self, x, axis):
        return self.node("Unsqueeze", self.node("Gather", self.node("Shape", x), axis), [0])

    def any_size(self):
        x, rank = self.random.choice(self.values)
        return self.size(x, self.random.randrange(rank))

    def reshape(self, x, rank):
        pick = self.random
        sizes = [self.size(x, axis) for axis in range(rank)]
        match pick.randrange(5):
            case 0:
                pick.shuffle(sizes)
            case 1 if rank > 1:
                sizes[:2] = [self.node("Mul", *sizes[:2])]
            case 2:
                sizes.insert(pick.randint(0, rank), [1])
            case 3:
                sizes[pick.randrange(rank)] = pick.choice([[0], self.any_size()])
        if pick.random() < 0.4:
            sizes[pick.randrange(len(sizes))] = [-1]
        operator = f"Reshape<allowzero = {int(pick.random() < 0.2)}>"
        return self.node(operator, x, self.node("Concat<axis = 0>", *sizes)), len(sizes)

    def step(self, x, rank):
        pick = self.random
        axis = pick.randrange(-rank, rank)
        match pick.randrange(11):
            case 0:
                return self.node(f"Transpose<perm = {pick.sample(range(rank), rank)}>", x), rank
            case 1:
                return self.node("Unsqueeze", x, [axis]), rank + 1
            case 2:
                return self.node(f"Flatten<axis = {axis}>", x), 2
            case 3 | 4:
                for _ in range(pick.randint(1, 2)):
                    start = [pick.choice([0, 0, 1, 2, -1, -2, -9])]
                    end = pick.choice([[1], [3], [-1], [2**63 - 1], [-9], self.any_size()])
                    x = self.node("Slice", x, start, end, [axis], [pick.choice([1, 1, 1, 2, -1])])
                return x, rank
            case 5:
                return self.node(f"Concat<axis = {axis}>", x, x), rank
            case 6:
                other, other_rank = pick.choice(self.values)
                wide = self.node("Expand", other, self.node("Shape", x))
                return self.node("Add", x, pick.choice([wide, other])), max(rank, other_rank)
            case 7 if rank > 1:
                return self.node(
                    "Squeeze", self.node("Slice", x, [0], [1], [axis]), [axis]
                ), rank - 1
            case _:
                return self.reshape(x, rank)

    def model(self):
        for _ in range(self.random.randint(2, 6)):
            self.values.append(self.step(*self.values[-1]))
        outputs = {self.values[-1][0], self.random.choice(self.values[2:])[0], self.any_size()}
        inputs, body = "float[N,M,2] x, float[M,1,2] z", "\n".join(self.lines)
        opset = self.random.choice([14, 17])
        return model_of(inputs, body, opset, " ".join(sorted(outputs)), **self.weights)


def runs_of(seed):
    model = Chain(seed).model()
    try:
        xdsl_onnx.load(model)
    except xdsl_onnx.Error:  # It is invalid at every size.
        return 0
    return assert_same_runs(cleaned(model, Simplify()), model, (*SIZES, {"N": 2, "M": 2}))


@pytest.mark.filterwarnings("ignore:.*rank of")
def test_they_give_what_they_gave():
    assert sum(map(runs_of, range(40))) > 100
