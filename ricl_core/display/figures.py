"""The book's one figure theme, as plain Plotly dictionaries.

Plotly's own classes validate every property, which takes longer than most views take to compute.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Trace = dict[str, Any]
Figure = dict[str, Any]

# After Okabe and Ito's colour-blind-safe palette, with the blue lightened to show on a dark page.
COLOURS = {
    "standard": "#D55E00",
    "adversarial": "#1F83C6",
    "bayes": "#009E73",
    "constructed": "#CC79A7",
    "baseline": "#E69F00",
    "other": "#6FC0EE",
    "neutral": "#8A8A8A",
}
_DASHES = {
    "closed form": "dash",
    "constructed": "solid",
    "trained": "solid",
    "simulated": "solid",
    "paper": "dot",
}
_SYMBOLS = {"standard": "square", "bayes": "star", "constructed": "diamond", "baseline": "triangle-up"}
_GRID = "rgba(128,128,128,0.22)"


def line(
    x: ArrayLike,
    y: ArrayLike,
    name: str | None,
    colour: str,
    kind: str | None = None,
    *,
    dash: str | None = None,
    width: float = 2.5,
    markers: bool = False,
    sd: ArrayLike | None = None,
    runs_off: bool = False,
    **plotly: Any,
) -> Trace:
    """A curve in one of ``COLOURS``. ``kind`` says where it came from, in the legend and by its dashes.

    The kinds are ``closed form``, ``constructed``, ``trained``, ``simulated`` and ``paper``. ``sd`` adds error
    bars, and a ``name`` of None stays out of the legend. ``runs_off`` declares that the curve is meant to leave
    the axes. Other keywords go to Plotly's scatter trace.
    """
    if kind is not None and kind not in _DASHES:
        raise ValueError(f"kind must be one of {', '.join(_DASHES)}; got {kind!r}.")
    style = {"color": COLOURS[colour], "width": width, "dash": dash or _DASHES.get(kind or "", "solid")}
    trace = {"type": "scatter", **_series(x, y, name, kind), "mode": "lines", "line": style}
    if markers:
        trace |= {"mode": "lines+markers", "marker": {"size": 7, "symbol": _SYMBOLS.get(colour, "circle")}}
    if sd is not None:
        trace["error_y"] = {"array": np.asarray(sd, float), "color": COLOURS[colour], "thickness": 1.2}
    if runs_off:
        trace["meta"] = "runs off"
    return trace | plotly


def points(
    x: ArrayLike,
    y: ArrayLike,
    name: str | None,
    colour: str,
    kind: str | None = None,
    *,
    size: float = 10,
    symbol: str | None = None,
    **options: Any,
) -> Trace:
    """Markers with no line between them. The other arguments are those of ``line``."""
    marker = {"color": COLOURS[colour], "size": size, "symbol": symbol or _SYMBOLS.get(colour, "circle")}
    return line(x, y, name, colour, kind, **{"mode": "markers", "marker": marker, **options})


def level(
    x: ArrayLike, y: float, name: str | None, colour: str, kind: str | None = "closed form", **options: Any
) -> Trace:
    """A horizontal line at ``y`` across the range of ``x``."""
    return line([np.min(x), np.max(x)], [y, y], name, colour, kind, **options)


def bars(
    x: ArrayLike, y: ArrayLike, name: str | None, colour: str, kind: str | None = None, **plotly: Any
) -> Trace:
    """One bar for each ``x``."""
    return {"type": "bar", **_series(x, y, name, kind), "marker": {"color": COLOURS[colour]}, **plotly}


def heatmap(matrix: ArrayLike, limit: float | None = None, **plotly: Any) -> Trace:
    """A matrix: purple is positive, gold is negative and grey is zero, with full colour at ±``limit``."""
    z = np.asarray(matrix, float)
    limit = limit or float(np.abs(z).max()) or 1.0
    scale = [[0, "#B8860B"], [0.5, "#D9D9D9"], [1, "#7B3294"]]
    style = {"colorscale": scale, "colorbar": {"thickness": 10, "outlinewidth": 0}}
    return {"type": "heatmap", "name": "", "z": z, "zmin": -limit, "zmax": limit, **style, **plotly}


def figure(
    *traces: Trace,
    x: str,
    y: str,
    x_range: Sequence[float] | None = None,
    y_range: Sequence[float] | None = None,
    log_x: bool = False,
    log_y: bool = False,
    square: bool = False,
    height: int = 340,
    **layout: Any,
) -> Figure:
    """Traces on labelled axes. Ranges are in data units, and ``square`` gives both axes one scale.

    Other keywords go to Plotly's layout; ``xaxis`` and ``yaxis`` add to the theme's axes.
    """
    x_axis = _axis(x, x_range, log_x) | layout.pop("xaxis", {})
    y_axis = _axis(y, y_range, log_y) | layout.pop("yaxis", {})
    if square:
        x_axis["constrain"] = "domain"
        y_axis |= {"scaleanchor": "x", "constrain": "domain"}
    theme = {
        "xaxis": x_axis,
        "yaxis": y_axis,
        "height": height,
        "margin": {"l": 58, "r": 12, "t": 10, "b": 48},
        "font": {"size": 13, "family": "system-ui, sans-serif"},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "font": {"size": 12}},
        "showlegend": True,
        "hoverlabel": {"namelength": -1},  # in full
    }
    return {"data": list(traces), "layout": theme | layout}


def sweep_figures(
    summary: Any, swept: str, bayes_error: float, standard_limit: float | None = None
) -> list[Figure]:
    """One panel of Figure 1 and its twin in Figure A1, from a table of means and deviations over seeds."""
    title = {"depth": "Depth L", "tasks": "Pretraining tasks T", "demonstrations": "Demonstrations N"}[swept]
    span = [summary[swept].min() / 1.2, summary[swept].max() * 1.2]
    errors = [level(span, 100 * bayes_error, "Robust Bayes", "bayes")]
    cosines = [level(span, 1, None, "bayes")]
    for training, rows in summary.groupby("training"):
        style = training.capitalize(), training, "trained"
        errors.append(
            line(rows[swept], 100 - rows.robust_accuracy, *style, markers=True, sd=rows.robust_accuracy_sd)
        )
        cosines.append(line(rows[swept], rows.cosine, *style, markers=True, sd=rows.cosine_sd))
    if standard_limit is not None:
        errors.append(level(span, 100 * standard_limit, "Theorem 3.5’s limit", "standard"))
    ticks = {"tickvals": _spaced_ticks(summary[swept]), "tickformat": ".3~s", "tickangle": 0}
    return [
        figure(*errors, x=title, y="Robust error (%)", log_x=True, xaxis=ticks),
        figure(*cosines, x=title, y="Cosine with robust Bayes", log_x=True, xaxis=ticks),
    ]


def _spaced_ticks(values: ArrayLike) -> list[float]:
    """As many of ``values`` as can be labelled on a log axis as narrow as a phone's."""
    stops = np.unique(values).tolist()
    gaps = 9 if stops[-1] < 100 else 5  # longer labels need more room
    least_ratio = (stops[-1] / stops[0]) ** (1 / gaps)
    ticks = stops[:1]
    for stop in stops[1:]:
        if stop >= ticks[-1] * least_ratio:
            ticks.append(stop)
    return ticks


def _series(x: ArrayLike, y: ArrayLike, name: str | None, kind: str | None) -> Trace:
    label = f"{name} ({kind})" if name and kind else name or ""
    return {"x": np.atleast_1d(x), "y": np.atleast_1d(y), "name": label, "showlegend": bool(name)}


def _axis(title: str, span: Sequence[float] | None, log: bool) -> dict[str, Any]:
    axis: dict[str, Any] = {
        "title": {"text": title, "standoff": 8},
        "gridcolor": _GRID,
        "zerolinecolor": _GRID,
    }
    if log:
        axis |= {"type": "log", "exponentformat": "power", "minorloglabels": "none"}
    if span is not None:
        axis["range"] = np.log10(span).tolist() if log else list(span)
    return axis
