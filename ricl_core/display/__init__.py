"""Figures, sliders and computed prose that work both in JupyterLab and in the static site."""

from .explorer import Slider, explore, say, show, show_table
from .figures import COLOURS, bars, figure, heatmap, level, line, points, sweep_figures

__all__ = [
    "COLOURS",
    "Slider",
    "bars",
    "explore",
    "figure",
    "heatmap",
    "level",
    "line",
    "points",
    "say",
    "show",
    "show_table",
    "sweep_figures",
]
