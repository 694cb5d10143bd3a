"""The folders import in the order that docs/architecture.md gives, and no modules in a circle."""

import ast
import re
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[2]


@cache
def modules():
    """Each module's name and path."""
    folders = [path.parent for path in ROOT.glob("*/__init__.py")]
    paths = [*ROOT.glob("*.py"), *(path for folder in folders for path in folder.rglob("*.py"))]
    names = [".".join(["xdsl_onnx", *p.relative_to(ROOT).with_suffix("").parts]) for p in paths]
    return {name.removesuffix(".__init__"): path for name, path in zip(names, paths)}


def named_in(node, package):
    """The modules that an import names, or a string such as `import_module` takes."""
    if isinstance(node, ast.ImportFrom):
        source = resolve_name("." * node.level + (node.module or ""), package)
        parts = [f"{source}.{alias.name}" for alias in node.names]
        return [part if part in modules() else source for part in parts]
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        name = node.value.partition(":")[0]
        if re.fullmatch(r"(\.+|xdsl_onnx\.)\w[\w.]*", name):
            return [resolve_name(name, package)]
    return []


@cache
def imported_by(name):
    """Also inside functions, under TYPE_CHECKING, and by the name of a module."""
    path = modules()[name]
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    nodes = ast.walk(ast.parse(path.read_bytes()))
    return {other for node in nodes for other in named_in(node, package)} & modules().keys()


def test_a_folder_imports_only_from_the_rows_above_it():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    table = text.split("| Folder |")[1].split("\n\n")[0].splitlines()[2:]
    rows = [re.findall(r"`([\w/]+/)`", line.split("|")[1]) for line in table]
    row_of = {folder: index for index, row in enumerate(rows) for folder in row}
    paths = {name: path.relative_to(ROOT).as_posix() for name, path in modules().items()}
    folder_of = {
        name: max(filter(path.startswith, row_of), key=len)
        for name, path in paths.items()
        if "/" in path
    }
    assert set(folder_of.values()) == row_of.keys()
    upward = [
        f"{name} imports {other}"
        for name, folder in folder_of.items()
        for other in imported_by(name) & folder_of.keys()
        if folder != folder_of[other] and row_of[folder_of[other]] >= row_of[folder]
    ]
    assert not upward


def test_no_modules_import_each_other():
    TopologicalSorter({name: imported_by(name) for name in modules()}).prepare()


def test_the_lowering_knows_no_target():
    assert not [path for path in ROOT.glob("lowering/**/*.py") if b"IREE" in path.read_bytes()]


def test_one_module_makes_xdsls_attributes_without_their_constructors():
    fills_fields = re.compile(rb"object\.__new__\(.*\n.*vars\(|\b_unchecked\(")
    found = [name for name, path in modules().items() if fills_fields.search(path.read_bytes())]
    assert found == ["xdsl_onnx.dialects.xdsl_internals"]


def test_lowering_a_small_text_starts_without_numpy():
    """It would add a third to the time of each lit test."""
    arguments = ["-m", "xdsl_onnx.tools.opt", ROOT / "examples/pool.mlir", "--onnx-to-torch"]
    command = [sys.executable, "-X", "importtime", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " xdsl_onnx.lowering\n" in imports and " numpy\n" not in imports
