"""Figures as PDF and SVG."""

import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from ricl_core.display import COLOURS, figure, heatmap, line, save_figure


def test_the_files_hold_the_curve_on_its_log_axis_and_are_the_same_each_time(tmp_path):
    curve = line([1, 10, 1000], [0, 2, 1], r"$\costs$", "bayes", sd=[np.nan, 0.1, 0.1])
    for name in ("first", "second"):
        save_figure(figure(curve, x="x<sub>1</sub>", y="y", log_x=True), tmp_path / "new", name)
    for suffix in ("pdf", "svg"):
        assert (tmp_path / f"new/first.{suffix}").read_bytes() == (
            tmp_path / f"new/second.{suffix}"
        ).read_bytes()
    assert b"/Type3" not in (tmp_path / "new/first.pdf").read_bytes()

    paths = ElementTree.parse(tmp_path / "new/first.svg").iterfind(".//{*}path[@clip-path][@d]")
    drawn = [
        re.findall(r"[\d.]+", path.get("d"))
        for path in paths
        if COLOURS["bayes"].lower() in path.get("style")
    ]
    x, y = np.array(max(drawn, key=len), float).reshape(-1, 2).T
    assert (x - x[0]) / (x[2] - x[0]) == pytest.approx([0, 1 / 3, 1], abs=1e-4)
    assert (y - y[0]) / (y[2] - y[0]) == pytest.approx([0, 2, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("label", "printed"),
    [
        (r"Attack $\varepsilon$", "Attack ε"),
        (r"$\mu$ and $N$", "μ and N"),
        ("From $5 to $10", "From $5 to $10"),
        ("$5-$10", "$5-$10"),
        ("Cost ($) less tax ($)", "Cost ($) less tax ($)"),
        ("US$/CA$", "US$/CA$"),
        (r"$\tau$ at $5", "τ at $5"),
        (r"$\costs$", r"$\costs$"),
    ],
)
def test_a_formula_is_set_and_other_dollar_signs_stay(tmp_path, label, printed):
    ticks = {"tickvals": [0.5], "ticktext": [label]}
    with matplotlib.rc_context({"svg.fonttype": "none"}):  # letters, and not their outlines
        save_figure(figure(line([0, 1], [0, 1], label, "bayes"), x=label, y="y", xaxis=ticks), tmp_path, "a")
    texts = ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")
    letters = [
        sorted("".join("".join(text.itertext()).split())) for text in texts
    ]  # a formula's are in no order
    assert letters.count(sorted(printed.replace(" ", ""))) == 3


def test_a_trace_that_cannot_be_drawn_is_not_dropped_in_silence(tmp_path):
    with pytest.raises(ValueError, match="got a heatmap trace"):
        save_figure(figure(heatmap(np.eye(2)), x="x", y="y"), tmp_path, "map")
