"""One function behind the sliders of both JupyterLab and the static site."""

import os
from collections.abc import Callable
from typing import Any

from ..extras import require
from .sliders import Slider, render
from .static import static_html

__all__ = ["Slider", "explore", "say", "show", "show_table"]


def explore(view: Callable[..., Any], caption: str, /, **sliders: Slider) -> None:
    """Show ``view`` under sliders, one for each of its arguments.

    ``view`` returns a figure or a list of them, or a pair of that and a dict of readouts such as
    ``{"τ": "1.02"}``. The readout named ``""`` is a sentence. In a running notebook each move calls ``view``.
    The book's build calls it at every combination of values and puts the results in the page.
    """
    if _building_site():
        _display({"text/html": static_html(view, caption, sliders)})
    else:
        from .live import live_widget

        require("IPython.display", "book").display(live_widget(view, caption, sliders))


def show(figures: Any, caption: str) -> None:
    """Show a figure, or a list of them, with no sliders."""
    if _building_site():
        explore(lambda: figures, caption)
        return
    for panel in render(lambda: figures, {})["figures"]:
        _display({"application/vnd.plotly.v1+json": panel})
    _display({"text/plain": caption})


def show_table(table: Any, compared: bool = True) -> None:
    """Show a DataFrame without its index. Its cells stay text, and it scrolls sideways on a narrow screen.

    nbval checks its cells, unless ``compared`` is off because they depend on the processor.
    """
    html = table.to_html(index=False, border=0, classes=["tex2jax_ignore", "mathjax_ignore"])
    text = table.to_string(index=False)
    for_nbval = {"text/x-table": text} if compared and not _building_site() else {}  # Sphinx warns of it
    _display({"text/html": f'<div class="wide-table">{html}</div>', "text/plain": text, **for_nbval})


def say(markdown: str) -> None:
    """Show computed prose, so that the numbers in a sentence come from the code above it."""
    _display({"text/markdown": markdown})


def _building_site() -> bool:
    return os.environ.get("RICL_DISPLAY") == "static"


def _display(bundle: dict[str, Any]) -> None:
    require("IPython.display", "book").display(bundle, raw=True)
