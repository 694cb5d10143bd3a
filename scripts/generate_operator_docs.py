"""Run ONNX's backend suite, and rewrite the known failures and docs/reference/operators.md."""

import json
import re
import sys
import textwrap
import warnings
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import onnx
from onnx.backend.test import BackendTest
from onnx.backend.test.loader import load_model_tests

from xdsl_onnx import Error, backend
from xdsl_onnx.dialects.diagnostics import Unsupported
from xdsl_onnx.dialects.onnx import OPERATORS
from xdsl_onnx.dialects.onnx.schema import FOLDERS, versions_of
from xdsl_onnx.interpreter.onnx.registry import function_for
from xdsl_onnx.lowering.torch.rules.registry import rule_for

ROOT = Path(__file__).parent.parent
KNOWN_FAILURES = ROOT / "test/unit/onnx_backend_failures.json"
PAGE = ROOT / "docs/reference/operators.md"
DIALECTS = ("onnx", "torch")
IREE_RESULTS = ROOT / "scripts/iree_results.json"
IREE_SIZES, RIGHT = ("known", "hidden"), "right"

# ONNX's own 1e-7 is below float32's rounding wherever terms cancel, and its float16 outputs
# were rounded after every step.
LEAST_ATOL, FLOAT16_TOLERANCE = 1e-5, 2**-8

# A refusal is its own reason. A different value needs one here, by a part of the test's name.
DIFFERENCES = {
    "bernoulli": "the test stores one random draw",
    "training_dropout": "the test stores one random draw",
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "the test counts the ceil_mode overhang in the divisor, unlike PyTorch and onnxruntime"
    ),
}
_SUBJECT = re.compile(r"^(node .*?\): |'[\w.]+' op )((in|out)put \d+ )?")


@cache
def suite():
    """Each test's name and model. The `real` kind is left out: it holds full-size networks."""
    with warnings.catch_warnings(action="ignore"):
        tests = load_model_tests(kind="node") + load_model_tests(kind="simple")
    return {
        test.name: (test, test.model or onnx.load(Path(test.model_dir, "model.onnx")))
        for test in sorted(tests, key=lambda test: test.name)
    }


def tolerances(test, model):
    has_half = any(
        y.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16 for y in model.graph.output
    )
    least = FLOAT16_TOLERANCE if has_half else 0
    return {"rtol": max(test.rtol, least), "atol": max(test.atol, LEAST_ATOL, least)}


class Runner(BackendTest):
    @classmethod
    def assert_similar_outputs(cls, ref_outputs, outputs, rtol, atol, model_dir=None):
        """ONNX's cannot compare None or sequences of scalars, and passes a short sequence."""
        assert len(outputs) == len(ref_outputs)
        for wanted, got in zip(ref_outputs, outputs):
            if wanted is None or got is None:
                assert got is wanted
            elif isinstance(wanted, list):
                assert isinstance(got, list)
                cls.assert_similar_outputs(wanted, got, rtol, atol)
            else:
                super().assert_similar_outputs([wanted], [got], rtol, atol)


def failures(dialect):
    """The reason of each test that fails under ONNX's own runner. None means it is unexplained."""
    options = {name: tolerances(*case) for name, case in suite().items()}
    lower = dialect == "torch"
    prepare = partial(backend.prepare, lower=lower)
    chosen = SimpleNamespace(prepare=prepare, supports_device=backend.supports_device)
    runner = Runner(chosen, test_kwargs=options).tests()
    found = {}
    for name, (_, model) in suite().items():
        try:
            with warnings.catch_warnings(action="ignore"):
                getattr(runner, f"{name}_cpu")()
        except Error as error:
            reason = _SUBJECT.sub("", error.diagnostics[0].message)
            is_refusal = "no kernel" in reason or not backend.is_compatible(model, lower=lower)
            found[name] = reason if is_refusal else None
        except AssertionError:
            found[name] = next((why for part, why in DIFFERENCES.items() if part in name), None)
    return found


def known_failures():
    listed = json.loads(KNOWN_FAILURES.read_text("utf-8"))
    return {
        dialect: {name: reason for reason, names in listed[dialect].items() for name in names}
        for dialect in DIALECTS
    }


def iree_verdicts():
    """What `sweep_iree.py` last found for each test, with sizes known and hidden."""
    listed = json.loads(IREE_RESULTS.read_text("utf-8"))
    return {
        sizes: {name: verdict for verdict, names in listed[sizes].items() for name in names}
        for sizes in IREE_SIZES
    }


def _iree_cell(names, verdicts):
    swept = [verdicts[name] for name in names if name in verdicts]
    if not swept:
        return "-"
    return f"{swept.count(RIGHT)}" + (f" of {len(swept)}" if len(swept) < len(names) else "")


def _reasons_section(title, failed):
    lines = ["", f"## Why tests fail {title}", "", "| Reason | Tests | Under |"]
    lines.append("| --- | ---: | --- |")
    for reason, names in by_reason(failed).items():
        under = ", ".join(sorted({_operator(suite()[name][1]) for name in names}))
        lines.append(f"| {_cell(reason)} | {len(names)} | {under} |")
    return lines


def _operator(model):
    """The row that a test counts in."""
    if any(node.domain not in ("", "ai.onnx") for node in model.graph.node):
        return "Other domains"
    kinds = {node.op_type for node in model.graph.node}
    kinds = kinds - {"Constant"} or kinds
    return kinds.pop() if len(kinds) == 1 else "Several operators"


def _cell(text):
    return text.replace("|", "\\|").replace("<", "&lt;")


def _has(find, kind):
    try:
        return bool(find(kind()))
    except Unsupported:
        return False


def _domain_section(domain):
    """From the tables of kernels and rules, since ONNX has few tests or none for these."""
    classes = vars(import_module(f"xdsl_onnx.dialects.onnx.{FOLDERS[domain]}.ops")).values()
    lines = ["", f"## {domain}", "", "[Other domains](domains.md) lists the limits.", ""]
    lines += ["| Operator | Versions | Interpreted | Lowered |", "| --- | --- | --- | --- |"]
    missing = []
    for kind in (each for each in classes if getattr(each, "has_schema", False)):
        has = [_has(find, kind) for find in (function_for, rule_for)]
        name = kind.op_type + ("" if kind.domain else " (in the default domain)")
        versions = ", ".join(map(str, versions_of(kind.op_type, kind.domain)))
        if any(has):
            lines.append(
                f"| {name} | {versions} | {' | '.join('yes' if x else 'no' for x in has)} |"
            )
        else:
            missing.append(name)
    if missing:
        lines += ["", *textwrap.wrap(f"With a schema only: {', '.join(missing)}.", 100)]
    return lines


def page(failed):
    rows = {name: [] for name in (*sorted(OPERATORS), "Several operators", "Other domains")}
    for name, (_, model) in suite().items():
        rows[_operator(model)].append(name)
    on_iree = iree_verdicts()
    iree_version = json.loads(IREE_RESULTS.read_text("utf-8"))["version"]
    lines = [
        "# Operators",
        "",
        "<!-- Written by scripts/generate_operator_docs.py. Do not edit. -->",
        "",
        f"The results of the node and simple-model tests of onnx {onnx.__version__}, run by ONNX's",
        "runner through [`xdsl_onnx.backend`](../guides/running.md#onnxs-backend-api).",
        "*Interpreted* runs",
        "the onnx dialect, and *lowered* runs the torch dialect that it becomes. Tolerances are",
        f"ONNX's, but at least {LEAST_ATOL:g} absolute, and 2^-8 for float16 outputs.",
        "",
        "A test counts under an operator if it uses no other but Constant. A dash means that",
        "ONNX has no such test, and says nothing either way. Our tests fail if this page is stale.",
        "",
        f"The last two columns are node tests on [IREE](../guides/iree.md) {iree_version},",
        "as `make iree`",
        "last recorded them. *Hidden* leaves the first input's sizes to run time.",
        '"2 of 3" means that only 3 of the tests in the row were run there.',
        "",
        "| Operator | Versions | Tests | Interpreted | Lowered | IREE | IREE, hidden |",
        "| --- | --- | ---: | ---: | ---: | ---: | ---: |",
    ]
    for row, names in {**rows, "**All**": list(suite())}.items():
        versions = ", ".join(map(str, versions_of(row))) if row in OPERATORS else ""
        passed = [sum(name not in failed[dialect] for name in names) for dialect in DIALECTS]
        counts = [str(count) if names else "-" for count in (len(names), *passed)]
        counts += [_iree_cell(names, on_iree[sizes]) for sizes in IREE_SIZES]
        lines.append(f"| {row} | {versions} | {' | '.join(counts)} |")
    lines += [line for domain in FOLDERS for line in _domain_section(domain)]
    for dialect, title in zip(DIALECTS, ("interpreted", "lowered")):
        lines += _reasons_section(f"when {title}", failed[dialect])
    for sizes, verdicts in on_iree.items():
        short = {name: why for name, why in verdicts.items() if why != RIGHT and name in suite()}
        lines += _reasons_section(f"on IREE, with sizes {sizes}", short)
    return "\n".join([*lines, ""])


def by_reason(failed):
    reasons = sorted(set(failed.values()))
    return {reason: sorted(name for name in failed if failed[name] == reason) for reason in reasons}


def main():
    failed = {dialect: failures(dialect) for dialect in DIALECTS}
    if wrong := [f"{n} ({d})" for d in DIALECTS for n, why in failed[d].items() if why is None]:
        sys.exit("These crash or give wrong values, so nothing was written:\n" + "\n".join(wrong))
    listed = {dialect: by_reason(failed[dialect]) for dialect in DIALECTS}
    KNOWN_FAILURES.write_text(json.dumps(listed, indent=1) + "\n", "utf-8")
    PAGE.write_text(page(failed), "utf-8")


if __name__ == "__main__":
    main()
