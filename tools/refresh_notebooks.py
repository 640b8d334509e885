"""Run chapters and store only what nbval compares: printed text, computed prose and tables.

Usage: python -m tools.refresh_notebooks NOTEBOOK...
"""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from tools.lab_form import in_lab_form


def compared_outputs(cell: NotebookNode) -> list[NotebookNode]:
    kept = []
    for output in cell.outputs:
        data = output.get("data", {})
        if output.get("name") == "stdout" or "text/markdown" in data or "text/x-table" in data:
            data.pop("text/html", None)
            kept.append(output)
    return kept


def check_folded(solution: NotebookNode) -> None:
    """Only ``say`` and ``show_table`` fold their output, so anything else would give the answer away."""
    for output in solution.outputs:
        shown = output.get("data", {}).values()
        if output.get("name") != "stderr" and not any(str(part).startswith("<details>") for part in shown):
            raise ValueError(f"A solution may answer only through say and show_table:\n{solution.source}")


def refresh(path: Path) -> None:
    notebook = in_lab_form(path)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    resources = {"metadata": {"path": path.parent}}
    NotebookClient(notebook, resources=resources, record_timing=False, coalesce_streams=True).execute()
    for cell in code:
        if "solution" in cell.metadata.get("tags", []):
            check_folded(cell)
        cell.outputs = compared_outputs(cell)
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    os.environ.pop("RICL_DISPLAY", None)
    for name in sys.argv[1:]:
        refresh(Path(name))
