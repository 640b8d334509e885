"""Give the chapters' own cell tags their meaning on the site: ``solution``, ``question`` and ``figure-…``."""

import ast
import re
from collections.abc import Iterator

import nbformat
from myst_parser.mdit_to_docutils.base import default_slugify
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from sphinx.application import Sphinx

from ricl_core.display.output import LABELS

_FIGURE_LINK = re.compile(r"\]\([\w./]+\.ipynb(#figure-[\w-]+)\)")
_SECTION_LINK = re.compile(r"(\]\((?:[\w./]+\.(?:md|ipynb))?#)([^)\s]+)\)")


def working_of(question: str) -> str:
    """The code of a question's cell that works out the answer, without the calls that ask."""
    lines = question.splitlines()
    for statement in reversed(ast.parse(question).body):
        if lines[statement.lineno - 1].startswith(("ask_number(", "ask_choice(")):
            del lines[statement.lineno - 1 : statement.end_lineno]
    return "\n".join(lines).removeprefix(LABELS["question"]).strip()


def _for_the_site(cells: list[NotebookNode]) -> Iterator[NotebookNode]:
    working: list[str] = []  # of the questions since the last solution
    for cell in cells:
        tags = cell.metadata.get("tags", [])
        if "remove-cell" in tags:
            continue  # it holds checks, which nbval runs
        yield from (new_markdown_cell(f"({tag})=") for tag in tags if tag.startswith("figure-"))
        if "question" in tags:
            working.append(working_of(cell.source))
            tags.append("remove-input")
        if "solution" in tags:
            cell.source = cell.source.removeprefix(LABELS["solution"]).lstrip("\n")
            tags.append("remove-input")
            code, working = "\n\n".join([*working, cell.source]).strip(), []
            yield new_markdown_cell('<details class="solution"><summary>Show the solution</summary>')
            yield cell
            yield new_markdown_cell(f"The code behind it:\n\n````python\n{code}\n````\n\n</details>")
        else:
            yield cell


def _site_links(markdown: str) -> str:
    """Links are spelled for JupyterLab. Sphinx wants a figure's label alone, and a section's in lower case."""
    markdown = _SECTION_LINK.sub(lambda link: f"{link[1]}{default_slugify(link[2])})", markdown)
    return _FIGURE_LINK.sub(r"](\1)", markdown)


def rewrite(app: Sphinx, page: str, source: list[str]) -> None:
    if str(app.env.doc2path(page)).endswith(".ipynb"):
        notebook = nbformat.reads(source[0], as_version=4)
        notebook.cells = list(_for_the_site(notebook.cells))
        for cell in notebook.cells:
            cell.source = _site_links(cell.source)
        source[0] = nbformat.writes(notebook)
    else:
        source[0] = _site_links(source[0])


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", rewrite)
    return {"parallel_read_safe": True}
