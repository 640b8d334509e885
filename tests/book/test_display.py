"""The parts of a chapter that need no browser: recorded results, diagrams, questions, ticks and stray marks."""

import nbformat
import numpy as np
import pandas as pd
import pytest

import ricl_core as ricl
from ricl_core.display import Slider, ask_choice, ask_number, bars, figure, line, points, sweep_figures
from ricl_core.display.diagrams import diagram_html
from ricl_core.display.sliders import render
from ricl_core.display.static import static_html
from tools.refresh_notebooks import refresh
from tools.stray_marks import stray_marks


def test_recorded_results_are_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(ricl.load_records(ricl.recorded_results("demonstrations"))) >= 50
    with pytest.raises(ValueError, match=r"one of .*grid.*got 'gird'"):
        ricl.recorded_results("gird")


def test_a_diagram_is_inlined_without_its_prologue(tmp_path):
    path = tmp_path / "mine.svg"
    path.write_text('<?xml version="1.0"?><svg viewBox="0 0 9 9"><circle r="4"/></svg>', encoding="utf-8")
    html = diagram_html(path, "<u>")
    assert '<circle r="4"/>' in html
    assert "<?xml" not in html and "<u>" not in html


@pytest.mark.parametrize(("text", "message"), [("<svg>", "not valid SVG"), ("<svg/>", "viewBox")])
def test_a_bad_diagram_is_refused(tmp_path, text, message):
    (tmp_path / "bad.svg").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        diagram_html(tmp_path / "bad.svg", "")
    with pytest.raises(ValueError, match="got 'no-such-diagram'"):
        diagram_html("no-such-diagram", "")


def test_a_question_that_nobody_could_get_right_is_refused():
    with pytest.raises(ValueError, match="one of the choices"):
        ask_choice("Which?", {"Up": "", "Down": ""}, right="up")
    with pytest.raises(ValueError, match="finite"):
        ask_number("How many?", np.nan, within=1)


def test_stops_and_readouts_are_written_as_a_book_would():
    numbers = [0.25, 1000, 10**8, 1e12, -2.5e-7, np.float32(0.1), "1e+08", True]
    texts = ["0.25", "1,000", "10⁸", "10¹²", "-2.5×10⁻⁷", "0.1", "1e+08", "True"]
    assert Slider("N", numbers).texts == texts
    plot = figure(points(1, 1, None, "bayes"), x="x", y="y")
    assert render(lambda: (plot, {"Gap": 3e-7}), {})["readouts"] == [["Gap", "3×10⁻⁷"]]


def test_a_sweeps_ticks_leave_room_for_their_labels():
    tasks = [10, 32, 100, 316, 1000, 3162, 10_000]
    columns = dict.fromkeys(["robust_accuracy", "robust_accuracy_sd", "cosine", "cosine_sd"], 1.0)
    summary = pd.DataFrame({"tasks": tasks, "training": "adversarial", **columns})
    for panel in sweep_figures(summary, "tasks", 0.2):
        assert panel["layout"]["xaxis"]["tickvals"] == [10, 100, 1000, 10_000]


@pytest.mark.parametrize(
    ("trace", "axes", "stray"),
    [
        (points(1, 4, "Star", "bayes"), {}, None),
        (points(1, 4.1, "Star", "bayes"), {}, "'Star' leaves the y axis 'Error' in 1 states, such as 4.1"),
        (points(0, 2, None, "bayes"), {}, "trace 1 leaves the x axis"),
        (points(1, 3, "Star", "bayes", sd=[1.5]), {}, "such as 4.5"),
        (bars(["a", "b"], [2, 5], "Bars", "bayes"), {}, "such as 5"),
        (line([1, 2, 3], [2, np.nan, 3], "Gap", "bayes"), {}, None),
        (line([1, 2], [2, 9], "Curve", "bayes"), {}, "such as 9"),
        (line([1, 2], [2, 9], "Curve", "bayes", runs_off=True), {}, None),
        (points(1, 3.9, "Star", "bayes"), {"log_y": True}, None),
        (points(1, 5, "Star", "bayes"), {"log_y": True}, "such as 5"),
        (points(1, 99, "Star", "bayes"), {"y_range": None}, None),
        (points(1, 0, "Star", "bayes"), {"y_range": None, "log_y": True}, "such as 0"),
    ],
)
def test_a_mark_outside_its_axes_is_found_in_any_state(trace, axes, stray):
    def view(first, second):
        mark = trace if (first, second) == (2, "b") else points(2, 2, None, "bayes")
        return figure(mark, x="x", y="Error", **{"x_range": (1, 4), "y_range": (1, 4), **axes})

    found = stray_marks(static_html(view, "", {"first": Slider("", [1, 2, 3]), "second": Slider("", "ab")}))
    assert len(found) == (stray is not None)
    assert all(stray in sentence and "at sliders (2, b)" in sentence for sentence in found)


def test_refresh_refuses_a_solution_that_shows(tmp_path):
    cells = [
        nbformat.v4.new_code_cell("from ricl_core.display import say"),
        nbformat.v4.new_code_cell("say('Seven.')", metadata={"tags": ["solution"]}),
        nbformat.v4.new_code_cell("print('Eight.')", metadata={"tags": ["solution"]}),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "chapter.ipynb")
    with pytest.raises(ValueError, match=r"only through say and show_table:\n.*\nprint"):
        refresh(tmp_path / "chapter.ipynb")
