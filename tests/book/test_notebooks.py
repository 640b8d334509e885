import re
import subprocess
import sys
import warnings

import nbformat
import pytest
from nbclient import NotebookClient

from ricl_core.display import Slider, figure, line
from ricl_core.display.live import LiveExplorer
from ricl_core.display.output import LABELS
from ricl_core.display.static import static_html
from tests.support import ROOT
from tools.chapter_faults import chapter_faults, unseen_names

CHAPTERS = sorted(ROOT.glob("notebooks/*.ipynb"))
PLOTLY = "application/vnd.plotly.v1+json"


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_chapter_is_small_checked_and_has_exercises(path):
    cells = nbformat.read(path, 4).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert path.stat().st_size < 100_000
    assert all(cell.execution_count for cell in code), (
        "nbval compares nothing in a cleared cell: run make refresh"
    )
    assert any(cell.outputs for cell in code)
    solutions = [cell for cell in code if "solution" in cell.metadata.get("tags", [])]
    assert len(solutions) >= 2
    assert all(cell.metadata.jupyter.source_hidden for cell in solutions)
    assert all(cell.source.startswith(LABELS["solution"]) for cell in solutions), "run make refresh"
    assert f"notebooks/{path.stem}\n" in (ROOT / "_toc.yml").read_text(encoding="utf-8")


@pytest.mark.parametrize("path", [*CHAPTERS, *ROOT.glob("book/*.ipynb")], ids=lambda path: path.stem)
def test_chapter_keeps_the_conventions(path):
    assert chapter_faults(path) == []


@pytest.mark.parametrize(
    ("earlier", "later", "is_fault"),
    [
        ("remove-input", "solution", True),
        ("remove-input", "question", True),
        ("remove-cell", "plain", True),
        ("remove-input", "plain", False),
        ("hide-input", "solution", False),
        ("question", "solution", False),
    ],
)
def test_a_name_that_the_page_never_shows_is_found(earlier, later, is_fault):
    sources = {earlier: "secret = 7", later: "def answer(n):\n    return [secret for _ in range(n)]"}
    cells = [nbformat.v4.new_code_cell(source, metadata={"tags": [tag]}) for tag, source in sources.items()]
    assert list(unseen_names(cells)) == is_fault * [f"cell 1 uses secret, which a {earlier} cell sets"]


def test_nbval_fails_when_a_stored_number_is_changed(tmp_path):
    notebook = nbformat.read(ROOT / "notebooks/02_robust_bayes.ipynb", 4)
    for kind in ("stream", "display_data"):
        outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
        output = next(output for output in outputs if output.output_type == kind)
        holder, key = (output, "text") if kind == "stream" else (output.data, "text/markdown")
        holder[key] = re.sub(r"\d", lambda digit: str((int(digit[0]) + 1) % 10), holder[key], count=1)
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    (tmp_path / "conftest.py").write_text(
        (ROOT / "conftest.py").read_text(encoding="utf-8"), encoding="utf-8"
    )
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "changed.ipynb"]
    assert "2 failed" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


def test_a_readers_text_stays_text():
    def view(word):
        return figure(line([0, 1], [0, 1], None, "bayes"), x="x", y="y"), {word: word}

    sliders = {"word": Slider("<i>", ["</script><b>", "plain"])}
    html = static_html(view, "<u>", sliders)
    assert html.count("</script>") == 1
    assert not re.search("<[ibu]>", html)


def test_a_views_warning_reaches_the_site():
    def view():
        warnings.warn("It is flat.", stacklevel=1)
        return figure(line([0, 1], [0, 0], None, "bayes"), x="x", y="y")

    assert '"Warning: It is flat."' in static_html(view, "", {})


NOTEBOOK = """
from functools import cache
import numpy as np

d, weights = 2, np.ones(2)
rules = {"sum": lambda: sum(weights)}

@cache
def scaled(slope):
    return d * slope

def view(slope):
    return figure(line([0, 1], [0, slope], None, "bayes"), x="x", y="y"), {"Value": scaled(slope) * rules["sum"]()}
"""


@pytest.mark.parametrize("later_cell", ["d = 100", "weights *= 9", "sum = 3", "scaled = None", "del rules"])
def test_a_later_cell_cannot_change_what_an_explorer_shows(later_cell):
    variables = {"__name__": "__main__", "figure": figure, "line": line}
    exec(NOTEBOOK, variables)
    explorer = LiveExplorer(variables["view"], "", {"slope": Slider("Slope", [1, 5])})
    exec(later_cell, variables)
    explorer.controls["slope"].value = 5
    assert explorer.channel.state["readouts"] == [["Value", "20"]]


def test_a_view_that_cannot_be_copied_still_works():
    slopes = (slope for slope in (7, 8))

    def view(_):
        return figure(line([0, 1], [0, 1], None, "bayes"), x="x", y="y"), {"Next": next(slopes)}

    explorer = LiveExplorer(view, "", {"_": Slider("Slope", [1, 5])})
    explorer.controls["_"].value = 5
    assert explorer.channel.state["readouts"] == [["Next", "7"]]


def test_an_empty_plot_stops_the_build():
    def view(y):
        return figure(line([0], [y], None, "bayes"), x="x", y="y")

    with pytest.raises(ValueError, match=r"empty plot at .*inf"):
        static_html(view, "", {"y": Slider("y", [0.0, float("inf")])})


def test_a_live_explorer_opens_on_its_step_grid_and_keeps_plotly_out_of_its_state():
    def view(epsilon):
        return figure(line([0, 1], [0, epsilon], None, "bayes"), x="x", y="y")

    slider = Slider("ε", [0, 0.08, 0.1968], start=0.08, continuous=True)
    explorer = LiveExplorer(view, "", {"epsilon": slider})
    control = explorer.controls["epsilon"]
    assert control.value / control.step == pytest.approx(80)
    assert len(str(explorer.channel.get_state())) < 50_000


def test_a_notebook_that_runs_unattended_holds_its_figures_and_no_widget():
    source = """from ricl_core.display import Slider, explore, figure, line, show
view = lambda slope: figure(line([0, 1], [0, slope], None, "bayes"), x="x", y="y")
show([view(1), view(2)], "Two panels")
explore(view, "Sliders", slope=Slider("Slope", [3, 4], start=4))"""
    notebook = NotebookClient(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])).execute()
    outputs = [output.data for output in notebook.cells[0].outputs]
    panels = [data[PLOTLY] for data in outputs if PLOTLY in data]
    assert [panel["data"][0]["y"][1] for panel in panels] == [1, 2, 4]
    assert "Slope = 4" in outputs[-1]["text/html"]
    assert "widgets" not in notebook.metadata
