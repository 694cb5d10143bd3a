"""xdsl-onnx-update-checks: write the CHECK lines of lit tests from what their RUN lines print."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ..dialects.diagnostics import Error
from ..loading import read_text
from ..support.files import Kind
from . import cli
from .check_lines import with_checks
from .output import replacing_text
from .reporting import Reporter

_RUN = re.compile(r"^\s*(//|#)\s*RUN:(.*)$", re.MULTILINE)
_FILECHECK = re.compile(r"\|\s*(?:FileCheck|filecheck)\s([^|]*)$")
_PREFIX = re.compile(r"(?<!\S)--?check-prefix(?:es)?[= ]([\w,-]+)")
_MOST_ERROR_LINES = 10


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "xdsl-onnx-update-checks",
        description="Run the RUN lines of lit tests in a shell, and replace the tests' CHECK lines "
        "with ones that match what each line sends to FileCheck.",
        allow_abbrev=False,
    )
    parser.add_argument("tests", nargs="+", metavar="TEST", help="an .mlir or .onnxtxt test")
    parser.add_argument(
        "--substitute",
        type=_substitution,
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="a substitution of your lit.cfg.py; %%s, %%S, %%p and %%t are known",
    )
    cli.add_version(parser)
    return parser


def _substitution(text: str) -> tuple[str, str]:
    old, equals, new = text.partition("=")
    if not (old and equals):
        raise ArgumentTypeError(f"expected OLD=NEW, not {text!r}")
    return old, new


def _run_lines(text: str) -> Iterator[str]:
    command = ""
    for _, line in _RUN.findall(text):
        command += line.strip()
        if command.endswith("\\"):
            command = command[:-1] + " "
        else:
            yield command
            command = ""


def _output_of(command: str, substitutions: Mapping[str, str]) -> str:
    known = "|".join(map(re.escape, sorted(substitutions, key=len, reverse=True)))
    script = re.sub(known, lambda found: substitutions[found[0]], command)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", f'not() {{ ! "$@"; }}; {script}'],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PATH": path},
    )
    if done.returncode:
        said = (done.stderr or done.stdout).splitlines()[:_MOST_ERROR_LINES]
        raise Error("\n  ".join([f"the RUN line failed: {command.strip()}", *said]))
    return done.stdout


def _outputs(text: str, substitutions: Mapping[str, str]) -> dict[str, list[str]]:
    """For each prefix, what the RUN lines that use it print."""
    outputs: dict[str, list[str]] = {}
    for command in _run_lines(text):
        if (check := _FILECHECK.search(command)) is None:
            _output_of(command, substitutions)  # A later line may need the files that it writes.
            continue
        prefixes = ",".join(_PREFIX.findall(check[1])) or "CHECK"
        if "," in prefixes:
            raise Error(f"a RUN line has the prefixes {prefixes}: give it one")
        outputs.setdefault(prefixes, []).append(_output_of(command[: check.start()], substitutions))
    if not outputs:
        raise Error("no RUN line ends in '| FileCheck %s'")
    return outputs


def _update(test: str, extra: Mapping[str, str]) -> None:
    text, path = read_text(test), Path(test).absolute()
    with TemporaryDirectory() as scratch:
        places = {"%s": path, "%S": path.parent, "%p": path.parent, "%t": Path(scratch, "t")}
        quoted = {name: shlex.quote(str(place)) for name, place in places.items()}
        outputs = _outputs(text, {"%%": "%", **quoted, **extra})
    comment = _RUN.findall(text)[0][0]
    updated = with_checks(text, comment, outputs, [str(place) for place in places.values()])
    if updated != text:
        with replacing_text(test, Kind.TEXT) as stream:
            stream.write(updated)
        print(f"updated {test}")


def _update_all(args: Namespace) -> int:
    status = cli.DONE
    for test in dict.fromkeys(args.tests):
        try:
            _update(test, dict(args.substitute))
        except Error as error:
            Reporter(test).report(error.diagnostics)
            status = cli.FAILED
    return status


def main() -> int:
    return cli.run_command(_parser(), _update_all)


if __name__ == "__main__":
    sys.exit(main())
