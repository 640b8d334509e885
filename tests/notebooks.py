"""Running a reproduce notebook in this process, which saves a kernel's start-up."""

from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from tests.support import ROOT

NOTEBOOKS = ROOT / "notebooks/reproduce"


def code_cells(name, **parameters):
    """The notebook's code, with the cell that papermill injects for these parameters."""
    notebook = parameterize_notebook(load_notebook_node(str(NOTEBOOKS / f"{name}.ipynb")), parameters)
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def run_cells(cells, names=None):
    """Run cells as a kernel does, and return their variables."""
    names = names or {"__name__": "__main__", "In": []}
    for cell in cells:
        names["In"].append(cell)
        exec(cell, names)
    return names
