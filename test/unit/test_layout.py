"""The folders import in the order that docs/architecture.md gives, and no modules in a circle."""

import ast
import re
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


def statements(node):
    """Those inside functions too, but not those that only a type checker reads."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING":
            continue
        if not isinstance(child, ast.expr):
            yield child
            yield from statements(child)


@cache
def imported_by(name):
    path, found = modules()[name], set()
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    for node in statements(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            parts = [f"{source}.{alias.name}" for alias in node.names]
            found.update(part if part in modules() else source for part in parts)
    return found & modules().keys()


def test_a_folder_imports_only_from_the_rows_above_it():
    table = (
        (ROOT / "docs/architecture.md").read_text("utf-8").split("| Folder |")[1].split("\n\n")[0]
    )
    rows = [re.findall(r"`(\w+)/`", line.split("|")[1]) for line in table.splitlines()[2:]]
    row_of = {folder: index for index, row in enumerate(rows) for folder in row}
    folder_of = {name: path.relative_to(ROOT).parts[0] for name, path in modules().items()}
    assert {folder for folder in folder_of.values() if not folder.endswith(".py")} == row_of.keys()
    upward = [
        f"{name} imports {other}"
        for name, folder in folder_of.items()
        for other in imported_by(name)
        if folder in row_of and folder != folder_of[other]
        if row_of.get(folder_of[other], -1) >= row_of[folder]
    ]
    assert not upward


def test_no_modules_import_each_other():
    TopologicalSorter({name: imported_by(name) for name in modules()}).prepare()
