"""The README repeats figures from the book and the manual, and must not drift from them."""

import re

import nbformat
import pytest

from tests.support import ROOT

README = (ROOT / "README.md").read_text(encoding="utf-8")
# A number with its deviation or its unit. The name of a table, a theorem or a card is no figure.
FIGURE = re.compile(r"(?<![\w.,/-])\d+(?:[.,]\d+)*(?: ± [\d.]*\d| (?:s|min|GB|times|points)\b)?(?![\w/])")
NAME = re.compile(r"(?:Table|Theorem|Figures?|Chapter|Zen) [\d.]+|`[^`]*`|\]\([^)]*\)")
SECTIONS = ("Pretrain once, prompt with any table", "Budgets", "On one GPU", "What we found")


def text_of(page):
    """A page as its reader sees it, with a notebook's stored sentences and tables."""
    if page.suffix == ".md":
        return page.read_text(encoding="utf-8")
    parts = []
    for cell in nbformat.read(page, 4).cells:
        parts += [cell.source] if cell.cell_type == "markdown" else []
        for output in cell.get("outputs", []):
            parts += [output.get("data", {}).get(kind, "") for kind in ("text/markdown", "text/x-table")]
    return "\n".join(parts)


def figures_in(text):
    return set(FIGURE.findall(NAME.sub("", text)))


def strays(readme):
    """The figures that no page linked from their section has. A command's must be in that command's own row."""
    missing = set()
    for title in SECTIONS:
        section = re.sub(r"(?s)```.*?```", "", readme.split(f"\n## {title}\n")[1].split("\n## ")[0])
        pages = [text_of(ROOT / page) for page in set(re.findall(r"\]\(([\w/]+\.(?:md|ipynb))", section))]
        lines = "\n".join(pages).splitlines()
        known = figures_in("\n".join(pages))
        for line in section.splitlines():
            command = re.match(r"\| `[^`]+` \|", line)
            own = (
                figures_in("\n".join(row for row in lines if row.startswith(command[0])))
                if command
                else known
            )
            missing |= figures_in(line) - own
    return missing


def test_every_figure_stands_on_a_page_that_its_section_links_to():
    assert not strays(README)


@pytest.mark.parametrize(
    ("before", "figure"),
    [
        (r"`make book` \| ", r"[\d.]+"),
        ("an exponent of ", r"[\d.]*\d"),
        (r"On \[", r"\d+"),
        (r"\(closed form\) \| ", r"[\d.]+"),
    ],
)
def test_a_figure_that_drifts_is_found(before, figure):
    assert strays(re.sub(f"({before}{figure})", r"\g<1>7", README)) - strays(README)
