"""Measure the checker on ONNX's operator tests: the mutants that it catches, and false alarms.

A mutant that it passes is run on the test's own inputs and on jumbled ones, by code that shares
nothing with the checker. If any output differs the mutant is missed, and otherwise it is quiet.
"""

from __future__ import annotations

import re
import sys
import warnings
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator

import numpy as np
import onnx
from mutants import Mutant, mutants
from onnx.backend.test.loader import load_model_tests
from tqdm import tqdm

import xdsl_onnx
from xdsl_onnx.checking.models import check_model
from xdsl_onnx.loading import read_model
from xdsl_onnx.text import parse_module

JUMBLES = 60
RANGE_IS_OPEN = re.compile("cast.*FLOAT.*_to_U?INT")
"""ONNX does not say what a float gives that the integer type cannot hold."""
RANDOM = re.compile("bernoulli|training_dropout|random|multinomial")


def operator_tests(pattern: str) -> list:
    """Without those that draw random numbers, and the expansions of functions."""
    tests = sorted(load_model_tests(kind="node"), key=lambda test: test.name)
    kept = (x for x in tests if "expanded" not in x.name and not RANDOM.search(x.name))
    return [test for test in kept if re.search(pattern, test.name)]


def _jumbled(value, random: np.random.Generator):
    if isinstance(value, list):
        return [_jumbled(item, random) for item in value]
    if isinstance(value, onnx.TensorProto):
        value = onnx.numpy_helper.to_array(value)
    if value is None or random is None or value.dtype == object or random.random() < 0.4:
        return value if value is None else np.asarray(value)
    if value.dtype == bool:
        return np.asarray(random.random(value.shape) < 0.5)
    if "int" in value.dtype.name:
        return np.asarray(value + random.integers(-2, 3, value.shape)).astype(value.dtype)
    numbers = random.standard_normal(value.shape) * 10.0 ** random.integers(-3, 3)
    return np.asarray(np.round(numbers * 2) / 2 if random.random() < 0.3 else numbers).astype(
        value.dtype
    )


def _differ(ones, others) -> bool:
    """By more than a ten-thousandth of the largest value, or a fiftieth in a narrow type."""
    if isinstance(ones, list):
        return len(ones) != len(others) or any(map(_differ, ones, others))
    if ones is None or others is None:
        return ones is not others
    if ones.shape != others.shape or "float" not in ones.dtype.name:
        return not np.array_equal(ones, others)
    share = 1e-4 if ones.itemsize > 2 else 2e-2
    ones, others = ones.astype(float), others.astype(float)
    largest = np.abs(ones[np.isfinite(ones)]).max(initial=1e-30)
    return not np.allclose(others, ones, 0, share * largest, equal_nan=True)


def changes_behaviour(test, lowered, mutant) -> bool:
    model, random = read_model(test.model), np.random.default_rng(0)
    for turn in range(JUMBLES):
        inputs = [_jumbled(value, random if turn else None) for value in test.data_sets[0][0]]
        if RANGE_IS_OPEN.search(test.name):
            inputs[0] = np.clip(inputs[0], 0, 1).astype(inputs[0].dtype)
        try:
            expected = xdsl_onnx.run(model, inputs, max_trips=1000, max_memory=1 << 28)
            if _differ(expected, xdsl_onnx.run(lowered, inputs)):
                continue
        except xdsl_onnx.Error:
            continue
        try:
            if _differ(expected, xdsl_onnx.run(mutant, inputs, max_trips=10_000)):
                return True
        except xdsl_onnx.Error:
            return True
    return False


def outcome(test, lowered, mutant: Mutant) -> str:
    try:
        changed = parse_module(xdsl_onnx.to_text(mutant.applied_to(lowered)))
    except xdsl_onnx.Error:
        return "invalid"
    result = check_model(read_model(test.model), changed)
    if result.fault:
        return "caught" if result.fault.value else "stopped"
    if not result.is_passing:
        return "unchecked"
    return "missed" if changes_behaviour(test, lowered, changed) else "quiet"


def outcomes(test, count: int, random: np.random.Generator) -> Iterator[tuple[str, str]]:
    """Of the test's own lowering, and of `count` mutants of it."""
    try:
        lowered = xdsl_onnx.lower(read_model(test.model))
        result = check_model(read_model(test.model), parse_module(xdsl_onnx.to_text(lowered)))
    except xdsl_onnx.Error:
        return
    yield "false alarm" if result.fault else "right" if result.is_passing else "not run", ""
    if result.is_passing and count:
        found = list(mutants(lowered, random))
        for index in random.permutation(len(found))[:count]:
            yield outcome(test, lowered, found[index]), found[index].description


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=400, help="how many to draw (default: 400)")
    parser.add_argument("--mutants", type=int, default=3, help="of each test (default: 3)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-k", default="", metavar="REGEX", help="only tests with such a name")
    parser.add_argument("-v", action="store_true", help="list the quiet mutants too")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tests, random = operator_tests(args.k), np.random.default_rng(args.seed)
    listed = ("false alarm", "missed", "unchecked", *(["quiet", "not run"] if args.v else []))
    counts = Counter[str]()
    for index in tqdm(sorted(random.permutation(len(tests))[: args.tests]), disable=None):
        for found, description in outcomes(tests[index], args.mutants, random):
            counts[found] += 1
            if found in listed:
                tqdm.write(f"{found}: {tests[index].name} {description}")
    caught = counts["caught"] + counts["stopped"]
    changing = caught + counts["missed"] + counts["unchecked"]
    print(", ".join(f"{count} {name}" for name, count in counts.most_common()))
    if changing:
        print(f"caught {caught} of {changing} that change behaviour: {caught / changing:.1%}")
    return int(counts["false alarm"] > 0)


if __name__ == "__main__":
    sys.exit(main())
