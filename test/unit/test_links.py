"""Links between pages lead somewhere, and so do the pages that the code names."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each linked file, with its anchor."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert not set(ROOT.resolve().glob("docs/**/*.md")) - listed


def test_the_pages_that_the_code_names():
    folders = [path for path in ROOT.glob("[a-z]*/") if path.name != "build"]
    sources = [*ROOT.glob("*.py"), *(x for folder in folders for x in folder.rglob("*.py"))]
    named = {
        x for path in sources for x in re.findall(r"docs/[\w/-]+\.md", path.read_text("utf-8"))
    }
    assert named and not [page for page in named if not (ROOT / page).exists()]
