"""One function behind the figures of JupyterLab, the static site and notebooks that run unattended."""

from collections.abc import Callable
from typing import Any

from .output import building_site, display, reader_is_in_colab, reader_is_present
from .sliders import Slider
from .static import scripts, static_html
from .still import show_still


def explore(view: Callable[..., Any], caption: str, /, **sliders: Slider) -> None:
    """Show ``view`` under sliders, one for each of its arguments.

    ``view`` returns a figure or a list of them, or a pair of that and a dict of readouts such as
    ``{"τ": 1.02, "Error": "8%"}``. The readout named ``""`` is a sentence. In JupyterLab each move calls ``view``,
    with a copy of the notebook's variables taken here. For the site, and in Colab, it is called at every combination
    of values, and the page holds the results. Under papermill it is called once, at the sliders' starting values.
    """
    if building_site():
        display({"text/html": static_html(view, caption, sliders)})
    elif reader_is_in_colab():
        display({"text/html": static_html(view, caption, sliders) + scripts()})
    elif reader_is_present():
        from .live import LiveExplorer

        LiveExplorer(view, caption, sliders).show()
    else:
        show_still(view, caption, sliders)


def show(figures: Any, caption: str) -> None:
    """Show a figure, or a list of them, with no sliders."""
    explore(lambda: figures, caption)
