"""Run chapters and store only what nbval compares: printed text, computed prose and tables.

Usage: python tools/refresh_notebooks.py NOTEBOOK...
"""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode


def compared_outputs(cell: NotebookNode) -> list[NotebookNode]:
    kept = []
    for output in cell.outputs:
        data = output.get("data", {})
        if output.get("name") == "stdout" or "text/markdown" in data or "text/x-table" in data:
            data.pop("text/html", None)
            kept.append(output)
    return kept


def fold_in_jupyter_lab(cell: NotebookNode) -> None:
    """Fold what the site folds. JupyterLab does not read the book's tags."""
    tags = set(cell.metadata.get("tags", []))
    if tags & {"hide-input", "remove-input", "solution"}:
        cell.metadata.jupyter = {"source_hidden": True}
    if "solution" in tags:
        cell.metadata.jupyter["outputs_hidden"] = cell.metadata.collapsed = True


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    resources = {"metadata": {"path": path.parent}}
    NotebookClient(notebook, resources=resources, record_timing=False, coalesce_streams=True).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = compared_outputs(cell)
            fold_in_jupyter_lab(cell)
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    os.environ.pop("RICL_DISPLAY", None)
    for name in sys.argv[1:]:
        refresh(Path(name))
