"""Damaged text is refused with a located error, or else prints as text that reads back the same.

`python test/unit/text/test_text_fuzz.py COUNT` tries more seeds.
"""

import random
import re
import sys
from pathlib import Path

import pytest

from xdsl_onnx import Error
from xdsl_onnx.dialects.diagnostics import file_position
from xdsl_onnx.dialects.onnx.torch_form import adopt_torch_form
from xdsl_onnx.text import parse_module, repeated_lines, to_text

LIT = Path(__file__).parents[2] / "lit"
CORPUS = [
    re.sub(r"(?m)^\s*//.*\n", "", part)
    for folder in ("dialects", "text")
    for path in sorted((LIT / folder).glob("*.mlir"))
    for part in path.read_text("utf-8").split("// -----")
]
TOKEN = re.compile(r'"[^"\n]*"|[%#!@^]?[\w.]+|\s+|.')
ODDITIES = [*'"\\{}[]<>(),:=-?*%#!@^\0é', "{-#", "#-}", "9" * 30, "-1", "0x", "1.0e999", "none"]


def damaged(seed):
    rng = random.Random(seed)
    tokens = TOKEN.findall(rng.choices(CORPUS, [len(text) for text in CORPUS])[0])
    for _ in range(rng.choice((1, 1, 2, 3))):
        at = rng.randrange(len(tokens))
        donors = TOKEN.findall(rng.choice(CORPUS))
        start = rng.randrange(len(donors))
        alike = [token for token in tokens + donors if token[0] == tokens[at][0]]
        tokens[at : at + rng.choice((0, 1, 1, 1, 1, 2, 5))] = rng.choice(
            [[], [rng.choice(ODDITIES)], donors[start : start + 4], *[[rng.choice(alike)]] * 3]
        )
    return "".join(tokens)


def outcome(text):
    try:
        return to_text(parse_module(text), debuginfo=True)
    except Error as error:
        assert all(file_position(x.location) for x in error.diagnostics)
        return error.diagnostics


def check(text):
    """Whether the text was accepted."""
    if not isinstance(outcome(text), str):
        return False
    module = parse_module(text)
    printed = to_text(module)
    assert to_text(parse_module(printed)) == printed
    assert to_text(parse_module(to_text(module, generic=True, debuginfo=True))) == printed
    try:
        adopt_torch_form(module)
    except Error:
        return False
    return True


def test_damaged_text():
    accepted = sum(check(damaged(seed)) for seed in range(400))
    assert 20 < accepted < 380


def test_repeated_lines_read_as_the_parser_reads_them(monkeypatch):
    def doubled(seed):
        """Each line that defines a value comes again, under another name, before the damage."""
        return re.sub(r"(?m)^( *%)(\w+ = .*\n)", r"\1a\2\1b\2\1\2", damaged(seed))

    texts = [doubled(seed) for seed in range(150)]
    fast = list(map(outcome, texts))
    monkeypatch.setattr(repeated_lines.Templates, "build", lambda *_: None)
    assert fast == list(map(outcome, texts))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("module {" * 80 + "}" * 80, "regions nest more than 64"),
        ("#a = " + "[" * 80 + "]" * 80, "nest more than 64"),
        ("!a = " + "tuple<" * 80 + ">" * 80, "nest more than 64"),
        ("!a = !torch." + "list<" * 5000, "nests too deeply"),
        ("#a = loc(#b)\n#b = loc(#a)", "nest more than 64"),
        (
            "#a0 = 1\n" + "".join(f"#a{i + 1} = [#a{i}, #a{i}]\n" for i in range(99)),
            "too much text",
        ),
        ("!a = tensor<" + "1x" * 65 + "f32>", "at most 64 axes"),
        ("!a = !torch.vtensor<[99999999999999999999],f32>", "63 bits"),
        ("#a = 1 : i99999999999", "at most 65536 bits"),
        ("#a = dense<1> : vector<100000x100000xindex>", "would expand"),
        ("%0 = arith.constant dense<1> : tensor<100000x100000xi8>", "would expand"),
    ],
    ids=range(11),
)
def test_limits(text, reason):
    with pytest.raises(Error, match=reason):
        parse_module(text)


if __name__ == "__main__":
    for number in range(int(sys.argv[1])):
        try:
            check(damaged(number))
        except Exception as failure:
            print(f"seed {number}: {type(failure).__name__}: {failure}")
