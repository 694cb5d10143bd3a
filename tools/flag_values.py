"""The kinds of numbers that flags take, as argparse's `type` functions."""

from __future__ import annotations

import math
import re
from argparse import ArgumentTypeError


def whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,19}", text):
        raise ArgumentTypeError(f"expected a whole number that is not negative, not {text!r}")
    return int(text)


def positive_number(text: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,19}", text) and int(text)):
        raise ArgumentTypeError(f"expected a whole number above zero, not {text!r}")
    return int(text)


def byte_count(text: str) -> int:
    if (match := re.fullmatch(r"([0-9]{1,19}(?:\.[0-9]+)?) ?([KMGT]?)I?B?", text.upper())) is None:
        raise ArgumentTypeError(f"expected a size such as 500M or 16G, not {text!r}")
    return int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))


def tolerance(text: str) -> float:
    try:
        if 0 <= (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected a number that is not negative, not {text!r}")
