"""List the ways in which chapters break the book's conventions, without running them.

Usage: python -m tools.chapter_faults NOTEBOOK...
"""

import ast
import symtable
import sys
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from book._ext.cell_tags import working_of
from tools.lab_form import in_lab_form, markdown_of


def chapter_faults(path: Path) -> list[str]:
    notebook = nbformat.read(path, 4)
    faults, text = [*unseen_names(notebook.cells), *_open_assertions(notebook.cells)], markdown_of(path)
    if "> **Start here.**" not in text:
        faults.append("it has no “Start here”")
    later = [other for other in sorted(path.parent.glob("[0-9]*.ipynb")) if other.name > path.name]
    if later and f"]({later[0].name})" not in text.partition("**Next:**")[2]:
        faults.append(f"it has no “**Next:**” with a link to {later[0].name}")
    if in_lab_form(path) != notebook:
        faults.append("its folds or links do not suit JupyterLab: run python -m tools.lab_form on it")
    return faults


def unseen_names(cells: list[NotebookNode]) -> Iterator[str]:
    """Names that a solution takes from code that the site hides, or that any cell takes from one that it skips."""
    sources: dict[str, set[str]] = {}  # the tags of the cell that last set each name
    for number, cell in enumerate(cells):
        if cell.cell_type != "code":
            continue
        tags = set(cell.metadata.get("tags", []))
        unseen = set() if "remove-cell" in tags else {"remove-cell"}
        if tags & {"question", "solution"}:
            unseen.add("remove-input")
        for statement in ast.parse(cell.source).body:
            code = ast.unparse(statement)
            read, written = global_names(code)
            for name in sorted(read - written if working_of(code) else ()):
                for tag in unseen & sources.get(name, set()):
                    yield f"cell {number} uses {name}, which a {tag} cell sets"
            sources |= dict.fromkeys(written, tags)


def global_names(code: str) -> tuple[set[str], set[str]]:
    """The global names that a statement reads, and those that it sets."""
    module = symtable.symtable(code, "cell", "exec")
    written = {name.get_name() for name in module.get_symbols() if name.is_assigned() or name.is_imported()}
    read, scopes = set(), [module]
    for scope in scopes:
        read |= {name.get_name() for name in scope.get_symbols() if name.is_global() and name.is_referenced()}
        scopes += scope.get_children()
    return read, written


def _open_assertions(cells: list[NotebookNode]) -> Iterator[str]:
    for number, cell in enumerate(cells):
        is_open = cell.cell_type == "code" and not cell.metadata.get("tags")
        if is_open and all(isinstance(statement, ast.Assert) for statement in ast.parse(cell.source).body):
            yield f"cell {number} only asserts: tag it remove-cell"


if __name__ == "__main__":
    found = [f"{name}: {fault}" for name in sys.argv[1:] for fault in chapter_faults(Path(name))]
    sys.exit("\n".join(dict.fromkeys(found)) or None)
