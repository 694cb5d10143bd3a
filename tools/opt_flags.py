"""The command line of xdsl-onnx-opt, which takes mlir-opt's spellings."""

from __future__ import annotations

import re
from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from xdsl.passes import ModulePass

from . import check_flags, cli, plugins, specializing
from .opt_passes import describe_passes, find_pass, own_passes, parse_pipeline

SPLIT_MARKER = "// -----"
_LONG_FLAG = re.compile(r"--?([a-zA-Z][\w-]*)(?:=(.*))?", re.DOTALL)


class _ShowDialects(Action):
    def __call__(self, parser: ArgumentParser, *_: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        from ..text.context import dialect_names

        print("Available Dialects:", ",".join(dialect_names()))
        parser.exit()


class OptParser(ArgumentParser):
    def __init__(self) -> None:
        super().__init__(
            "xdsl-onnx-opt",
            usage="%(prog)s [INPUT] [--PASS ...] [options]",
            description="Read an ONNX model or MLIR text, run passes on it, and print it. "
            "Every flag takes one dash or two.",
            allow_abbrev=False,
        )
        self._add_files()
        self._add_passes()
        check_flags.add_arguments(self, "check-")
        self._add_cutting()
        specializing.add_arguments(self)
        self._add_testing()
        self._add_printing()
        plugins.add_argument(self)
        self.add_argument(
            "--show-dialects", action=_ShowDialects, nargs=0, help="list the dialects and exit"
        )
        cli.add_version(self)

    def _add_files(self) -> None:
        add = self.add_argument
        add("input", nargs="?", default="-", help="a model, .pt2 archive or text (default: stdin)")
        add("-o", "--output", default="-", metavar="FILE", help="replaced only on success")
        add(
            "--emit",
            choices=("mlir", "onnx", "pt2", "llvm"),
            help="text (the default, unless -o names a model), ONNX, a torch.export program, "
            "or the LLVM IR of native code",
        )
        add("--cpu", metavar="NAME", help="for --emit llvm (default: this machine's)")
        add(
            "--external-data",
            action="store_true",
            help="write an ONNX model's weights to FILE.data",
        )
        add(
            "--weights",
            type=Path,
            metavar="FILE.safetensors",
            help="write the weights to this file; or read them, if the input refers to such a file",
        )

    def _add_passes(self) -> None:
        add = self.add_argument_group("running passes").add_argument
        add(
            *("-p", "--passes", "--pass-pipeline"),
            type=_pipeline,
            action="extend",
            default=[],
            metavar="PIPELINE",
            help="'cse,dce' or 'builtin.module(func.func(cse,dce))'",
        )
        for flag, purpose in (
            ("--check-numerics", "run the IR around each pass, and fail if a value changes"),
            ("--verify-each", "verify the output of this package's passes too"),
            ("--mlir-timing", "report the time of each step on stderr"),
        ):
            add(flag, action="store_true", help=purpose)

    def _add_cutting(self) -> None:
        add = self.add_argument_group("cutting a model (each may be repeated)").add_argument
        for flag, purpose in (
            ("--cut-input", "make this value an input, and drop what only it needed"),
            ("--cut-output", "make this value an output, in place of the model's own"),
        ):
            add(flag, action="append", default=[], metavar="NAME", help=purpose)

    def _add_testing(self) -> None:
        add = self.add_argument_group("reading text").add_argument
        add(
            "--split-input-file",
            nargs="?",
            const=SPLIT_MARKER,
            metavar="=MARKER",
            help=f"treat the parts between '{SPLIT_MARKER}' lines, or MARKERs, separately",
        )
        add(
            "--verify-diagnostics",
            nargs="?",
            const="all",
            choices=("all", "only-expected"),
            metavar="=only-expected",
            help="match diagnostics against 'expected-error {{...}}' comments",
        )
        for flag, purpose in (
            ("--allow-unregistered-dialect", "accept ops, types and attributes of any dialect"),
            # Common in RUN lines, and always true of this driver.
            ("--mlir-disable-threading", SUPPRESS),
            ("--mlir-print-local-scope", SUPPRESS),
        ):
            add(flag, action="store_true", help=purpose)

    def _add_printing(self) -> None:
        add = self.add_argument_group("printing").add_argument
        for flag, purpose in (
            ("--mlir-print-op-generic", "print every op in the generic form"),
            ("--mlir-print-debuginfo", "print locations, which hold the names of ONNX nodes"),
            ("--print-onnx-names", "name values as the model does, in place of numbers"),
            ("--mlir-print-ir-before-all", "print the IR on stderr before each pass"),
            ("--mlir-print-ir-after-all", "print the IR on stderr after each pass"),
        ):
            add(flag, action="store_true", help=purpose)
        for when in ("before", "after"):
            add(
                f"--mlir-print-ir-{when}",
                type=_pass_names,
                action="extend",
                default=[],
                metavar="PASS,...",
                help=f"print the IR on stderr {when} these passes",
            )
        add(
            "--mlir-elide-elementsattrs-if-larger",
            type=int,
            metavar="N",
            help="leave out constants of more than N elements (default: 100 at a terminal)",
        )

    def normalize(self, arguments: Sequence[str]) -> list[str]:
        """Give each flag its usual dashes, and turn each pass's flag into a pipeline."""
        normal: list[str] = []
        for index, argument in enumerate(arguments):
            if argument == "--":
                return [*normal, *arguments[index:]]
            normal += (
                self._respell(*match.groups())
                if (match := _LONG_FLAG.fullmatch(argument))
                else [argument]
            )
        return normal

    def _respell(self, name: str, value: str | None) -> list[str]:
        flag = f"--{name}" if len(name) > 1 else f"-{name}"
        if action := self._option_string_actions.get(flag):
            if action.nargs == "?" and value in (None, "", "true", "1", "false", "0"):
                # Its value comes only after `=`: the next word is the input.
                return [] if value in ("false", "0") else [f"{flag}={action.const}"]
            if action.nargs == 0 and value in ("true", "1", "false", "0"):
                return [flag] if value in ("true", "1") else []
            return [flag if value is None else f"{flag}={value}"]
        if find_pass(name) is None:
            self.error(f"unknown flag or pass '--{name}'{self._suggestion(name)}")
        return [f"--passes={name}{{{value or ''}}}"]

    def _suggestion(self, name: str) -> str:
        from difflib import get_close_matches

        known = [*self._option_string_actions, *(f"--{name}" for name in own_passes())]
        return "".join(f": did you mean '{x}'?" for x in get_close_matches(f"--{name}", known, 1))

    def format_help(self) -> str:
        return f"{super().format_help()}\n{describe_passes()}\n"

    def error(self, message: str) -> NoReturn:
        self.exit(cli.WRONG_USAGE, f"{self.prog}: error: {message} (see --help)\n")


def _pass_names(text: str) -> list[str]:
    for name in (names := text.split(",")):
        if find_pass(name) is None:
            raise ArgumentTypeError(f"unknown pass {name!r}")
    return names


def _pipeline(text: str) -> list[ModulePass]:
    try:
        return list(parse_pipeline(text))
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
