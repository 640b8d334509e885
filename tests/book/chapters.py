"""Running a chapter as a reader who has edited its settings, and reading what its explorers show."""

import ast
import sys
from types import ModuleType

import nbformat
import pytest
import torch

from ricl_core import display
from ricl_core.display.live import frozen
from ricl_core.display.sliders import render
from tests.support import ROOT


class _Edit(ast.NodeTransformer):
    def __init__(self, settings):
        self.unused = set(settings)

    def visit_Assign(self, node):
        name = getattr(node.targets[0], "id", None)
        if name in self.unused:
            self.unused.remove(name)
            node.value = ast.copy_location(ast.parse(f"_edited[{name!r}]", mode="eval").body, node.value)
        return node


class Chapter:
    """The chapter after Run All. ``names`` are its variables, and ``prose`` is all that it passed to ``say``."""

    def __init__(self, stem, **settings):
        notebook = ModuleType("__main__")
        notebook._edited = settings
        self.names, self.prose, self._explorers = vars(notebook), [], []
        edit, cells = _Edit(settings), nbformat.read(ROOT / f"notebooks/{stem}.ipynb", 4).cells
        with pytest.MonkeyPatch.context() as patch, torch.enable_grad():
            patch.setitem(sys.modules, "__main__", notebook)
            patch.setattr(display, "explore", self._explore)
            patch.setattr(display, "say", self.prose.append)
            for number, cell in enumerate(cells):
                if cell.cell_type == "code":
                    tree = ast.parse(cell.source)
                    if "settings" in cell.metadata.get("tags", []):
                        tree = edit.visit(tree)
                    exec(compile(tree, f"{stem}, cell {number}", "exec"), self.names)
        assert not edit.unused, f"The settings cell does not assign {edit.unused}"

    def _explore(self, view, caption, /, **sliders):
        start = {name: slider.values[slider.index] for name, slider in sliders.items()}
        copy = frozen(view)  # as JupyterLab runs it
        assert copy is not view, f"{view.__name__} cannot be copied, so a reader's variables could change it"
        self._explorers.append((copy, start))
        render(copy, start)

    def shown(self, view_name, **moved):
        """The figures and the readouts of the explorer with this view, after some sliders have moved."""
        view, start = next(entry for entry in self._explorers if entry[0].__name__ == view_name)
        state = render(view, start | moved)
        return state["figures"], dict(state["readouts"])
