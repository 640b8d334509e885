"""Run a check page's first cell, unless it has been run, so that a check works wherever a link lands.

Usage, in a cell of that page: %run -i set_up.py 2_training
"""

import sys

import nbformat

if "random" not in globals():  # every page's first cell makes this generator
    page = nbformat.read(f"{sys.argv[1]}.ipynb", 4)
    exec(next(cell.source for cell in page.cells if cell.cell_type == "code"))
