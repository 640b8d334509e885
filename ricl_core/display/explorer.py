"""One function behind the figures of JupyterLab, the static site and notebooks that run unattended."""

from collections.abc import Callable
from html import escape
from typing import Any

from .output import building_site, display, reader_is_in_colab, reader_is_present
from .sliders import Slider, render
from .static import scripts, static_html

_STILL_CONFIG = {"displayModeBar": False, "showAxisDragHandles": False, "showTips": False}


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
        _show_still(view, caption, sliders)


def show(figures: Any, caption: str) -> None:
    """Show a figure, or a list of them, with no sliders."""
    explore(lambda: figures, caption)


def _show_still(view: Callable[..., Any], caption: str, sliders: dict[str, Slider]) -> None:
    """The opening state, in a form that a saved notebook shows with no kernel."""
    state = render(view, {name: slider.values[slider.index] for name, slider in sliders.items()})
    for panel in state["figures"]:
        display({"application/vnd.plotly.v1+json": panel | {"config": _STILL_CONFIG}})
    settings = [(f"{slider.label} =", slider.texts[slider.index]) for slider in sliders.values()]
    numbers = "; ".join(f"{name} {text}".strip() for name, text in [*settings, *state["readouts"]])
    html = f'<p class="tex2jax_ignore mathjax_ignore">{escape(numbers)}<br><i>{escape(caption)}</i></p>'
    display({"text/html": html, "text/plain": caption})
