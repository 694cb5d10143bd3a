"""Run ONNX's operator tests on IREE, with sizes known and hidden, and record each verdict.

`generate_operator_docs.py` shows the record in the manual. A partial sweep updates its own
tests only. The exit status is 1 if a value is wrong.
"""

import argparse
import json
import os
import re
import sys
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
import onnx
from generate_operator_docs import (
    DIFFERENCES,
    IREE_RESULTS,
    IREE_SIZES,
    RIGHT,
    Runner,
    by_reason,
    iree_verdicts,
    suite,
    tolerances,
)
from tqdm import tqdm

import xdsl_onnx
from xdsl_onnx.dialects.diagnostics import handling_warnings
from xdsl_onnx.loading import read_model
from xdsl_onnx.targets.iree.processes import NotCompiled, RunFailed
from xdsl_onnx.targets.iree.target import compile_together
from xdsl_onnx.targets.protocol import Crashed, Options

WRONG = "IREE gives a wrong value"
BATCH = 8
"""Tests in one compilation, most of whose time would otherwise go to starting up."""
FLAGS = ["--mlir-disable-threading"]
REASONS = {
    "needs a tensor": "an input or output is a sequence or an optional",
    "no rank": "a rank is only known at run time",
    "did not finish": "IREE runs out of time",
}


class Case(NamedTuple):
    name: str
    sizes: str

    def lowered(self):
        model = onnx.ModelProto()
        model.CopyFrom(suite()[self.name][1])
        if self.sizes == "hidden":
            del model.graph.value_info[:]
            for index, value in enumerate([*model.graph.input[:1], *model.graph.output]):
                for axis, size in enumerate(value.type.tensor_type.shape.dim):
                    size.dim_param = f"size_{index}_{axis}"
        with handling_warnings(lambda _: None):
            return xdsl_onnx.lower(read_model(model))

    def data(self):
        """The inputs and the right outputs."""
        return [list(map(as_array, values)) for values in suite()[self.name][0].data_sets[0]]

    def verdict(self, executable):
        try:
            outputs = executable(self.data()[0])
        except (RunFailed, Crashed):
            return "the compiled code fails"
        try:
            limits = tolerances(*suite()[self.name])
            Runner.assert_similar_outputs(self.data()[1], outputs, **limits)
        except AssertionError:
            return next((why for part, why in DIFFERENCES.items() if part in self.name), WRONG)
        return RIGHT


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def verdicts_together(cases, seconds):
    modules = {f"case{index}": case.lowered() for index, case in enumerate(cases)}
    compiled = compile_together(modules, Options(seconds=seconds), FLAGS)
    return [case.verdict(compiled[name]) for name, case in zip(modules, cases)]


def verdict_alone(case, seconds):
    try:
        return verdicts_together([case], seconds)[0]
    except NotCompiled as error:
        known = (reason for part, reason in REASONS.items() if part in str(error))
        return next(known, "IREE does not compile it")
    except xdsl_onnx.Error:
        return "it is not lowered"


def verdicts(cases, seconds):
    """Whatever falls short in a batch is judged again on its own."""
    try:
        found = verdicts_together(cases, seconds)
    except xdsl_onnx.Error:
        found = [None] * len(cases)
    return [x if x == RIGHT else verdict_alone(case, seconds) for case, x in zip(cases, found)]


def sweep(cases, jobs, seconds):
    batches = [cases[first : first + BATCH] for first in range(0, len(cases), BATCH)]
    found = {}
    with ThreadPoolExecutor(jobs) as pool, tqdm(total=len(cases), disable=None) as progress:
        for batch, results in zip(batches, pool.map(lambda x: verdicts(x, seconds), batches)):
            found.update(zip(batch, results))
            for case in (case for case in batch if found[case] != RIGHT):
                progress.write(f"{case.name}, sizes {case.sizes}: {found[case]}")
            record(found)
            progress.update(len(batch))
    return found


def record(found):
    """After each batch, so that an interrupted sweep loses nothing."""
    known = iree_verdicts()
    for case, verdict in found.items():
        known[case.sizes][case.name] = verdict
    listed = {sizes: by_reason(known[sizes]) for sizes in IREE_SIZES}
    content = {"version": version("iree-base-compiler"), **listed}
    IREE_RESULTS.write_text(json.dumps(content, indent=1) + "\n", "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", metavar="REGEX", help="only tests whose name matches")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth test")
    parser.add_argument("--sizes", choices=IREE_SIZES, help="only one of the two sweeps")
    parser.add_argument("--resume", action="store_true", help="skip the tests recorded as right")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), metavar="N")
    parser.add_argument("--seconds", type=float, default=300, help="for one compilation or run")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    names = [name for name, (test, _) in suite().items() if test.kind == "node"]
    names = [name for name in names if re.search(args.k, name)][:: args.every]
    known = iree_verdicts()
    cases = [
        Case(name, sizes)
        for sizes in ([args.sizes] if args.sizes else IREE_SIZES)
        for name in names
        if not (args.resume and known[sizes].get(name) == RIGHT)
    ]
    totals = Counter(sweep(cases, args.jobs, args.seconds).values())
    print(f"{totals[RIGHT]} of {len(cases)} right, {totals[WRONG]} wrong")
    return int(totals[WRONG] > 0)


if __name__ == "__main__":
    sys.exit(main())
