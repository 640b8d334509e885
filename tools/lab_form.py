"""Put pages in the form that JupyterLab needs, without running them: cells folded, and links spelled its way.

Usage: python -m tools.lab_form NOTEBOOK_OR_MARKDOWN...
"""

import re
import sys
from pathlib import Path

import nbformat
from myst_parser.mdit_to_docutils.base import default_slugify
from nbformat import NotebookNode

from ricl_core.display.output import LABELS

_SECTION_LINK = re.compile(r"\]\(([\w./]+\.(?:md|ipynb)|)#([^)\s]+)\)")
_CHECKS = "# Checks"


def fold_in_jupyter_lab(cell: NotebookNode) -> None:
    """Fold the code that the site folds or removes, under a label. JupyterLab does not read the book's tags."""
    tags = set(cell.metadata.get("tags", []))
    if cell.cell_type != "code" or not tags & {"hide-input", "remove-input", "remove-cell", *LABELS}:
        return
    cell.metadata.jupyter = {"source_hidden": True}
    cell.metadata.pop("collapsed", None)  # a collapsed output shows its first line
    if "remove-cell" in tags and not cell.source.startswith(_CHECKS):
        cell.source = f"{_CHECKS} of what the text says\n{cell.source}"
    for tag in tags & LABELS.keys():
        if not cell.source.startswith(LABELS[tag]):
            cell.source = f"{LABELS[tag]}\n{cell.source}"


def markdown_of(path: Path) -> str:
    if path.suffix == ".md":
        return path.read_text("utf-8")
    return "\n\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")


def respell_links(markdown: str, source: Path) -> str:
    """JupyterLab finds a section only by its exact heading, with hyphens for spaces. The site takes either form."""

    def respelled(link: re.Match[str]) -> str:
        page, anchor = link.groups()
        path = source.parent / page if page else source
        target = markdown_of(path) if path.exists() else ""
        for heading in re.findall(r"^#+ ([^()$`\n]+)$", target, re.MULTILINE):
            if default_slugify(heading) == default_slugify(anchor):
                return f"]({page}#{heading.replace(' ', '-')})"
        return link[0]

    return _SECTION_LINK.sub(respelled, markdown)


def in_lab_form(path: Path) -> NotebookNode:
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        fold_in_jupyter_lab(cell)
        if cell.cell_type == "markdown":
            cell.source = respell_links(cell.source, path)
    return notebook


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        if path.suffix == ".md":
            path.write_text(respell_links(markdown_of(path), path), "utf-8")
        else:
            nbformat.write(in_lab_form(path), path)
