"""The book's figures as PDF and SVG files for a paper, drawn by Matplotlib so that no browser is needed."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ..extras import require
from .figures import Figure, Trace

_DASHES = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-."}
_MARKERS = {"circle": "o", "square": "s", "star": "*", "diamond": "D", "triangle-up": "^", "x": "x"}
_POINTS = 0.6  # to a pixel of the page's figure
# A formula's dollar signs hug it, with no letter before and no digit after. "$5 to $10", "($)" and "US$" are text.
_FORMULA_OR_DOLLAR = re.compile(r"((?<!\w)\$[^\s$)\]](?:[^$\n]*[^\s$\\])?\$(?!\d))|\\?\$")
_STYLE = {
    "font.size": 9,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "ricl",  # so that the same figure gives the same file
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def save_figure(figures: Figure | list[Figure], folder: str | Path, name: str) -> None:
    """Write a figure, or a list of them side by side, as ``name.pdf`` and ``name.svg``.

    It draws lines, points, levels and their error bars. In a label, TeX between dollar signs is set as mathematics.
    """
    panels, folder = figures if isinstance(figures, list) else [figures], Path(folder).expanduser()
    with require("matplotlib", "book").rc_context(_STYLE):
        page = require("matplotlib.figure", "book").Figure((3.6 * len(panels), 3.3), layout="constrained")
        for axes, panel in zip(page.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            for trace in panel["data"]:
                _draw(axes, trace)
            for side in "xy":
                _label(axes, side, panel["layout"][f"{side}axis"])
            axes.grid(alpha=0.25, linewidth=0.5)
            if axes.get_legend_handles_labels()[0]:
                axes.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False)
        folder.mkdir(parents=True, exist_ok=True)
        page.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
        page.savefig(folder / f"{name}.svg", metadata={"Date": None})
    print(f"Wrote {name}.pdf and {name}.svg in {folder}.")


def _draw(axes: Any, trace: Trace) -> None:
    if trace["type"] != "scatter":
        raise ValueError(f"save_figure draws lines, points and levels; got a {trace['type']} trace.")
    line, marker = trace["line"], trace.get("marker", {})
    axes.errorbar(
        trace["x"],
        trace["y"],
        trace.get("error_y", {}).get("array"),
        label=_typeset(trace["name"]) if trace["showlegend"] else None,
        color=line["color"],
        linewidth=_POINTS * line["width"],
        linestyle=_DASHES.get(line["dash"], "--") if "lines" in trace["mode"] else "",
        marker=_MARKERS.get(marker.get("symbol"), "o") if "markers" in trace["mode"] else "",
        markersize=_POINTS * marker.get("size", 7),
        elinewidth=0.8,
        capsize=2,
    )


def _label(axes: Any, side: str, style: dict[str, Any]) -> None:
    axis, is_log = getattr(axes, f"{side}axis"), style.get("type") == "log"
    axis.set_label_text(_typeset(style["title"]["text"]))
    if is_log:
        axes.set(**{f"{side}scale": "log"})
        axis.set_major_formatter("{x:,g}")
        axis.minorticks_off()
    if "tickvals" in style:
        axis.set_ticks(style["tickvals"], [_typeset(str(text)) for text in style.get("ticktext", [])] or None)
    if "range" in style:
        axes.set(**{f"{side}lim": np.power(10.0, style["range"]) if is_log else style["range"]})


def _typeset(label: str) -> str:
    """``label`` without Plotly's markup, and with every dollar sign escaped but those of its formulas."""
    text = re.sub(r"</?(sub|sup|i|b)>", "", label).replace("<br>", "\n")
    return _FORMULA_OR_DOLLAR.sub(lambda found: _formula(found[1]) if found[1] else r"\$", text)


def _formula(tex: str) -> str:
    """``tex``, or plain text if Matplotlib cannot set it: it may be a name from a reader's table."""
    try:
        require("matplotlib.mathtext", "book").MathTextParser("path").parse(tex)
    except ValueError:
        return tex.replace("$", r"\$")
    return tex
